//go:build linux && cgo

package gpucheck

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/devtop/devtop/internal/dev/testrig"
)

func TestTheCheckOnTheStandin(t *testing.T) {
	if *onRealGPU {
		t.Skip("-real runs only the check itself")
	}
	testrig.Slow(t)
	t.Parallel()
	testrig.Need(t, "python3")
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	// The check gives up root, so the fakes go where every user can read them.
	fakes := filepath.Join(testrig.NewMachine(t).Dir, "fakes")
	if err := os.CopyFS(fakes, os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	for i, c := range []struct {
		step, env, says string
		fails           bool
	}{
		{"", "FAKE_LIE=", "--- PASS: TestRealGPU/PyTorch/under_load", false},
		{"timing", "NVML_STANDIN_LATENCY=1", "nvmlGpmSampleGet: median", false},
		{"timing", "NVML_STANDIN_FAULT=mismatch", "devtop read no GPU", true},
		{"readings", "PATH=/nonexistent", "nvidia-smi is not installed", false},
		{"readings", "NVML_STANDIN_FAULT=mismatch", "DIFFERS: GPUs: devtop 0, nvidia-smi 2", true},
		{"readings", "FAKE_LIE=uuid", "DIFFERS: cuda:1 uuid", true},
		{"PyTorch/under_load", "FAKE_LIE=power.draw", "DIFFERS: cuda:1 power.draw: devtop 610.00", true},
		{"readings", "FAKE_LIE=unknown", "DIFFERS: cuda:0 fan.speed: devtop 25.00, nvidia-smi [N/A]", true},
		{"PyTorch/under_load", "FAKE_LIE=pid", "DIFFERS: cuda:1 process 555: only nvidia-smi lists it", true},
		{"PyTorch/under_load", "NVML_STANDIN_FAULT=procmem-na", "memory: devtop unknown, nvidia-smi 16000", true},
		{"health", "NVML_STANDIN_FAULT=remap:0", `DIFFERS: cuda:0 remapped_rows.failure: devtop "Yes", nvidia-smi "No"`, true},
		{"health", "NVML_STANDIN_FAULT=recovery2:0", `DIFFERS: cuda:0 gpu_recovery_action: devtop "reboot"`, true},
		{"health", "NVML_STANDIN_FAULT=fabric:0", `DIFFERS: cuda:0 fabric.state`, true},
		{"health", "NVML_STANDIN_FAULT=brake:0", `DIFFERS: cuda:0 clocks_throttle_reasons.hw_power_brake_slowdown`, true},
		{"PyTorch/under_load", "NVML_STANDIN_FAULT=gpm-fails:1", "DIFFERS: cuda:1 counters", true},
		{"PyTorch/device", "FAKE_LIE=mask", "DIFFERS: cuda:1 UUID: locked GPU-a100c0de-5a1d-4e57-8000-000000000001, PyTorch a000c0de", true},
		{"PyTorch/properties", "FAKE_LIE=multi_processor_count", "DIFFERS: multi_processor_count: devtop 132, PyTorch 114", true},
	} {
		t.Run(c.env, func(t *testing.T) {
			t.Parallel()
			state := filepath.Join(fakes, fmt.Sprint("state", i))
			if err := cmp.Or(os.WriteFile(state, nil, 0o666), os.Chmod(state, 0o666)); err != nil {
				t.Fatal(err)
			}
			m := testrig.NewMachine(t, "NVML_STANDIN_GPUS=2", "NVML_STANDIN_IDLE=all",
				"PATH="+fakes+"/bin:"+os.Getenv("PATH"), "PYTHONPATH="+fakes, "PYTHONDONTWRITEBYTECODE=1",
				"DEVTOP_TEST_BINARY="+fakes+"/bin/devtop", "FAKE_DEVTOP="+testrig.Binary(t), "FAKE_STATE="+state, c.env)
			result := testrig.Finish(t, m.Program(t, self, "-test.v", "-test.run=TestRealGPU/"+c.step, "-real", "-repeats=1"))
			if strings.Contains(result.Stdout, "devtop runs as root") {
				t.Error("the check ran as root")
			}
			if (result.Code != 0) != c.fails || !strings.Contains(result.Stdout, c.says) {
				t.Errorf("exit code %d, and wanted %q in:\n%s%s", result.Code, c.says, result.Stdout, result.Stderr)
			}
		})
	}
}
