//go:build linux && cgo

package e2e

import (
	"bytes"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"unicode"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/dev/testrig"
)

const monitorEndKey = "\x1b[F"

// monitor is devtop's monitor on a terminal.
type monitor struct {
	*testrig.Terminal
	t   *testing.T
	pid int
}

func startMonitor(t *testing.T, m *testrig.Machine, cols, rows int, args ...string) monitor {
	t.Helper()
	cmd := m.Command(t, append([]string{"--interval", "200ms"}, args...)...)
	terminal := testrig.StartTerminal(t, cmd, cols, rows)
	return monitor{terminal, t, cmd.Process.Pid}
}

// see waits for a line that has all the words.
func (m monitor) see(words ...string) {
	m.t.Helper()
	m.WaitUntil(m.t, fmt.Sprintf("a line with %q", words), func(screen string) bool {
		for line := range strings.Lines(screen) {
			if !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(line, word) }) {
				return true
			}
		}
		return false
	})
}

func (m monitor) quit() {
	m.t.Helper()
	m.Type("q")
	if code := m.Wait(m.t); code != 0 {
		m.t.Errorf("exit code %d:\n%s", code, m.Screen())
	}
	m.Restored(m.t)
}

func monitorPIDs(pids ...int) string {
	return "NVML_STANDIN_PIDS=" + strings.ReplaceAll(strings.Trim(fmt.Sprint(pids), "[]"), " ", ",")
}

func TestMonitorShowsTheFrozenReadingsOfEightGPUs(t *testing.T) {
	t.Parallel()
	for _, library := range []string{"", "/old"} {
		m := startMonitor(t, testrig.NewMachine(t, "LD_LIBRARY_PATH="+testrig.NVML(t)+library), 80, 24)
		for i := range 8 {
			load := 95 - 5*i
			m.see(fmt.Sprint("cuda:", i), fmt.Sprint(load, "%"), "/80G", fmt.Sprint(30+load/2, "°"), fmt.Sprint(70+6*load, "W"))
		}
		m.see(">", "cuda:0", " 8/80G")

		m.Resize(160, 50)
		m.WaitUntil(t, "a pane with a graph for each GPU", func(screen string) bool {
			return len(regexp.MustCompile(`╭─ (> )?cuda:\d H100`).FindAllString(screen, -1)) == 8 &&
				len(regexp.MustCompile(`fan \d+% +⣿+ │`).FindAllString(screen, -1)) == 8
		})
		m.Type("\r")
		m.see("PCIe TX", "928M/s")
		m.see("NUMA node", "0")
		m.see("PCIe switch", "cuda:1")
		m.quit()
	}
}

func TestMonitorEndReachesTheLastOf64(t *testing.T) {
	t.Parallel()
	m := startMonitor(t, testrig.NewMachine(t, "NVML_STANDIN_GPUS=64"), 80, 24)
	m.see("0/64 free")
	m.Type(monitorEndKey)
	m.see(">", "cuda:63")
	m.Type("\x1b[<64;10;5M") // the wheel
	m.see(">", "cuda:62")
	m.Type("\x1b[<0;10;4M\x1b[<0;10;4m") // a click on the first row
	m.see(">", "cuda:53")
	m.quit()
}

func TestMonitorOnAMachineWithoutGPU(t *testing.T) {
	t.Parallel()
	testrig.Sleeper(t, "a-process-to-find")
	m := startMonitor(t, testrig.NewMachine(t, "LD_LIBRARY_PATH"), 100, 30)
	m.see("> cpu")
	m.see("load", "%")
	m.Type("/process-to-find\r")
	m.see("a-process-to-find")
	m.quit()
}

func TestMonitorPicksExcludesAndLocks(t *testing.T) {
	t.Parallel()
	testrig.Race(t)
	machine := testrig.NewMachine(t, "NVML_STANDIN_IDLE=all")
	second := startMonitor(t, machine, 80, 24)
	second.see("8/8 free")

	m := startMonitor(t, machine, 80, 24)
	m.Type("jdjxjlq") // before the first frame
	if code := m.Wait(t); code != 0 {
		t.Fatalf("exit code %d:\n%s", code, m.Screen())
	}
	m.Restored(t)
	snapshot := machine.Snapshot(t)
	for _, d := range snapshot.Devices {
		if d.Default != (d.ID == "cuda:1") || d.Excluded != (d.ID == "cuda:2") || (len(d.Locks) > 0) != (d.ID == "cuda:3") {
			t.Errorf("%s: default %v, excluded %v, locks %v", d.ID, d.Default, d.Excluded, d.Locks)
		}
	}
	second.see("*cuda:1")
	second.see("cuda:2", "excluded")
	second.see("cuda:3", "you", "left")

	other := machine.As(t, 61001)
	if r := other.Run(t, "lock", "cuda:3"); r.Code != 75 || !strings.Contains(r.Stderr, snapshot.User) {
		t.Errorf("another user's lock: %+v", r)
	}
	theirs := startMonitor(t, other, 100, 24)
	theirs.Type("jjjl")
	theirs.see("✗", "cuda:3", snapshot.User, "until")
	theirs.see("cuda:3", snapshot.User, "left")
	theirs.quit()

	second.Type("jjxjlL90m\rnotebook\r")
	second.see("cuda:3", "1h29m left")
	second.see("cuda:2", "free")
	second.see(`"notebook"`)
	second.quit()
}

func TestMonitorReadOnlyChangesNothing(t *testing.T) {
	t.Parallel()
	pid := testrig.Sleeper(t, "train")
	machine := testrig.NewMachine(t, monitorPIDs(pid))
	m := startMonitor(t, machine, 80, 24, "--readonly")
	m.see("train")
	m.Type("dxlaL\tKy")
	testrig.Eventually(t, "the refusal, which does not stay long", func() bool {
		m.Type("x")
		return strings.Contains(m.Screen(), "actions are off")
	})
	m.quit()
	if d := testrig.Device(t, machine.Snapshot(t), "cuda:0"); d.Default || d.Excluded || len(d.Locks) > 0 || syscall.Kill(pid, 0) != nil {
		t.Errorf("something changed: %+v", d)
	}
}

func TestMonitorAdoptsAndSignalsAJob(t *testing.T) {
	t.Parallel()
	pid := testrig.Sleeper(t, "python", "train.py")
	machine := testrig.NewMachine(t, monitorPIDs(pid), "NVML_STANDIN_GPUS=1")
	m := startMonitor(t, machine, 100, 30)
	m.see("in use by you, no lock")
	m.Type("a")
	m.see("cuda:0", "yours")
	if locks := testrig.Device(t, machine.Snapshot(t), "cuda:0").Locks; len(locks) != 1 || locks[0].Kind != devices.ClaimHold || locks[0].PID != pid {
		t.Errorf("the locks are %+v", locks)
	}
	m.Type("\tT")
	m.see("send TERM to", fmt.Sprint(pid), "train.py")
	m.Type("y")
	// The stand-in lists it on, as a driver does with a PID from another namespace.
	m.see(fmt.Sprint(pid), "7.8G", "not visible")
	m.see("cuda:0", "in use")
	m.Type("K")
	m.see("cannot be identified")
	m.quit()
}

func TestMonitorShowsWaitersAndIntruders(t *testing.T) {
	t.Parallel()
	machine := testrig.NewMachine(t, monitorPIDs(testrig.Sleeper(t, "train")), "NVML_STANDIN_GPUS=1")
	if r := machine.As(t, 61001).Run(t, "lock", "0", "--note", "paper"); r.Code != 0 {
		t.Fatalf("%+v", r)
	}
	if err := machine.As(t, 61002).Command(t, "lock", "0", "--wait").Start(); err != nil {
		t.Fatal(err)
	}
	m := startMonitor(t, machine, 140, 30)
	m.see("cuda:0", "lock ignored")
	m.see("used by", "61001", "left", "waiting: 61002", `"paper"`)
	m.Type("u")
	m.see("61002", "wants 1 device")
	m.see("1 GPU 7.8G", "1 running")
	m.quit()
}

func TestMonitorKeepsEachFaultToItsRow(t *testing.T) {
	t.Parallel()
	machine := testrig.NewMachine(t, "NVML_STANDIN_IDLE=all", "NVML_STANDIN_FAULT=lost:1,hang:2,hot:3,noperm:4,hang:5@2,lost:6@2")
	m := startMonitor(t, machine, 100, 24)
	for id, state := range map[string]string{"cuda:1": "lost", "cuda:2": "stale", "cuda:3": "degraded", "cuda:4": "unknown", "cuda:5": "stale", "cuda:6": "lost"} {
		m.see(id, state)
	}
	m.see("2/8 free")
	m.see("cuda:0", "30°", "free")
	m.Type("jj\r")
	m.see("state", "not answering")
	m.Type("\x1b[C\x1b[C\x1b[C\x1b[C\x1b[Cl")
	m.see("leased cuda:7")
	m.quit()
}

func TestMonitorWithMissingReadings(t *testing.T) {
	t.Parallel()
	pid := testrig.Sleeper(t, "train")
	for fault, lines := range map[string][][]string{
		"procmem-na": {{"train", "cuda:0", "–"}},
		"unified":    {{"cuda:7", "shared"}},
		"noperm":     {{"cuda:0", "95%"}, {"cannot be listed on 8 devices"}},
		"mig:1":      {{"cuda:1 ", "–", "split"}, {"cuda:1/2", "–", "4.9/9.8G"}, {"cuda:2", "85%"}},
		"mismatch":   {{"nvidia", "version mismatch"}, {"> cpu"}},
	} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			m := startMonitor(t, testrig.NewMachine(t, monitorPIDs(pid), "NVML_STANDIN_FAULT="+fault), 120, 26)
			for _, words := range lines {
				m.see(words...)
			}
			m.quit()
		})
	}
}

func TestMonitorNamesADamagedStateFileAndLeavesIt(t *testing.T) {
	t.Parallel()
	machine := testrig.NewMachine(t, "NVML_STANDIN_IDLE=all")
	machine.Run(t, "default", "1")
	dir := machine.Getenv("XDG_STATE_HOME") + "/devtop/"
	entries, _ := os.ReadDir(dir)
	i := slices.IndexFunc(entries, func(e os.DirEntry) bool { return strings.HasSuffix(e.Name(), ".json") })
	if i < 0 || os.WriteFile(dir+entries[i].Name(), []byte("{oops"), 0o600) != nil {
		t.Fatalf("no state file among %v", entries)
	}
	m := startMonitor(t, machine, 240, 24)
	m.see("!", entries[i].Name())
	m.see("0/8 free")
	m.Type("x")
	m.see("✗", entries[i].Name())
	m.quit()
	if content, _ := os.ReadFile(dir + entries[i].Name()); string(content) != "{oops" {
		t.Errorf("the file is now %q", content)
	}
}

func TestMonitorKeepsACommandLineInert(t *testing.T) {
	t.Parallel()
	pid := testrig.Sleeper(t, "evil\x1b]0;owned\x07\x1b[2J\n\xff宽", strings.Repeat("x", 50_000))
	m := startMonitor(t, testrig.NewMachine(t, monitorPIDs(pid)), 100, 24)
	m.see("evil", "…", "│")
	m.see("cuda:7", "60%")
	m.Type("\t\r")
	m.see("│ " + strings.Repeat("x", 90))
	m.quit()
	if bytes.Contains(m.Raw(), []byte("\x1b]")) || bytes.Contains(m.Raw(), []byte("\a")) {
		t.Error("the command line's escape sequence reached the terminal")
	}
}

func TestMonitorInASCIIWithoutColour(t *testing.T) {
	t.Parallel()
	m := startMonitor(t, testrig.NewMachine(t, "NO_COLOR=1", monitorPIDs(testrig.Sleeper(t, "train"))), 160, 50, "--ascii")
	m.Type("d")
	m.see("* default")
	m.Type("\r")
	m.see("readings")
	m.Type("?")
	m.see("symbols")
	m.quit()
	if found := regexp.MustCompile(`\x1b\[([0-9]+;)*[349][0-9](;[0-9]+)*m`).Find(m.Raw()); found != nil {
		t.Errorf("it sent the colour %q", found)
	}
	if slices.ContainsFunc(m.Raw(), func(b byte) bool { return b > unicode.MaxASCII }) {
		t.Error("it sent a byte above 127")
	}
}

func TestMonitorFlagsWinOverSettings(t *testing.T) {
	t.Parallel()
	machine := testrig.NewMachine(t, "COLORTERM=truecolor", "NVML_STANDIN_IDLE=all")
	dir := machine.Getenv("XDG_CONFIG_HOME") + "/devtop"
	for _, err := range []error{
		os.MkdirAll(dir+"/themes", 0o755),
		os.WriteFile(dir+"/themes/mine.toml", []byte("background = '#ff00ff'"), 0o644),
		os.WriteFile(dir+"/config.toml", []byte("interval='1h'\ntheme='light'\nascii=true\nlease='90m'\ncolumns=['command','pid']\n[keys]\nlock='z'\n"), 0o644),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	m := startMonitor(t, machine, 80, 24, "--theme", "Mine", "--ascii=false")
	m.see("live 200ms")
	m.see("│ COMMAND", "PID")
	m.Type("z")
	m.see("leased cuda:0 for 1h30m")
	m.quit()
	if !bytes.Contains(m.Raw(), []byte("48;2;255;0;255")) {
		t.Error("the theme was not used")
	}
}

func TestMonitorRefusesBadFlags(t *testing.T) {
	t.Parallel()
	machine := testrig.NewMachine(t)
	for hint, args := range map[string][]string{
		`mean "dracula"`:    {"--theme", "drakula"},
		"50ms":              {"--interval", "1ms"},
		"--host":            {"--replay", "night.jsonl", "--host", "alpha"},
		"needs a file":      {"--replay", ""},
		`mean "--readonly"`: {"--read-only"},
	} {
		if r := machine.Run(t, args...); r.Code != 2 || !strings.Contains(r.Stderr, hint) || r.Stdout != "" {
			t.Errorf("%q: %+v", args, r)
		}
	}
}

func TestMonitorStopsAndContinuesAProcess(t *testing.T) {
	t.Parallel()
	pid := testrig.Sleeper(t, "python", "train.py")
	m := startMonitor(t, testrig.NewMachine(t, monitorPIDs(pid), "NVML_STANDIN_GPUS=1"), 100, 30)
	m.see(fmt.Sprint(pid), "train.py")
	m.Type("\t")
	for _, step := range []struct{ key, signal, state string }{{"S", "STOP", "T"}, {"C", "CONT", "S"}} {
		m.Type(step.key)
		m.see("send " + step.signal + " to")
		m.Type("y")
		m.WaitUntil(t, "its state is "+step.state, func(string) bool {
			stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
			return strings.Contains(string(stat), ") "+step.state+" ")
		})
		m.see("sent SIG" + step.signal)
	}
	m.quit()
}
