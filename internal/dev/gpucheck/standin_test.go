//go:build linux && cgo

package gpucheck

import (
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
	testrig.Need(t, "python3")
	self, selfErr := os.Executable()
	fakes, fakesErr := filepath.Abs("testdata")
	if selfErr != nil || fakesErr != nil {
		t.Fatal(selfErr, fakesErr)
	}
	for _, c := range []struct {
		env, says string
		fails     bool
	}{
		{"FAKE_LIE=", "--- PASS: TestRealGPU/PyTorch/under_load", false},
		{"PATH=/nonexistent", "nvidia-smi is not installed", false},
		{"NVML_STANDIN_FAULT=mismatch", "DIFFERS: GPUs: devtop 0, nvidia-smi 2", true},
		{"FAKE_LIE=uuid", "DIFFERS: cuda:1 uuid", true},
		{"FAKE_LIE=power.draw", "DIFFERS: cuda:1 power.draw: devtop 610.00", true},
		{"FAKE_LIE=unknown", "DIFFERS: cuda:0 fan.speed: devtop 25.00, nvidia-smi [N/A]", true},
		{"FAKE_LIE=pid", "DIFFERS: cuda:1 process 555: only nvidia-smi lists it", true},
		{"NVML_STANDIN_FAULT=procmem-na", "memory: devtop unknown, nvidia-smi 16000", true},
		{"FAKE_LIE=mask", "DIFFERS: cuda:1 UUID: locked GPU-a100c0de-5a1d-4e57-8000-000000000001, PyTorch a000c0de", true},
		{"FAKE_LIE=multi_processor_count", "DIFFERS: multi_processor_count: devtop 132, PyTorch 114", true},
	} {
		t.Run(c.env, func(t *testing.T) {
			t.Parallel()
			state := filepath.Join(t.TempDir(), "state")
			if err := os.WriteFile(state, nil, 0o644); err != nil {
				t.Fatal(err)
			}
			m := testrig.NewMachine(t, "NVML_STANDIN_GPUS=2", "NVML_STANDIN_IDLE=all", "GORACE=atexit_sleep_ms=0",
				"PATH="+fakes+"/bin:"+os.Getenv("PATH"), "PYTHONPATH="+fakes, "PYTHONDONTWRITEBYTECODE=1",
				"DEVTOP_TEST_BINARY="+fakes+"/bin/devtop", "FAKE_DEVTOP="+testrig.Binary(t), "FAKE_STATE="+state, c.env)
			result := testrig.Finish(t, m.Program(t, self, "-test.v", "-real"))
			if (result.Code != 0) != c.fails || !strings.Contains(result.Stdout, c.says) {
				t.Errorf("exit code %d, and wanted %q in:\n%s%s", result.Code, c.says, result.Stdout, result.Stderr)
			}
		})
	}
}
