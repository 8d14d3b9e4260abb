package gpucheck

import (
	_ "embed"
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/dev/testrig"
)

//go:embed testdata/job.py
var jobSource string

// attributes maps the fields of torch.cuda.get_device_properties to those of `devtop query --verbose`.
// Older releases of PyTorch lack some.
var attributes = map[string]string{
	"major": "compute_capability_major", "minor": "compute_capability_minor", "multi_processor_count": "multiprocessors",
	"is_integrated": "integrated", "warp_size": "warp_size", "L2_cache_size": "l2_cache_bytes", "clock_rate": "clock_khz",
	"max_threads_per_block": "max_threads_per_block", "max_threads_per_multi_processor": "max_threads_per_multiprocessor",
	"shared_memory_per_block": "shared_memory_per_block_bytes", "shared_memory_per_block_optin": "shared_memory_per_block_optin_bytes",
	"shared_memory_per_multiprocessor": "shared_memory_per_multiprocessor_bytes",
}

// job is what job.py says once it is working.
type job struct {
	PID        int
	Count      int
	Name, UUID string
	Numbers    map[string]int64
}

// gpuForPyTorch returns a free GPU, and skips the test if there is none or no PyTorch.
func gpuForPyTorch(t *testing.T) devices.Status {
	needPyTorch(t)
	free := slices.DeleteFunc(list(t).Devices, func(d devices.Status) bool { return d.Backend != "nvidia" || !d.Free })
	if len(free) == 0 {
		t.Skip("no GPU is free")
	}
	return free[len(free)-1] // the first is what a job would get with no mask at all
}

// isUUIDOf allows that for a MIG instance, CUDA gives its UUID or its GPU's, depending on the release.
func isUUIDOf(gpu devices.Status, uuid string) bool {
	return uuid != "" && (strings.HasSuffix(uuidOf(gpu.Info), uuid) || strings.HasSuffix(gpu.Parent, uuid))
}

func checkPyTorch(t *testing.T) {
	gpu := gpuForPyTorch(t)
	j, stop := startJob(t, gpu.ID)

	t.Run("device", func(t *testing.T) {
		var v verdict
		locks := testrig.Device(t, list(t), gpu.ID).Locks
		v.note(slices.ContainsFunc(locks, func(c devices.Claim) bool { return c.PID == j.PID }), "%s holder: the job is %d, the locks are %+v", gpu.ID, j.PID, locks)
		v.note(isUUIDOf(gpu, j.UUID), "%s UUID: locked %s, PyTorch %s", gpu.ID, uuidOf(gpu.Info), j.UUID)
		v.note(j.Count == 1, "devices: locked 1, PyTorch %d", j.Count)
		v.report(t)
	})
	t.Run("properties", func(t *testing.T) { compareProperties(t, gpu.ID, j) })
	t.Run("under load", func(t *testing.T) {
		testrig.Eventually(t, "the job's load and memory to show on "+gpu.ID, func() bool {
			d := testrig.Device(t, list(t), gpu.ID)
			return (d.NoLoadReading || d.UtilizationPercent.Or(0) >= 50) && d.MemoryUsedBytes.Or(0) >= uint64(j.Numbers["allocated"])
		})
		compareWithSMI(t)
		checkWatching(t, gpu.ID)
	})
	stop()
	testrig.Eventually(t, gpu.ID+" to be unlocked", func() bool {
		return !slices.ContainsFunc(testrig.Device(t, list(t), gpu.ID).Locks, func(c devices.Claim) bool { return c.PID == j.PID })
	})
}

// needPyTorch settles for root if PyTorch is installed where only root can reach it.
func needPyTorch(t *testing.T) {
	const suitable = "import torch; assert torch.version.cuda, 'built without CUDA'; assert torch.__version__ >= (2, 5), 'older than 2.5'"
	_, err := output(*python, "-c", suitable)
	if err != nil && runner.credential != nil {
		runAsStarter(t, *userName+" cannot use PyTorch")
		_, err = output(*python, "-c", suitable)
	}
	if err != nil {
		t.Skipf("no PyTorch to use: %v", err)
	}
}

func startJob(t *testing.T, device string) (j job, stop func()) {
	cmd := runner.command(runner.devtop, "run", "-d", device, "--note", "devtop's own check", "--", *python, "-c", jobSource)
	cmd.Stderr = os.Stderr
	input, inputErr := cmd.StdinPipe()
	answer, answerErr := cmd.StdoutPipe()
	if inputErr != nil || answerErr != nil {
		t.Fatal(inputErr, answerErr)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Process.Kill() })
	if err := json.NewDecoder(answer).Decode(&j); err != nil {
		t.Fatalf("the job did not start: %v, %v", err, cmd.Wait())
	}
	return j, func() {
		input.Close()
		if err := cmd.Wait(); err != nil {
			t.Errorf("the job: %v", err)
		}
	}
}

func compareProperties(t *testing.T, device string, j job) {
	report := devtop[devices.Report](t, "query", device, "--verbose", "--json")
	if report.Missing != "" && report.Parent != "" {
		t.Skip("CUDA shows a process only one MIG instance: " + report.Missing)
	}
	var v verdict
	v.note(report.Missing == "", "missing from the report: %q", report.Missing)
	v.note(report.Name == j.Name, "name: devtop %s, PyTorch %s", report.Name, j.Name)
	// CUDA leaves out what the driver reserves.
	ours, theirs := float64(report.MemoryTotalBytes.Or(0)), float64(j.Numbers["total_memory"])
	v.note(theirs > 0.93*ours && theirs < 1.01*ours, "total_memory: devtop %.0f, PyTorch %.0f", ours, theirs)
	for _, field := range slices.Sorted(maps.Keys(attributes)) {
		if theirs, has := j.Numbers[field]; has {
			ours, known := report.Attributes[attributes[field]]
			v.note(known && ours == theirs, "%s: devtop %d, PyTorch %d", field, ours, theirs)
		}
	}
	v.report(t)
}
