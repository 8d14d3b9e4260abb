//go:build linux && cgo

package e2e

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/dev/testrig"
	"github.com/devtop/devtop/internal/format/units"
)

// nvidiaRows returns the GPUs once all but the hung one have answered, which on a loaded machine may take a second try.
func nvidiaRows(t *testing.T, m *testrig.Machine, hung string) (rows []devices.Status) {
	t.Helper()
	testrig.Eventually(t, "the GPUs to answer", func() bool {
		rows = m.Snapshot(t).Devices[1:]
		return !slices.ContainsFunc(rows, func(d devices.Status) bool { return d.Health == devices.HealthStale && d.ID != hung })
	})
	for _, d := range rows {
		delete(d.Extra, "energy_joules") // it grows even on a frozen machine
	}
	return rows
}

func TestNVIDIAFaultOfOneGPUHarmsOnlyItsRow(t *testing.T) {
	t.Parallel()
	m := testrig.NewMachine(t, "NVML_STANDIN_IDLE=all")
	sound := nvidiaRows(t, m, "")
	if len(sound) != 8 || slices.ContainsFunc(sound, func(d devices.Status) bool { return !d.Free }) {
		t.Fatalf("without a fault: %+v", sound)
	}
	for fault, want := range map[string]struct {
		health   devices.Health
		reason   string
		readings bool
	}{
		"lost":       {devices.HealthLost, "fell off the bus", false},
		"hang":       {devices.HealthStale, "not answering", false},
		"failing":    {devices.HealthLost, "NVML error 999", false},
		"noperm":     {devices.HealthOK, "no permission", false},
		"hot":        {devices.HealthDegraded, "thermal throttling, 3 uncorrected ECC errors", true},
		"prohibited": {devices.HealthOK, "prohibited", true},
	} {
		for _, driver := range []string{".", "old"} {
			t.Run(fault+" "+driver, func(t *testing.T) {
				t.Parallel()
				m := m.With("LD_LIBRARY_PATH=" + testrig.NVML(t) + "/" + driver)
				sound := nvidiaRows(t, m, "")
				m = m.With("NVML_STANDIN_FAULT=" + fault + ":2")
				rows := nvidiaRows(t, m, "cuda:2")
				bad := rows[2]
				_, known := bad.TemperatureCelsius.Get()
				if bad.ID != "cuda:2" || bad.Health != want.health || bad.Free || !strings.Contains(bad.Reason, want.reason) || known != want.readings {
					t.Errorf("the faulty row: %+v", bad)
				}
				if !reflect.DeepEqual(slices.Delete(rows, 2, 3), slices.Delete(sound, 2, 3)) {
					t.Errorf("other rows changed from\n%+v\nto\n%+v", sound, rows)
				}
				if result := m.Run(t, "run", "-n", "8", "--", "true"); result.Code == 0 {
					t.Errorf("it was chosen: %+v", result)
				}
			})
		}
	}
}

func TestNVIDIAFaultOfOneReadingHarmsOnlyItsField(t *testing.T) {
	t.Parallel()
	m := testrig.NewMachine(t, "NVML_STANDIN_GPUS=1", fmt.Sprint("NVML_STANDIN_PIDS=", 1<<30))
	for fault, expect := range map[string]func(sound *devices.Sample, got devices.Sample){
		"noperm": func(s *devices.Sample, _ devices.Sample) {
			s.Processes, s.HealthNote = nil, "no permission to list its processes"
		},
		"procmem-na": func(s *devices.Sample, _ devices.Sample) { s.Processes[0].MemoryBytes = devices.Reading[uint64]{} },
		"unified": func(s *devices.Sample, got devices.Sample) {
			s.SharedMemory, s.MemoryUsedBytes, s.MemoryFreeBytes = true, got.MemoryUsedBytes, got.MemoryFreeBytes
			s.MemoryTotalBytes = m.Snapshot(t).Devices[0].MemoryTotalBytes
			delete(s.Extra, "memory_reserved_bytes")
		},
	} {
		want, got := nvidiaRows(t, m, "")[0].Sample, nvidiaRows(t, m.With("NVML_STANDIN_FAULT="+fault), "")[0]
		if expect(&want, got.Sample); fault == "unified" && got.MemoryTotalBytes.Or(0) > want.MemoryTotalBytes.Or(0) {
			want.MemoryTotalBytes = got.MemoryTotalBytes // a cgroup limits the CPU's row, but not the GPU
		}
		if !reflect.DeepEqual(got.Sample, want) || got.State != devices.StateInUse {
			t.Errorf("%s gives\n%+v, want\n%+v", fault, got, want)
		}
	}
}

func TestNVIDIAMismatchIsNamedBesideTheCPU(t *testing.T) {
	t.Parallel()
	m := testrig.NewMachine(t, "NVML_STANDIN_FAULT=mismatch")
	if list := m.Run(t, "list"); list.Code != 0 || !strings.Contains(list.Stdout, "\ncpu ") || !strings.Contains(list.Stderr, "version mismatch") {
		t.Errorf("list: %+v", list)
	}
	if run := m.Run(t, "run", "--", "true"); run.Code == 0 || !strings.Contains(run.Stderr, "version mismatch") {
		t.Errorf("run must not fall back on the CPU: %+v", run)
	}
}

func TestNVIDIAUnfindableProcessKeepsItsMemoryAndItsGPU(t *testing.T) {
	t.Parallel()
	gpu := nvidiaRows(t, testrig.NewMachine(t, fmt.Sprint("NVML_STANDIN_PIDS=", 1<<30)), "")[0]
	want := []devices.Process{{PID: 1 << 30, MemoryBytes: devices.Known[uint64](8000 * units.MiB), UtilizationPercent: devices.Known(95.0)}}
	if !slices.Equal(gpu.Processes, want) || gpu.State != devices.StateInUse {
		t.Errorf("%+v", gpu)
	}
}

func TestNVIDIAInstancesAreRowsOfTheirOwn(t *testing.T) {
	t.Parallel()
	rows := nvidiaRows(t, testrig.NewMachine(t, "NVML_STANDIN_GPUS=2", "NVML_STANDIN_IDLE=all", "NVML_STANDIN_FAULT=mig:0,confined"), "")
	var got []string
	for _, d := range rows {
		got = append(got, d.ID+" "+string(d.State))
	}
	if want := []string{"cuda:0 split", "cuda:0/0 free", "cuda:0/1 free", "cuda:0/2 free", "cuda:1 free"}; !slices.Equal(got, want) {
		t.Errorf("rows %q, want %q", got, want)
	}
}

func TestNVIDIALockOutlivesItsGPUsAnswers(t *testing.T) {
	t.Parallel()
	m := testrig.NewMachine(t, "NVML_STANDIN_IDLE=all")
	if result := m.Run(t, "lock", "cuda:2"); result.Code != 0 {
		t.Fatalf("%+v", result)
	}
	for _, d := range nvidiaRows(t, m.With("NVML_STANDIN_FAULT=lost:2"), "") {
		if locked := len(d.Locks) > 0; locked != (d.ID == "cuda:2") {
			t.Errorf("%s has the locks %+v", d.ID, d.Locks)
		}
	}
}

func TestNVIDIAVerboseQueryIgnoresTheShellsMask(t *testing.T) {
	t.Parallel()
	result := testrig.NewMachine(t, "CUDA_VISIBLE_DEVICES=0").Run(t, "query", "cuda:3", "--verbose", "--json")
	if !strings.Contains(result.Stdout, `"multiprocessors":132`) || !strings.Contains(result.Stdout, `"key":"GPU-a300c0de`) {
		t.Errorf("%+v", result)
	}
}
