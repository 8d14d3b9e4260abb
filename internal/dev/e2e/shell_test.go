//go:build linux && cgo

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/devtop/devtop/internal/dev/testrig"
)

func shellLines(t *testing.T, m *testrig.Machine, script string) string {
	t.Helper()
	const prelude = `devtop() { "$DEVTOP" "$@" 2>/dev/null; }; show() { eval "$(devtop env)"; echo "[${CUDA_VISIBLE_DEVICES-unset}]" >&2; }; `
	return strings.Join(strings.Fields(testrig.Finish(t, m.With("DEVTOP="+testrig.Binary(t)).Program(t, "bash", "-c", prelude+script)).Stderr), "")
}

func TestEnvFollowsTheDefaultAndLeases(t *testing.T) {
	t.Parallel()
	got := shellLines(t, testrig.NewMachine(t, "NVML_STANDIN_IDLE=all"),
		"devtop default 1; show; devtop default 6; show; devtop lock 2-3; show; devtop unlock; show; devtop default cpu; show; devtop default --clear; show")
	expectEqual(t, got, "[1][6][2,3][6][][unset]")
}

func TestEnvNeverWidensAMaskThatItDidNotSet(t *testing.T) {
	t.Parallel()
	got := shellLines(t, testrig.NewMachine(t, "NVML_STANDIN_IDLE=all", "CUDA_VISIBLE_DEVICES=4,5"),
		"devtop default 5; show; devtop default 4; show; devtop default 0; show; "+
			"devtop default 5; show; export CUDA_VISIBLE_DEVICES=7; show; "+
			"unset CUDA_VISIBLE_DEVICES; show; export SLURM_JOB_ID=9; devtop default 4; show")
	expectEqual(t, got, "[5][4][4,5][5][7][5][5]")
}

func TestTheHookAppliesADefaultPickedElsewhere(t *testing.T) {
	t.Parallel()
	for shell, c := range map[string]struct{ flag, load string }{
		"bash": {"--norc", `eval "$($DEVTOP init bash)"`},
		"zsh":  {"-f", `eval "$($DEVTOP init zsh)"`},
		"fish": {"--no-config", `$DEVTOP init fish | source`},
	} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			m := testrig.NewMachine(t, "NVML_STANDIN_IDLE=all", "DEVTOP="+testrig.Binary(t))
			terminal := testrig.StartTerminal(t, m.Program(t, testrig.Need(t, shell), c.flag, "-i"), 120, 50)
			terminal.Type(c.load + "\n")
			for step, c := range []struct{ command, want string }{
				{"default 3", "3"}, {"default 6", "6"}, {"lock 1,2", "1,2"}, {"unlock", "6"}, {"default --clear", ""},
			} {
				expect(t, m, 0, c.command)
				terminal.Type(fmt.Sprintf("sh -c 'echo step%d=$CUDA_VISIBLE_DEVICES.'\n", step))
				terminal.WaitFor(t, fmt.Sprintf("step%d=%s.", step, c.want))
			}
			terminal.Type("sh -c 'exit 5'\nexit\n")
			expectEqual(t, terminal.Wait(t), 5)
		})
	}
}
