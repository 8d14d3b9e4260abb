package testrig

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

func TestMain(m *testing.M) { Main(m) }

// witness records complaints instead of failing.
type witness struct {
	testing.TB
	complaints []string
}

func (w *witness) Errorf(format string, args ...any) {
	w.complaints = append(w.complaints, fmt.Sprintf(format, args...))
}

func TestRestoredNoticesEachKindOfMess(t *testing.T) {
	t.Parallel()
	for script, messy := range map[string]bool{
		`printf '\033[?1049h\033[?25l\033[?1002h\033[?1002l\033[?25h\033[?1049l'`: false,
		`printf '\033[?1049h'`: true, `printf '\033[?25l'`: true, `printf '\033[?1002h'`: true, `stty -echo`: true,
	} {
		terminal := StartTerminal(t, exec.Command("sh", "-c", script), 80, 24)
		terminal.Wait(t)
		w := &witness{TB: t}
		if terminal.Restored(w); (len(w.complaints) > 0) != messy {
			t.Errorf("%s: complaints %q", script, w.complaints)
		}
	}
}

func TestTerminalCarriesKeysSizeAndHangup(t *testing.T) {
	t.Parallel()
	terminal := StartTerminal(t, exec.Command("sh", "-c", `trap 'exit 7' HUP; while :; do read -r _ && stty size; done`), 80, 24)
	terminal.Type("\n")
	terminal.WaitFor(t, "24 80")
	terminal.Resize(100, 30)
	terminal.Type("\n")
	terminal.WaitFor(t, "30 100")
	terminal.Hangup()
	if code := terminal.Wait(t); code != 7 {
		t.Errorf("exit code %d after a hang-up, want 7", code)
	}
}

func TestSleeperShowsItsArgumentsAndIsReaped(t *testing.T) {
	t.Parallel()
	ps := Need(t, "ps")
	pid := Sleeper(t, "python", "train.py")
	if out, _ := exec.Command(ps, "-o", "args=", "-p", strconv.Itoa(pid)).Output(); strings.TrimSpace(string(out)) != "python train.py" {
		t.Errorf("ps shows %q", out)
	}
	must(t, syscall.Kill(pid, syscall.SIGTERM))
	Eventually(t, "the sleeper to go", func() bool { return syscall.Kill(pid, 0) != nil })
}

func TestChildHasOnlyTheMachinesEnvironment(t *testing.T) {
	if os.Getenv(childVariable) == "" {
		t.Setenv("CUDA_VISIBLE_DEVICES", "3")
	}
	if !InChild(t, "NVML_STANDIN_GPUS=2") {
		return
	}
	if mask, set := os.LookupEnv("CUDA_VISIBLE_DEVICES"); set || os.Getenv("NVML_STANDIN_GPUS") != "2" {
		t.Errorf("mask %q, environment %q", mask, os.Environ())
	}
}
