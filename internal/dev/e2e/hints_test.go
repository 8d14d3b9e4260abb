//go:build linux && cgo

package e2e

import (
	"strings"
	"testing"

	"github.com/devtop/devtop/internal/dev/testrig"
)

func TestHabitsFromOtherToolsGetAHint(t *testing.T) {
	t.Parallel()
	m := testrig.NewMachine(t)
	for command, hint := range map[string]string{
		"-1":                   `did you mean "devtop list"`,
		"--once":               `did you mean "devtop list"`,
		"lock 1 8h":            "type --for 8h",
		"help kernel instal":   `did you mean "install"`,
		"usage":                `did you mean "report"`,
		"top":                  `did you mean "devtop"`,
		"free":                 `did you mean "list --free"`,
		"lock --time 2h":       `did you mean "--for"`,
		"run --for 2h -- true": `did you mean "--time"`,
		"--time 2h":            "it is a flag of run, submit",
		"submit -G 2 true":     `did you mean "--count"`,
		"submit -L lr true":    `did you mean "--name"`,
		"run -L lr true":       "in -L; see",
		"list --format json":   `did you mean "--json"`,
		"man --json":           "other commands have it, but not this one",
		"printenv --null":      "put `devtop run --` before it",
		"lsit --json":          `did you mean "list"`,
		"no-such-program":      `"no-such-program"; see`,
	} {
		expectEqual(t, expect(t, m, 2, command, hint), "")
	}
}

func TestHelpExplainsASubcommand(t *testing.T) {
	t.Parallel()
	expect(t, testrig.NewMachine(t), 0, "help kernel install", "--display-name")
}

func TestAQuotedCommandGetsAHint(t *testing.T) {
	t.Parallel()
	m := testrig.NewMachine(t)
	for _, command := range []string{"run", "submit"} {
		got := m.Run(t, command, "python train.py --lr=0.1")
		if got.Code != 127 || !strings.Contains(got.Stderr, "leave out the quotes") {
			t.Errorf("%s: %+v", command, got)
		}
	}
}
