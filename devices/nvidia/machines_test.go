//go:build linux && cgo

package nvidia

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/dev/backendtest"
	"github.com/devtop/devtop/internal/dev/testrig"
)

func TestABriefSampleHasWhatChoosingNeeds(t *testing.T) {
	if !testrig.InChild(t, "NVML_STANDIN_GPUS=2", "NVML_STANDIN_MODEL=h100,gh200", "NVML_STANDIN_FAULT=no-persistence,exclusive:0") {
		return
	}
	t.Setenv("NVML_STANDIN_PROCS", fmt.Sprintf("0:%db:25:50,1:%[1]dg", os.Getpid()))
	tree := backendtest.NewTree(t)
	m := probe(t)
	plain, numa := m.read(0, devices.Brief), m.read(1, devices.Brief)
	same(t, "modes", plain.Labels["compute_mode"]+", "+plain.Labels["persistence_mode"], "exclusive process, disabled")
	same(t, "foreign memory", [2]bool{plain.ForeignMemory, numa.ForeignMemory}, [2]bool{false, true})
	same(t, "C+G", [2]bool{plain.Processes[0].Mixed, plain.Processes[0].Graphics}, [2]bool{true, false})
	same(t, "G", [2]bool{numa.Processes[0].Mixed, numa.Processes[0].Graphics}, [2]bool{false, true})
	tree.Write("dev", backendtest.Files{"dxg": ""})
	same(t, "foreign memory under WSL2", probe(t).read(0, devices.Brief).ForeignMemory, true)
}

func TestASleepingGPUTellsItsUUIDOnlyForAMaskThatNeedsIt(t *testing.T) {
	if !testrig.InChild(t, "NVML_STANDIN_MACHINE=laptop") {
		return
	}
	const address, information = "0000:10:00.0", "proc/driver/nvidia/gpus/0000:10:00.0"
	tree, calls, uuid := backendtest.NewTree(t), traced(t), testrig.GPUUUID(0)
	tree.Write("sys/bus/pci/drivers/nvidia/"+address, backendtest.Files{"power/runtime_status": "suspended"})
	tree.Write(information, backendtest.Files{"information": "Model: \t\t RTX\nGPU UUID: \t " + uuid + "\nBus Location: \t " + address})
	t.Setenv("CUDA_VISIBLE_DEVICES", "0")
	same(t, "UUID under a mask by number", probe(t).read(0, devices.Brief).Properties["uuid"], "")
	t.Setenv("CUDA_VISIBLE_DEVICES", uuid[:12])
	same(t, "UUID from the kernel", probe(t).read(0, devices.Brief).Properties["uuid"], uuid)
	same(t, "NVML started", slices.Contains(calls(), "nvmlInit_v2"), false)
	tree.Remove(information)
	s := probe(t).read(0, devices.Brief)
	same(t, "key and UUID from NVML", s.Key+" "+s.Properties["uuid"], address+" "+uuid)
}
