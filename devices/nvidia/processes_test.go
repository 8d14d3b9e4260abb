//go:build linux && cgo

package nvidia

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/dev/backendtest"
	"github.com/devtop/devtop/internal/dev/testrig"
	"github.com/devtop/devtop/internal/format/units"
)

func process(pid int, mib uint64, load float64) devices.Process {
	return devices.Process{PID: pid, MemoryBytes: devices.Known(mib * units.MiB), UtilizationPercent: devices.Known(load)}
}

func TestProcessesOnEveryDriver(t *testing.T) {
	want := []devices.Process{process(11, 3200, 38), process(12, 2400, 28), process(13, 1600, 19), process(14, 800, 9)}
	want[1].Graphics = true
	for name, setup := range map[string]struct{ dir, fault string }{
		"current": {".", ""}, "old": {"old", ""}, "wide records": {"wide", ""}, "unsound samples": {".", "noisy"},
	} {
		t.Run(name, func(t *testing.T) {
			if !testrig.InChild(t, release(t, setup.dir), "NVML_STANDIN_FAULT="+setup.fault,
				"NVML_STANDIN_GPUS=2", "NVML_STANDIN_IDLE=1", "NVML_STANDIN_PIDS=11,12g,13m,14") {
				return
			}
			m := probe(t)
			if got := m.read(0, devices.Brief).Processes; !slices.Equal(got, want) {
				t.Errorf("processes\n%+v, want\n%+v", got, want)
			}
			if got := m.read(1, devices.Brief).Processes; got == nil || len(got) > 0 {
				t.Errorf("an idle GPU's processes are %#v, want an empty list", got)
			}
		})
	}
}

func TestListsLongerThanTheBuffers(t *testing.T) {
	var pids []string
	for pid := range 5 * initialRecords {
		pids = append(pids, strconv.Itoa(1000+pid))
	}
	if !testrig.InChild(t, "NVML_STANDIN_GPUS=1", "NVML_STANDIN_PIDS="+strings.Join(pids, ",")) {
		return
	}
	got := probe(t).read(0, devices.Brief).Processes
	same(t, "processes", len(got), len(pids))
	for i, p := range got {
		same(t, "PID", p.PID, 1000+i)
		backendtest.Is(t, "load", p.UtilizationPercent, 0)
	}
}

func TestAProcessInTwoListsCountsOnce(t *testing.T) {
	drawing := process(7, 300, 0)
	drawing.Graphics = true
	got := mergeByPID([]devices.Process{process(9, 1, 0), drawing, process(7, 200, 0)})
	both := process(7, 300, 0)
	both.Mixed = true
	if want := []devices.Process{both, process(9, 1, 0)}; !slices.Equal(got, want) {
		t.Errorf("merged\n%+v, want\n%+v", got, want)
	}
}

func TestAProcessWithoutASampleIsIdleOnlyIfAllWorkIsAccountedFor(t *testing.T) {
	type samples = []nvml.ProcessUtilizationSample
	for name, c := range map[string]struct {
		loads      samples
		busy, idle bool
	}{
		"an idle GPU":                    {nil, false, true},
		"its neighbour works":            {samples{{Pid: 1, SmUtil: 80}}, true, true},
		"a busy GPU without samples":     {nil, true, false},
		"samples under the host's PIDs":  {samples{{Pid: 4121, SmUtil: 80}}, true, false},
		"its own sample is out of range": {samples{{Pid: 1, SmUtil: 5}, {Pid: 2, SmUtil: 4000}}, true, false},
	} {
		processes := []devices.Process{{PID: 1}, {PID: 2}}
		assignLoads(processes, c.loads, c.busy)
		same(t, name, processes[1].UtilizationPercent, devices.KnownIf(0.0, c.idle))
	}
}
