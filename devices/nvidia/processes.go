//go:build linux && cgo

package nvidia

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/devtop/devtop/devices"
)

const loadWindow = time.Second

func (g *gpu) readProcesses(s *devices.Sample) {
	s.Processes = g.listProcesses(g.calls, g.device)
	if g.calls.last == nvml.ERROR_NO_PERMISSION && s.Processes == nil && !g.migMode {
		s.HealthNote = "no permission to list its processes"
	}
	if len(s.Processes) == 0 || g.migMode {
		return
	}
	loads, ok := ask(g.calls, "nvmlDeviceGetProcessUtilization", func() ([]nvml.ProcessUtilizationSample, nvml.Return) {
		return g.buffers.loadsSince(g.driver.processes.loads, handleOf(g.device), time.Now().Add(-loadWindow))
	})
	if ok {
		assignLoads(s.Processes, loads, s.UtilizationPercent.Or(0) > 0)
	}
}

// listProcesses merges the driver's three lists, sorted by PID. It returns nil without the compute list.
func (g *gpu) listProcesses(c *caller, device nvml.Device) []devices.Process {
	calls, handle := g.driver.processes, handleOf(device)
	found := make([]devices.Process, 0, g.buffers.listed)
	for i, list := range [...]processList{calls.compute, calls.mps, calls.graphics} {
		add := func(pid int, memory uint64) {
			// Both extremes are markers: for WDDM, and for some drivers in a container.
			known := memory != math.MaxUint64 && memory != 0
			found = append(found, devices.Process{PID: pid, Graphics: list.graphics, MemoryBytes: devices.KnownIf(memory, known)})
		}
		if !c.do(list.symbol, func() nvml.Return { return g.buffers.list(list, handle, add) }) && i == 0 {
			return nil
		}
	}
	g.buffers.listed = len(found)
	return mergeByPID(found)
}

// mergeByPID keeps one entry per process. Each list reports its whole memory, so nothing is summed.
func mergeByPID(found []devices.Process) []devices.Process {
	slices.SortFunc(found, func(a, b devices.Process) int { return cmp.Compare(a.PID, b.PID) })
	merged := found[:0]
	for _, p := range found {
		if len(merged) == 0 || merged[len(merged)-1].PID != p.PID {
			merged = append(merged, p)
			continue
		}
		same := &merged[len(merged)-1]
		same.Graphics = same.Graphics && p.Graphics
		if p.MemoryBytes.Or(0) > same.MemoryBytes.Or(0) {
			same.MemoryBytes = p.MemoryBytes
		}
	}
	return merged
}

// assignLoads gives each process its newest sound sample. The driver omits idle processes, so the
// rest are at 0%, unless there is work that no listed process accounts for: in a container the two
// calls can number processes differently.
func assignLoads(processes []devices.Process, loads []nvml.ProcessUtilizationSample, deviceBusy bool) {
	slices.SortFunc(loads, func(a, b nvml.ProcessUtilizationSample) int { return cmp.Compare(a.TimeStamp, b.TimeStamp) })
	unexplained, explained := false, false
	for _, load := range loads {
		i, listed := slices.BinarySearchFunc(processes, int(load.Pid), func(p devices.Process, pid int) int { return cmp.Compare(p.PID, pid) })
		if listed && load.SmUtil <= 100 {
			processes[i].UtilizationPercent, explained = devices.Known(float64(load.SmUtil)), true
		} else if load.SmUtil > 0 {
			unexplained = true
		}
	}
	if unexplained || deviceBusy && !explained {
		return
	}
	for i := range processes {
		processes[i].UtilizationPercent = devices.Known(processes[i].UtilizationPercent.Or(0))
	}
}
