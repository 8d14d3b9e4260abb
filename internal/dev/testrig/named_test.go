package testrig

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/devtop/devtop/internal/format/units"
)

func TestEachNamedMachineHasItsDevices(t *testing.T) {
	t.Parallel()
	const eight = "cuda:0 cuda:1 cuda:2 cuda:3 cuda:4 cuda:5 cuda:6 cuda:7"
	want := map[Name]string{
		WorkstationIntel: "cuda:0 xpu:0", WorkstationAMD: "cuda:0 hip:0", Laptop: "cuda:0 xpu:0", ColdServer: eight,
		NVSwitchServer: eight, MPSServer: "cuda:0 cuda:1", WSL2: "cuda:0", GH200: "cuda:0",
		MIGSlurm: "cuda:0 cuda:0/0 cuda:0/1 cuda:0/2 cuda:1 cuda:1/0 cuda:1/1 cuda:1/2",
	}
	for _, name := range Names {
		var ids []string
		for _, d := range Named(t, name, Warm...).Snapshot(t).Devices[1:] {
			ids = append(ids, d.ID)
			if d.SharedMemory != (d.Backend != "nvidia") {
				t.Errorf("%s: %s has shared memory: %v", name, d.ID, d.SharedMemory)
			}
		}
		if got := strings.Join(ids, " "); got != want[name] {
			t.Errorf("%s has %s, want %s", name, got, want[name])
		}
	}
}

func TestTheControlFileScriptsAJobAndWhatItLeaves(t *testing.T) {
	t.Parallel()
	m, job := Named(t, GH200), Sleeper(t, "train")
	m.Control(t, fmt.Sprintf("PROCS=0:%d:5000:80", job), "SET=0:power=333")
	d := Device(t, m.Snapshot(t), "cuda:0")
	if len(d.Processes) != 1 || d.UtilizationPercent.Or(0) != 80 || d.PowerWatts.Or(0) != 333 || d.MemoryUsedBytes.Or(0) != 8000*units.MiB {
		t.Errorf("with the job: %+v", d)
	}
	must(t, syscall.Kill(job, syscall.SIGKILL))
	Eventually(t, "the job to go", func() bool { d = Device(t, m.Snapshot(t), "cuda:0"); return len(d.Processes) == 0 })
	if d.MemoryUsedBytes.Or(0) != 8000*units.MiB {
		t.Errorf("after the job: %+v", d)
	}
}

func TestHiddenGPUsAreRenumbered(t *testing.T) {
	t.Parallel()
	var keys []string
	for _, d := range Named(t, NVSwitchServer, "NVML_STANDIN_VISIBLE=2,5/1", "NVML_STANDIN_FAULT=mig:5").Snapshot(t).Devices[1:] {
		keys = append(keys, d.ID, d.Key)
	}
	if got, want := strings.Join(keys, " "), fmt.Sprint("cuda:0 ", GPUUUID(2), " cuda:1 ", GPUUUID(5), " cuda:1/0 ", MIGUUID(5, 1)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
