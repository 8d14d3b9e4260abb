//go:build linux && cgo

package gpucheck

import (
	"os"
	"strings"
	"testing"

	"github.com/devtop/devtop/internal/dev/testrig"
)

func TestThePythonCheckOnTheStandin(t *testing.T) {
	if *onRealGPU {
		t.Skip("-real runs only the check itself")
	}
	testrig.Slow(t)
	t.Parallel()
	testrig.Need(t, "python3")
	self, selfErr := os.Executable()
	here, hereErr := os.Getwd()
	if selfErr != nil || hereErr != nil {
		t.Fatal(selfErr, hereErr)
	}
	for lie, says := range map[string]string{
		"":       "--- PASS: TestRealGPU/package",
		"eager":  "DIFFERS: TooLate after only importing torch: true",
		"unseen": "DIFFERS: TooLate after torch.cuda.is_available(): false",
		"mask":   "DIFFERS: cuda:1 UUID",
	} {
		t.Run(lie, func(t *testing.T) {
			t.Parallel()
			m := testrig.NewMachine(t, "NVML_STANDIN_GPUS=2", "NVML_STANDIN_IDLE=all",
				"PATH="+here+"/testdata/bin:"+os.Getenv("PATH"), "PYTHONPATH="+here+"/testdata/unstarted", "PYTHONDONTWRITEBYTECODE=1",
				"DEVTOP_TEST_BINARY="+testrig.Binary(t), "FAKE_STATE=/dev/null", "FAKE_LIE="+lie)
			cmd := m.Program(t, self, "-test.v", "-test.run=TestRealGPU/package", "-real")
			cmd.Dir = here
			if result := testrig.Finish(t, cmd); (result.Code == 0) != (lie == "") || !strings.Contains(result.Stdout, says) {
				t.Errorf("exit code %d, and wanted %q in:\n%s%s", result.Code, says, result.Stdout, result.Stderr)
			}
		})
	}
}
