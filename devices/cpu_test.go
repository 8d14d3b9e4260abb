package devices_test

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/dev/backendtest"
	"github.com/devtop/devtop/internal/dev/testrig"
)

// psutilStats prints psutil's figures for the time between two lines of input.
const psutilStats = `
import json, psutil
for _ in range(2):
    input()
    print(json.dumps({"cpu_percent": psutil.cpu_percent(), "cpu_vm_percent": psutil.virtual_memory().percent,
                      "cpu_swap_percent": psutil.swap_memory().percent}), flush=True)
`

func TestCPUStatsAgreeWithPsutil(t *testing.T) {
	testrig.Slow(t)
	t.Parallel()
	const python = "/usr/bin/python3"
	if exec.Command(python, "-c", "import psutil").Run() != nil {
		testrig.Missing(t, "psutil is not installed")
	}
	psutil := exec.CommandContext(t.Context(), python, "-c", psutilStats)
	input, output := ok(psutil.StdinPipe()), json.NewDecoder(ok(psutil.StdoutPipe()))
	must(psutil.Start())
	s := newHost(t, gpus(0)).open()
	var theirs map[string]float64
	both := func() map[string]devices.Reading[float64] {
		fmt.Fprintln(input)
		must(output.Decode(&theirs))
		return ok(s.Snapshot(t.Context())).Devices[0].Stats()
	}
	ok(s.Snapshot(t.Context()))
	both()
	time.Sleep(2 * time.Second) // the window that both measure
	ours := both()
	must(psutil.Wait())
	for name, tolerance := range map[string]float64{"cpu_percent": 10, "cpu_vm_percent": 2, "cpu_swap_percent": 2} {
		got, known := ours[name].Get()
		t.Logf("%s: devtop %v, psutil %v", name, got, theirs[name])
		if !known || math.Abs(got-theirs[name]) > tolerance {
			t.Errorf("%s differs by more than %v", name, tolerance)
		}
	}
}

func kernelTree(t *testing.T, files map[string]string) (root string) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("these are Linux's files")
	}
	root = t.TempDir()
	for name, content := range files {
		must(os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755))
		must(os.WriteFile(filepath.Join(root, name), []byte(content+"\n"), 0o600))
	}
	t.Setenv("HOST_PROC", root+"/proc")
	t.Setenv("HOST_SYS", root+"/sys")
	return root
}

func TestCPUReadingsComeFromTheKernelsFiles(t *testing.T) {
	root := kernelTree(t, map[string]string{
		"proc/stat":    "cpu  0 0 0 0 0 0 0 0 0 0\ncpu0 0 0 0 0 0 0 0 0 0 0\ncpu1 0 0 0 0 0 0 0 0 0 0",
		"proc/meminfo": "MemTotal: 1000 kB\nMemFree: 100 kB\nMemAvailable: 600 kB\nCached: 300 kB\nSwapTotal: 400 kB\nSwapFree: 300 kB",
		"proc/loadavg": "1.50 0.75 0.25 1/100 7", "proc/cpuinfo": "model name\t: Test CPU\ncpu MHz\t: 999",
		"sys/devices/system/cpu/cpufreq/policy0/scaling_cur_freq": "2000000",
		"sys/devices/system/cpu/cpufreq/policy1/scaling_cur_freq": "3000000",
		"sys/class/hwmon/hwmon3/name":                             "k10temp", "sys/class/hwmon/hwmon3/temp1_input": "61500",
	})
	s := newHost(t, gpus(0)).open()
	equal(t, ok(s.Snapshot(t.Context())).Devices[0].UtilizationPercent, devices.Reading[float64]{})

	// Guest time is inside user time, and waiting for I/O is idle.
	must(os.WriteFile(root+"/proc/stat", []byte("cpu  0\ncpu0 60 0 20 10 10 0 0 0 50 0\ncpu1 10 0 0 90 0 0 0 0 0 0\n"), 0o600))
	var cpu devices.Status
	testrig.Eventually(t, "a load", func() bool {
		cpu = ok(s.Snapshot(t.Context())).Devices[0]
		return cpu.UtilizationPercent.Or(0) > 0
	})
	equal(t, string(ok(json.Marshal(cpu.Stats()))), `{"cpu_percent":45,"cpu_swap_percent":25,"cpu_vm_percent":40}`)
	equal(t, string(ok(json.Marshal([]any{cpu.Name, cpu.CorePercent, cpu.ClockMHz, cpu.TemperatureCelsius, cpu.Extra["load_5m"]}))),
		`["Test CPU",[80,10],2500,61.5,0.75]`)
}

func TestCgroupLimitsBoundThreadsAndShowOnTheCPU(t *testing.T) {
	for version, files := range map[string]map[string]string{
		"v2": {
			"proc/self/cgroup": "0::/lab/job", "sys/fs/cgroup/lab/job/cpu.max": "max 100000", "sys/fs/cgroup/lab/cpu.max": "50000 100000",
			"sys/fs/cgroup/lab/memory.max": "max", "sys/fs/cgroup/lab/job/memory.max": "4096", "sys/fs/cgroup/lab/job/memory.current": "1024",
		},
		"v1": {
			"proc/self/cgroup": "4:memory:/job\n3:cpu,cpuacct:/job", "sys/fs/cgroup/memory/memory.limit_in_bytes": "9223372036854771712",
			"sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_quota_us": "50000", "sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_period_us": "100000",
			"sys/fs/cgroup/memory/job/memory.limit_in_bytes": "4096", "sys/fs/cgroup/memory/job/memory.usage_in_bytes": "1024",
		},
	} {
		t.Run(version, func(t *testing.T) {
			kernelTree(t, files)
			equal(t, devices.Threads(), 1)
			extra := newHost(t, gpus(0)).status("cpu").Extra
			equal(t, [3]float64{extra["cgroup_cpus"], extra["cgroup_memory_limit_bytes"], extra["cgroup_memory_used_bytes"]}, [3]float64{0.5, 4096, 1024})
		})
	}
}

func TestSetThreadsReachesThisProcessAndItsChildren(t *testing.T) {
	t.Parallel()
	if !testrig.InChild(t) {
		return
	}
	fails(t, devices.SetThreads(0), devices.ErrInvalid)
	must(devices.SetThreads(7))
	equal(t, [2]int{devices.Threads(), runtime.GOMAXPROCS(0)}, [2]int{7, 7})
	equal(t, string(ok(exec.Command("sh", "-c", "echo $OMP_NUM_THREADS $MKL_NUM_THREADS $OPENBLAS_NUM_THREADS").Output())), "7 7 7\n")
}

func TestTheCPUKeepsTheBackendContract(t *testing.T) { backendtest.Contract(t, devices.NewCPUBackend) }
