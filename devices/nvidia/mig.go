//go:build linux && cgo

package nvidia

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/devtop/devtop/devices"
)

// instance is a MIG device. Handles and numbers are reused after a reconfiguration; UUIDs are not.
type instance struct {
	info  devices.Info
	calls *caller
}

// readInstances adds the GPU's MIG devices to s, and moves each process to the one it runs on.
func (g *gpu) readInstances(s *devices.Sample) {
	count, _ := ask(g.calls, "nvmlDeviceGetMaxMigDeviceCount", g.device.GetMaxMigDeviceCount)
	current := make(map[string]*instance, len(g.instances))
	for index := range count {
		device, ok := ask(g.calls, "nvmlDeviceGetMigDeviceHandleByIndex", with(g.device.GetMigDeviceHandleByIndex, index))
		if !ok {
			continue // the numbers have gaps
		}
		uuid, ok := ask(g.calls, "nvmlDeviceGetUUID/instance", device.GetUUID)
		if !ok {
			continue
		}
		in := g.instances[uuid]
		if in == nil {
			in = g.identifyInstance(device, uuid)
		}
		current[uuid] = in
		part := g.sampleInstance(in, device, s)
		part.ID = s.ID + "/" + strconv.Itoa(index)
		s.Parts = append(s.Parts, part)
		s.Processes = slices.DeleteFunc(s.Processes, func(p devices.Process) bool {
			return slices.ContainsFunc(part.Processes, func(q devices.Process) bool { return q.PID == p.PID })
		})
	}
	g.instances = current
}

func (g *gpu) identifyInstance(device nvml.Device, uuid string) *instance {
	c, parent := newCaller(g.driver.library), g.info
	name, _ := ask(c, "nvmlDeviceGetName", device.GetName)
	info := devices.Info{
		Key: uuid, Name: cmp.Or(name, parent.Name+" MIG"), Parent: parent.Key, Driver: parent.Driver,
		ComputeCapability: parent.ComputeCapability, NUMANode: parent.NUMANode, CPUAffinity: parent.CPUAffinity,
		NoLoadReading: true, Properties: map[string]string{},
	}
	gpuInstance, hasGPU := ask(c, "nvmlDeviceGetGpuInstanceId", device.GetGpuInstanceId)
	computeInstance, hasCompute := ask(c, "nvmlDeviceGetComputeInstanceId", device.GetComputeInstanceId)
	if hasGPU && hasCompute {
		info.Properties["mig_instance"] = fmt.Sprintf("%d/%d", gpuInstance, computeInstance)
	}
	if attributes, ok := ask(c, "nvmlDeviceGetAttributes_v2", device.GetAttributes); ok {
		info.Properties["multiprocessors"] = strconv.Itoa(int(attributes.MultiprocessorCount))
		info.Cores = cudaCores(info.ComputeCapability, int(attributes.MultiprocessorCount))
	}
	return &instance{info, c}
}

// sampleInstance leaves load, heat and power unknown: NVML has them only for the whole GPU, if at all.
func (g *gpu) sampleInstance(in *instance, device nvml.Device, parent *devices.Sample) devices.Sample {
	part := devices.Sample{Info: in.info, Health: parent.Health, HealthNote: parent.HealthNote, Nodes: g.nodes}
	if mode, ok := parent.Labels["compute_mode"]; ok {
		part.Labels = map[string]string{"compute_mode": mode}
	}
	in.calls.fatal = nvml.SUCCESS
	readMemory(in.calls, device, &part)
	part.Processes = g.listProcesses(in.calls, device)
	return part
}
