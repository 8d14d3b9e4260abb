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

func (g *gpu) readProcessLoads(s *devices.Sample) {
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

// listComputing returns the compute processes, sorted by PID, or nil if they cannot be listed.
func (g *gpu) listComputing(c *caller, device nvml.Device) []devices.Process {
	found, ok := g.appendList(c, device, g.driver.processes.compute, []devices.Process{})
	if !ok {
		return nil
	}
	return mergeByPID(found)
}

// addOthers merges the driver's other two lists into the compute processes.
func (g *gpu) addOthers(c *caller, device nvml.Device, computing []devices.Process) []devices.Process {
	if computing == nil {
		return nil
	}
	found, _ := g.appendList(c, device, g.driver.processes.mps, computing)
	found, _ = g.appendList(c, device, g.driver.processes.graphics, found)
	g.buffers.hadOthers = len(found) > len(computing)
	return mergeByPID(found)
}

func (g *gpu) appendList(c *caller, device nvml.Device, list processList, found []devices.Process) ([]devices.Process, bool) {
	add := func(pid int, memory uint64) {
		// Both extremes are markers: for WDDM, and for some drivers in a container.
		known := memory != math.MaxUint64 && memory != 0
		found = append(found, devices.Process{PID: pid, Graphics: list.graphics, MemoryBytes: devices.KnownIf(memory, known)})
	}
	ok := c.do(list.symbol, func() nvml.Return { return g.buffers.list(list, handleOf(device), add) })
	return found, ok
}

// mergeByPID keeps one entry per process. Each list reports its whole memory, so nothing is summed.
func mergeByPID(found []devices.Process) []devices.Process {
	slices.SortStableFunc(found, func(a, b devices.Process) int { return cmp.Compare(a.PID, b.PID) })
	merged := found[:0]
	for _, p := range found {
		if len(merged) == 0 || merged[len(merged)-1].PID != p.PID {
			merged = append(merged, p)
			continue
		}
		same := &merged[len(merged)-1]
		same.Mixed = same.Mixed || same.Graphics != p.Graphics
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
	slices.SortStableFunc(loads, func(a, b nvml.ProcessUtilizationSample) int { return cmp.Compare(a.TimeStamp, b.TimeStamp) })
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
