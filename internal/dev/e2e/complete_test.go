//go:build linux && cgo

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/devtop/devtop/internal/dev/testrig"
)

func offered(t *testing.T, m *testrig.Machine, line string) []string {
	t.Helper()
	var names []string
	for entry := range strings.Lines(m.Run(t, strings.Split("__complete "+line, " ")...).Stdout) {
		if name, _, _ := strings.Cut(strings.TrimSpace(entry), "\t"); !strings.HasPrefix(name, ":") {
			names = append(names, name)
		}
	}
	return names
}

func TestCompletionOffersWhatTheCommandCanTake(t *testing.T) {
	t.Parallel()
	m := testrig.NewMachine(t, "NVML_STANDIN_GPUS=3", "NVML_STANDIN_IDLE=all")
	saveSettings(t, m, "config.toml", `hosts = ["alpha", "beta"]`)
	m.Run(t, "exclude", "1")
	m.Run(t, "lock", "2")
	for line, want := range map[string]string{
		"default ":                 "cpu cuda:0 cuda:1 cuda:2",
		"default cuda:0 ":          "",
		"lock cuda:1 ":             "cuda:0 cuda:2",
		"run -d cuda:0,cu":         "cuda:0,cuda:1 cuda:0,cuda:2",
		"include ":                 "cuda:1",
		"unlock ":                  "cuda:2",
		"--demo lock cuda:7":       "cuda:7",
		"list --host ":             "alpha beta all",
		"list --host alpha,":       "alpha,beta",
		"env --shell ":             "bash zsh fish",
		"kernel install -d cuda:2": "cuda:2",
		"help doc":                 "doctor",
	} {
		if got := strings.Join(offered(t, m, line), " "); got != want {
			t.Errorf("%q offers %q, want %q", line, got, want)
		}
	}
}

func TestFlagsThatTakeAFileCompleteFiles(t *testing.T) {
	t.Parallel()
	m := testrig.NewMachine(t)
	for _, line := range []string{"--debug ", "run --debug ", "kernel install --python "} {
		// The directive 0 leaves the completing to the shell, which offers files.
		if got := m.Run(t, strings.Split("__complete "+line, " ")...).Stdout; got != ":0\n" {
			t.Errorf("%q completes with %q, want files", line, got)
		}
	}
}

func TestTabCompletesDevicesAndThemesInRealShells(t *testing.T) {
	t.Parallel()
	const bashCompletion = "/usr/share/bash-completion/bash_completion"
	for shell, c := range map[string]struct {
		flags []string
		load  string
	}{
		"bash": {[]string{"--norc", "-i"}, "source " + bashCompletion + "; source <(devtop completion bash)"},
		"zsh":  {[]string{"-f", "-i"}, "autoload compinit; compinit -u; source <(devtop completion zsh)"},
		"fish": {[]string{"--no-config", "-i"}, "set fish_autosuggestion_enabled 0; devtop completion fish | source"},
	} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			if _, err := os.Stat(bashCompletion); err != nil && shell == "bash" {
				testrig.Missing(t, "bash-completion is not installed")
			}
			m := testrig.NewMachine(t, "NVML_STANDIN_FAULT=mig:1")
			if err := os.Symlink(testrig.Binary(t), filepath.Join(m.Dir, "devtop")); err != nil {
				t.Fatal(err)
			}
			m = m.With("PATH=" + m.Dir + ":" + m.Getenv("PATH"))
			saveSettings(t, m, "themes/my-own.toml", "")
			m.Run(t, "exclude", "cuda:1/2")
			terminal := testrig.StartTerminal(t, m.Program(t, testrig.Need(t, shell), c.flags...), 120, 40)
			terminal.Type(c.load + "; echo load''ed\r")
			terminal.WaitFor(t, "loaded")
			for typed, want := range map[string]string{
				"devtop incl\t\t":             "devtop include cuda:1/2",
				"devtop run -d cuda:1/0,cp\t": "devtop run -d cuda:1/0,cpu",
				"devtop lock cuda:1/2\t.":     "devtop lock cuda:1/2 .",
				"devtop --theme my\t":         "devtop --theme my-own",
			} {
				terminal.Type("\x15" + typed)
				terminal.WaitUntil(t, want, func(screen string) bool { return strings.Contains(strings.ReplaceAll(screen, `\,`, ","), want) })
			}
		})
	}
}

func TestEveryCommandHasExamplesInItsHelpAndInTheManual(t *testing.T) {
	t.Parallel()
	m := testrig.NewMachine(t)
	commands, manual := offered(t, m, ""), m.Run(t, "man").Stdout
	if len(commands) < 18 {
		t.Fatalf("only these commands: %q", commands)
	}
	for _, name := range commands {
		if help := m.Run(t, name, "--help"); !regexp.MustCompile(`Examples:\n(  .*\n)*?  .*devtop ` + name).MatchString(help.Stdout) {
			t.Errorf("%s has no example: %+v", name, help)
		}
		if name != "help" && !strings.Contains(manual, "\n.SS devtop "+name) {
			t.Errorf("the manual lacks %s", name)
		}
	}
	if got := m.Run(t, "help", "lokc"); got.Code != 2 || !strings.Contains(got.Stderr, `did you mean "lock"`) {
		t.Errorf("%+v", got)
	}

	format := m.Program(t, testrig.Need(t, "man"), "--warnings", "-l", "-")
	format.Stdin = strings.NewReader(manual)
	if got := testrig.Finish(t, format); got.Stderr != "" || !strings.Contains(got.Stdout, `echo 'eval "$(devtop init bash)"' >> ~/.bashrc`) {
		t.Errorf("%+v", got)
	}
}
