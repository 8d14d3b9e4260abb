package gpucheck

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os/exec"
	"testing"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/dev/testrig"
)

var (
	onRealGPU = flag.Bool("real", false, "check this machine's GPUs; one free GPU is locked and loaded for a few seconds")
	python    = flag.String("python", "python3", "the `interpreter` that has PyTorch")
)

// runner runs the commands of the real check.
var runner account

func TestMain(m *testing.M) { testrig.Main(m) }

// TestRealGPU uses the machine's own locks, so that it disturbs nobody's job.
func TestRealGPU(t *testing.T) {
	if !*onRealGPU {
		t.Skip("pass -real to check this machine's GPUs")
	}
	if _, err := exec.LookPath("nvidia-smi"); err != nil {
		t.Skip("no NVIDIA GPU: nvidia-smi is not installed")
	}
	if _, err := readSMI(); err != nil {
		t.Skipf("no NVIDIA GPU: %v", err)
	}
	runner = chooseAccount(t)
	t.Log("devtop runs as " + list(t).User)
	t.Run("readings", compareWithSMI)
	t.Run("health", compareHealth)
	t.Run("PyTorch", checkPyTorch)
	t.Run("package", checkPythonPackage)
	t.Run("timing", reportTimings)
}

func output(program string, args ...string) ([]byte, error) {
	out, err := runner.command(program, args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return nil, fmt.Errorf("%s: %w\n%s%s", program, err, out, exit.Stderr)
	}
	return out, err
}

func devtop[T devices.Snapshot | devices.Report](t *testing.T, args ...string) (result T) {
	t.Helper()
	out, err := output(runner.devtop, args...)
	if err == nil {
		err = json.Unmarshal(out, &result)
	}
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func list(t *testing.T) devices.Snapshot {
	t.Helper()
	return devtop[devices.Snapshot](t, "list", "--json")
}

// verdict collects comparisons, as lines for the log.
type verdict struct{ agreed, differed []string }

func (v *verdict) note(agrees bool, format string, args ...any) {
	if agrees {
		v.agreed = append(v.agreed, fmt.Sprintf(format, args...))
	} else {
		v.differed = append(v.differed, fmt.Sprintf(format, args...))
	}
}

func (v *verdict) report(t *testing.T) {
	t.Helper()
	for _, line := range v.agreed {
		t.Log("agrees: " + line)
	}
	for _, line := range v.differed {
		t.Error("DIFFERS: " + line)
	}
}
