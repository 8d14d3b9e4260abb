//go:build linux && cgo

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/devtop/devtop/internal/dev/testrig"
)

const loadHook = `eval "$(devtop init bash)"`

// hookedShell is an interactive shell whose default is at first cuda:1.
type hookedShell struct {
	*testrig.Terminal
	m     *testrig.Machine
	steps int
}

func hookMachine(t *testing.T) *testrig.Machine {
	m := machineWithDevtop(t, "NVML_STANDIN_IDLE=all", "NVML_STANDIN_GPUS=4")
	expect(t, m, 0, "default 1")
	return m
}

func startBash(t *testing.T, m *testrig.Machine, rc string) *hookedShell {
	putFile(t, m, "hook", loadHook)
	file := putFile(t, m, "rc", "PS1='ready> '\n"+rc+"\n")
	return &hookedShell{Terminal: testrig.StartTerminal(t, m.Program(t, "bash", "--noprofile", "--rcfile", file, "-i"), 160, 60), m: m}
}

// atPrompt waits until the shell has done all that it does for a prompt.
func (s *hookedShell) atPrompt(t *testing.T) {
	t.Helper()
	s.WaitUntil(t, "a prompt", func(screen string) bool { return strings.HasSuffix(strings.TrimSpace(screen), "ready>") })
}

// sees types a line in which SHOW prints a child's mask.
func (s *hookedShell) sees(t *testing.T, line, want string) {
	t.Helper()
	s.steps++
	s.Type(strings.ReplaceAll(line, "SHOW", fmt.Sprintf("sh -c 'echo step%d=$CUDA_VISIBLE_DEVICES.'", s.steps)) + "\n")
	s.WaitFor(t, fmt.Sprintf("step%d=%s.", s.steps, want))
}

// follows changes the default while the prompt is showing, and checks the very next command.
func (s *hookedShell) follows(t *testing.T, device, line string) {
	t.Helper()
	s.atPrompt(t)
	expect(t, s.m, 0, "default "+device)
	s.sees(t, line, device)
}

func TestTheBashHookLivesBesideOthers(t *testing.T) {
	t.Parallel()
	const (
		// Each notes, in the file seen, the status that it was given.
		others = `other() { echo "$? $BASH_COMMAND" >>seen; }; `
		trap   = `trap 'other "$_"' DEBUG; `
		// An editor's terminal, which hides the prompt hooks in a function after they were loaded.
		editor = `; was=$PROMPT_COMMAND; all() { eval "$was"; }; PROMPT_COMMAND=all; ` + trap
	)
	for name, rc := range map[string]string{
		"a trap before":         trap + loadHook,
		"a trap after":          loadHook + "; " + trap,
		"sourced":               trap + ". ./hook",
		"in a function, twice":  trap + "load() { . ./hook; }; load; load",
		"a trap that prints":    `set -T; trap 'other "$_"; echo "$_"' DEBUG; ` + loadHook,
		"extdebug":              "shopt -s extdebug; " + trap + loadHook,
		"an array":              "PROMPT_COMMAND=(other true); " + loadHook,
		"added to the array":    loadHook + "; PROMPT_COMMAND+=(other)",
		"added to the text":     loadHook + `; PROMPT_COMMAND="$PROMPT_COMMAND; other"`,
		"replaced":              loadHook + "; PROMPT_COMMAND=other",
		"read-only":             "readonly PROMPT_COMMAND=other\n" + loadHook,
		"PS0 replaced":          "PROMPT_COMMAND=other; " + loadHook + "; PS0=",
		"wrapped":               loadHook + editor,
		"strict":                "set -u; PROMPT_COMMAND='other;'; " + loadHook,
		"no PS0, as before 4.4": "shopt -u promptvars; PROMPT_COMMAND=(other true); . ./hook",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := startBash(t, hookMachine(t), others+rc)
			s.follows(t, "2", "SHOW; sh -c 'exit 7' word")
			s.follows(t, "3", `test "$? $_" = "7 word" && SHOW`)
			if seen, _ := os.ReadFile(s.m.Dir + "/seen"); !strings.Contains("\n"+string(seen), "\n7 ") {
				t.Errorf("the other hook missed the command or its status:\n%s", seen)
			}
			if screen := s.Screen(); strings.Contains(screen, "bash:") {
				t.Errorf("errors:\n%s", screen)
			}
		})
	}
}

func TestTheBashHookReachesSubshells(t *testing.T) {
	t.Parallel()
	s := startBash(t, hookMachine(t), loadHook)
	s.follows(t, "2", "(cd / && SHOW)")
	s.follows(t, "3", "{ SHOW; } | cat")
}

func TestAnExportedPromptHookSuitsChildShells(t *testing.T) {
	t.Parallel()
	s := startBash(t, hookMachine(t), `export PS0 PS1 PROMPT_COMMAND='echo status=$?'; `+loadHook)
	s.Type("bash --norc\n")
	s.sees(t, "SHOW; (exit 7)", "1")
	s.WaitFor(t, "status=7")
	s.sees(t, loadHook+"; SHOW", "1")
	s.follows(t, "2", "SHOW")
	if screen := s.Screen(); strings.Contains(screen, "bash:") {
		t.Errorf("errors:\n%s", screen)
	}
}

func TestAMaskThatDirenvPutsBackIsNotKept(t *testing.T) {
	t.Parallel()
	testrig.Need(t, "direnv")
	m := hookMachine(t)
	putFile(t, m, "project/.envrc", "export CUDA_VISIBLE_DEVICES=0\n")
	s := startBash(t, m, loadHook+`; eval "$(direnv hook bash)"; direnv allow project`)
	s.Type("cd project\n")
	s.sees(t, "SHOW", "0")
	expect(t, m, 0, "default 2")
	s.sees(t, "SHOW; cd ..", "0")
	s.sees(t, "SHOW", "2")
}

// inEveryShell starts each shell with the hook of the devtop on PATH.
func inEveryShell(t *testing.T, prepare func(*testing.T) *testrig.Machine, test func(*testing.T, *hookedShell)) {
	for shell, c := range map[string]struct{ flag, load string }{
		"bash": {"--norc", loadHook},
		"zsh":  {"-f", `eval "$(devtop init zsh)"`},
		"fish": {"--no-config", `devtop init fish | source`},
	} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			m := prepare(t)
			s := &hookedShell{Terminal: testrig.StartTerminal(t, m.Program(t, testrig.Need(t, shell), c.flag, "-i"), 160, 60), m: m}
			s.sees(t, c.load+"; SHOW", "1")
			test(t, s)
		})
	}
}

func TestTheHookAppliesAChangeWithinOneCommandLine(t *testing.T) {
	t.Parallel()
	inEveryShell(t, hookMachine, func(t *testing.T, s *hookedShell) {
		s.sees(t, "devtop lock 3 && SHOW", "3")
		s.sees(t, "devtop unlock && SHOW", "1")
	})
}

func TestTheHookSaysOnceThatALeaseHasEnded(t *testing.T) {
	t.Parallel()
	m := hookMachine(t)
	s := startBash(t, m, loadHook)
	s.sees(t, "devtop lock 2 && SHOW", "2")
	expect(t, m, 0, "lock 2 --for 1s")
	testrig.Eventually(t, "the lease's end", func() bool { return len(testrig.Device(t, m.Snapshot(t), "cuda:2").Locks) == 0 })
	s.sees(t, "SHOW", "1")
	s.sees(t, "SHOW", "1")
	expectEqual(t, strings.Count(s.Screen(), "your lease on cuda:2 has ended; this shell now uses cuda:1"), 1)
}
