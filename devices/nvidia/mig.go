//go:build linux && cgo

package nvidia

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/naming"
	"github.com/devtop/devtop/internal/naming/mask"
)

// instance is a MIG device. Handles and numbers are reused after a reconfiguration; UUIDs are not.
type instance struct {
	info     devices.Info
	calls    *caller
	counters *counters
}

// readInstances adds the GPU's MIG devices to s, and moves each process to the one it runs on.
func (g *gpu) readInstances(s *devices.Sample, detail devices.Detail, withCounters bool) {
	deadline := counterDeadline(detail)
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
		if _, known := in.counters.meter.instance.Get(); known && withCounters {
			in.counters.read(g, &part, detail, deadline)
			s.NeedsSecond = s.NeedsSecond || part.NeedsSecond
		}
		s.Parts = append(s.Parts, part)
		s.Processes = slices.DeleteFunc(s.Processes, func(p devices.Process) bool {
			return slices.ContainsFunc(part.Processes, func(q devices.Process) bool { return q.PID == p.PID })
		})
	}
	for uuid, in := range g.instances {
		if current[uuid] == nil {
			in.counters.close()
		}
	}
	g.instances = current
}

func (g *gpu) identifyInstance(device nvml.Device, uuid string) *instance {
	c, parent := newCaller(g.driver.library), g.info
	name, _ := ask(c, "nvmlDeviceGetName", device.GetName)
	info := devices.Info{
		Key: uuid, Name: cmp.Or(name, parent.Name+" MIG"), Parent: parent.Key, Driver: parent.Driver,
		ComputeCapability: parent.ComputeCapability, NUMANode: parent.NUMANode, CPUAffinity: parent.CPUAffinity,
		ForeignMemory: parent.ForeignMemory, NoLoadReading: true, Properties: map[string]string{},
	}
	gpuInstance, hasGPU := ask(c, "nvmlDeviceGetGpuInstanceId", device.GetGpuInstanceId)
	computeInstance, hasCompute := ask(c, "nvmlDeviceGetComputeInstanceId", device.GetComputeInstanceId)
	if hasGPU && hasCompute {
		info.Properties[mask.PropertyMIGInstance] = fmt.Sprintf("%d/%d", gpuInstance, computeInstance)
	}
	if attributes, ok := ask(c, "nvmlDeviceGetAttributes_v2", device.GetAttributes); ok {
		info.Properties["multiprocessors"] = strconv.Itoa(int(attributes.MultiprocessorCount))
		info.Cores = cudaCores(info.ComputeCapability, int(attributes.MultiprocessorCount))
	}
	return &instance{info, c, &counters{meter: meter{instance: devices.KnownIf(gpuInstance, hasGPU)}}}
}

// sampleInstance leaves heat and power unknown: NVML has them only for the whole GPU.
func (g *gpu) sampleInstance(in *instance, device nvml.Device, parent *devices.Sample) devices.Sample {
	part := devices.Sample{Info: in.info, Health: parent.Health, HealthNote: parent.HealthNote, Slowdown: parent.Slowdown, Nodes: g.nodes}
	part.Extra = map[string]float64{}
	if mode, ok := parent.Labels[naming.ComputeMode]; ok {
		part.Labels = map[string]string{naming.ComputeMode: mode}
	}
	in.calls.fatal = nvml.SUCCESS
	readMemory(in.calls, device, &part)
	delete(part.Extra, "memory_reserved_bytes") // only the whole GPU has a reserve
	part.Processes = g.addOthers(in.calls, device, g.listComputing(in.calls, device))
	return part
}
