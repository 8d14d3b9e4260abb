//go:build linux && cgo

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/devtop/devtop/internal/dev/testrig"
)

const userA, userB = 61001, 61002

// expect runs devtop, checks its exit code and that its output has the words, and returns standard output.
func expect(t *testing.T, m *testrig.Machine, code int, command string, words ...string) string {
	t.Helper()
	result := m.Run(t, strings.Fields(command)...)
	if result.Code != code {
		t.Fatalf("devtop %s: want exit code %d, got %+v", command, code, result)
	}
	for _, word := range words {
		if !strings.Contains(result.Stdout+result.Stderr, word) {
			t.Errorf("devtop %s: %q is not in %+v", command, word, result)
		}
	}
	return result.Stdout
}

func expectEqual[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func expectNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestCommandsSendATerminalOnlyTextAndColours(t *testing.T) {
	t.Parallel()
	m := testrig.NewMachine(t)
	expect(t, m, 0, "lock 0")
	colour := regexp.MustCompile(`\x1b\[[0-9;]*m`)
	onTerminal := func(m *testrig.Machine, command string) []byte {
		terminal := testrig.StartTerminal(t, m.Command(t, strings.Fields(command)...), 120, 50)
		expectEqual(t, terminal.Wait(t), 0)
		return terminal.Raw()
	}
	for command, styled := range map[string]bool{"list": true, "queue": true, "doctor": true, "query 0": false, "--help": false} {
		raw := onTerminal(m, command)
		if len(raw) == 0 || colour.Match(raw) != styled || bytes.ContainsRune(colour.ReplaceAll(raw, nil), '\x1b') {
			t.Errorf("devtop %s sent %q", command, raw)
		}
	}
	for _, variable := range []string{"NO_COLOR=1", "TERM=dumb"} {
		if raw := onTerminal(m.With(variable), "list"); bytes.ContainsRune(raw, '\x1b') {
			t.Errorf("with %s, devtop list sent %q", variable, raw)
		}
	}
}

func TestPipedMonitorPrintsOnePlainTable(t *testing.T) {
	t.Parallel()
	m := testrig.NewMachine(t)
	terminal := testrig.StartTerminal(t, m.Program(t, "sh", "-c", `"$0" | cat`, testrig.Binary(t)), 120, 50)
	expectEqual(t, terminal.Wait(t), 0)
	raw := string(terminal.Raw())
	expectEqual(t, [3]int{strings.Count(raw, "DEVICE"), strings.Count(raw, "\n"), strings.Count(raw, "\x1b")}, [3]int{1, 10, 0})
}

func TestMistakesExitTwoWithAHint(t *testing.T) {
	t.Parallel()
	m := testrig.NewMachine(t)
	for command, hint := range map[string]string{
		"lock cdua:1": "did you mean cuda:1?", "default cuda:8": "this machine has cpu,cuda:0", "exclude 3-1": "rising range",
		"query banana": "try cuda:1", "run --share 20 -- true": "try 20G", "run --min-free lots -- true": "20G", "lock --for 4": "4h",
		"lock --for 8d": "7d at most", "lock -n 0": "1 or more", "lock -n two": "whole number", "lock cpu": "cannot be locked",
		"lsit": `did you mean "list"`, "list --jsno": `did you mean "--json"`, "run": "no command given: try `devtop run -- python train.py`", "default 1,2": "only one default",
		"run --threads 5000 -- true": "1 to 4096", "init tcsh": "bash, zsh or fish", "unlock --force": "--all",
		"status": `did you mean "list"`, "run --gpus 2 -- true": `did you mean "--count"`,
		"list --wait": "it is a flag of ", "list --dome": "--dome; see",
	} {
		expectEqual(t, expect(t, m, 2, command, hint), "")
	}
}

func TestSelectionCommands(t *testing.T) {
	t.Parallel()
	m := testrig.NewMachine(t, "NVML_STANDIN_IDLE=all")
	expectEqual(t, expect(t, m, 0, "default", "no default"), "")
	expect(t, m, 0, "default GPU-A300")
	expectEqual(t, expect(t, m, 0, "default"), "cuda:3\n")
	expect(t, m, 0, "exclude 0, 2-3 --note noisy", "cuda:3 is excluded, and no longer your default")
	expect(t, m, 0, "default", "no default")
	expect(t, m, 75, "default 2", "excluded: noisy")
	expect(t, m, 75, "run -d 2 -- true", "excluded: noisy")
	expectEqual(t, strings.Count(expect(t, m, 0, "list --free"), "free\n"), 5)
	expect(t, m, 0, "include 16:00.0 5", "cuda:2 is included again", "cuda:5 was not excluded")
	expect(t, m, 0, "default 2")
	expect(t, m, 0, "default --clear")
	expect(t, m, 0, "default", "no default")
}

func TestAShellWithoutTheHookIsToldHowToUseAChoice(t *testing.T) {
	t.Parallel()
	m := testrig.NewMachine(t, "DEVTOP="+testrig.Binary(t))
	terminal := testrig.StartTerminal(t, m.Program(t, "bash", "-c", `$DEVTOP default 1; $DEVTOP lock 1; eval "$($DEVTOP env)"; $DEVTOP default 2`), 120, 24)
	expectEqual(t, terminal.Wait(t), 0)
	expectEqual(t, strings.Count(terminal.Screen(), `eval "$(devtop env)"`), 2)
	expect(t, m, 0, "unlock", "ended your lease on cuda:1")
	expect(t, m, 0, "list --free", "no device is free")
	expect(t, m, 127, "run SEED=1 true", "put variables before devtop")
}

func TestAnExclusionForEveryone(t *testing.T) {
	t.Parallel()
	root := testrig.NewMachine(t, "NVML_STANDIN_IDLE=5")
	user := root.As(t, userA)
	expect(t, user, 1, "exclude --system 5", "needs root")
	expect(t, root, 0, "exclude --system 5 --note ECC")
	expect(t, user, 0, "list", "excluded for everyone: ECC")
	expect(t, user, 0, "include 5", "still excluded for everyone")
	expect(t, user, 75, "run -- true", "cuda:5: excluded for everyone: ECC")
	expect(t, root, 0, "include --system 5")
	expect(t, user, 0, "run -- true")
}

func TestADamagedStateFileIsNamedAndLeftAlone(t *testing.T) {
	t.Parallel()
	m := testrig.NewMachine(t, "NVML_STANDIN_IDLE=all")
	expect(t, m, 0, "default 1")
	files, _ := filepath.Glob(m.Getenv("XDG_STATE_HOME") + "/devtop/*.json")
	if len(files) != 1 {
		t.Fatal(files)
	}
	for _, content := range []string{`{"version": 1, "excl`, `{"version": 99}`} {
		expectNoError(t, os.WriteFile(files[0], []byte(content), 0o600))
		for _, command := range []string{"list", "default", "default 2", "default --clear", "exclude 3", "include 3", "lock", "run -- true", "env"} {
			expect(t, m, 1, command, files[0])
		}
		after, _ := os.ReadFile(files[0])
		expectEqual(t, string(after), content)
	}
}

func TestTwentyConcurrentExclusionsAllStay(t *testing.T) {
	t.Parallel()
	m := testrig.NewMachine(t, "NVML_STANDIN_GPUS=20")
	testrig.Binary(t)
	var group sync.WaitGroup
	for i := range 20 {
		cmd := m.Command(t, "exclude", fmt.Sprint(i))
		group.Go(func() {
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, out)
			}
		})
	}
	group.Wait()
	expectEqual(t, strings.Count(expect(t, m, 0, "list"), "excluded\n"), 20)
}

func TestSnapshotJSONHasTheDocumentedFields(t *testing.T) {
	t.Parallel()
	m := testrig.NewMachine(t, fmt.Sprint("NVML_STANDIN_PIDS=", testrig.Sleeper(t, "python", "train.py")))
	expect(t, m, 0, "lock 0")
	var snapshot map[string]any
	expectNoError(t, json.Unmarshal([]byte(expect(t, m, 0, "list --json")), &snapshot))
	has := func(object any, fields string) map[string]any {
		for _, field := range strings.Fields(fields) {
			if _, found := object.(map[string]any)[field]; !found {
				t.Fatalf("no %s in %v", field, object)
			}
		}
		return object.(map[string]any)
	}
	all := has(snapshot, "version host time devices")["devices"].([]any)
	first := has(all[1], "id key name health free default excluded utilization_percent memory_used_bytes memory_total_bytes temperature_celsius power_watts locks processes")
	has(first["locks"].([]any)[0], "kind user note since expires")
	expectEqual(t, has(first["processes"].([]any)[0], "pid user command memory_bytes")["command"], "python train.py")
	expectEqual(t, fmt.Sprint(has(all[2], "")["processes"], has(all[0], "power_watts")["power_watts"]), "[] <nil>")
}

func TestQueryAndStats(t *testing.T) {
	t.Parallel()
	m := testrig.NewMachine(t, "CUDA_VISIBLE_DEVICES=0")
	if brief := expect(t, m, 0, "query 1", "81559 MiB", "16896", "9.0", "0000:13:00.0"); strings.Contains(brief, "warp") {
		t.Error(brief)
	}
	expect(t, m, 0, "query 1 --verbose --json", `"warp_size":32`, `"multiprocessors":132`)
	expect(t, m, 0, "stats 1 --json", `"power_watts":610`)
	expect(t, m, 0, "stats", "cuda:7/utilization_percent 60\n", "cpu_vm_percent ")
}

func TestDemoIsMarkedEverywhereAndKeptApart(t *testing.T) {
	t.Parallel()
	m := testrig.NewMachine(t)
	for _, command := range []string{
		"list", "list --json", "query 1", "query 1 --json", "stats", "stats --json", "default 1", "exclude 2", "lock 1", "lock 1 --json",
		"queue", "queue --json", "env", "run -- true", "record --count 1",
	} {
		expect(t, m, 0, "--demo "+command, "SIMULATED")
	}
	for _, d := range m.Snapshot(t).Devices {
		expectEqual(t, d.Default || d.Excluded || len(d.Locks) > 0, false)
	}
}

func TestANoteStaysText(t *testing.T) {
	t.Parallel()
	m := testrig.NewMachine(t)
	expectEqual(t, m.Run(t, "lock", "0", "--note", "a\x1b[2J\nb\xff").Code, 0)
	for command, lines := range map[string]int{"list": 10, "queue": 2} {
		out := expect(t, m, 0, command)
		expectEqual(t, [2]int{strings.Count(out, "\n"), strings.Count(out, "\x1b")}, [2]int{lines, 0})
	}
}
