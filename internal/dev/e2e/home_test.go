//go:build linux && cgo

package e2e

import (
	"os"
	"testing"

	"github.com/devtop/devtop/internal/dev/testrig"
)

func TestAHomeThatCannotBeEntered(t *testing.T) {
	t.Parallel()
	machine := testrig.NewMachine(t, "NVML_STANDIN_IDLE=all", "NVML_STANDIN_GPUS=2")
	roots := machine.Getenv("HOME")
	for name, env := range map[string][]string{
		"after su":       {"HOME=" + roots, "XDG_CONFIG_HOME", "XDG_STATE_HOME"},
		"only its state": {"XDG_STATE_HOME=" + roots + "/state"},
	} {
		t.Run(name, func(t *testing.T) {
			m := machine.As(t, userA).With(env...)
			expect(t, m, 0, "list", "cuda:1", "cannot enter "+roots)
			expect(t, m, 0, "run -d 1 -- printenv DEVTOP_DEVICES", "cuda:1")
			expect(t, m, 0, "lock 0")
			expect(t, m, 0, "env", "CUDA_VISIBLE_DEVICES='0'")
			expect(t, m, 0, "unlock")
			expect(t, m, 1, "default 1", "nowhere to save", "permission denied")
		})
	}
	m := machine.As(t, userA).With("HOME="+os.DevNull, "XDG_CONFIG_HOME", "XDG_STATE_HOME")
	expectEqual(t, m.Run(t, "run", "--", "true"), testrig.Result{})
}
