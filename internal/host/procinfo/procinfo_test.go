package procinfo

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// startReader starts a process that runs until its input closes.
func startReader(t *testing.T) *exec.Cmd {
	t.Helper()
	cmd := exec.Command("cat", "-u", "-")
	input, _ := cmd.StdinPipe()
	output, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = input.Close(), cmd.Wait() })
	// An echo shows that the program is loaded.
	_, _ = input.Write([]byte("x"))
	if _, err := output.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	return cmd
}

func TestFindDescribesARealProcess(t *testing.T) {
	pid := startReader(t).Process.Pid
	p, found := Find(pid)
	if !found || p.UID != os.Getuid() || p.Parent != os.Getpid() || p.Command != "cat -u -" || p.HasCPU || time.Since(p.Started).Abs() > time.Hour {
		t.Errorf("got %+v, %v", p, found)
	}
	if pids, err := PIDs(); err != nil || !slices.Contains(pids, pid) {
		t.Errorf("%d is not among %v, %v", pid, pids, err)
	}
}

// A launcher starts its ranks while why is already watching it.
func TestRelativesIncludeThoseThatStartLater(t *testing.T) {
	t.Parallel()
	related := Relatives(os.Getpid())
	child, sibling := startReader(t).Process.Pid, startReader(t).Process.Pid
	if !related(child) || !related(os.Getppid()) || Relatives(child)(sibling) {
		t.Errorf("child %v, parent %v, siblings %v", related(child), related(os.Getppid()), Relatives(child)(sibling))
	}
}

func TestSignalReachesOnlyTheProcessThatWasShown(t *testing.T) {
	cmd := startReader(t)
	pid := cmd.Process.Pid
	p, _ := Find(pid)
	if err := Signal(pid, p.Birth+1, syscall.SIGKILL); err == nil || !strings.Contains(err.Error(), "has ended") {
		t.Errorf("with another birth: %v", err)
	}
	if err := Signal(0, 0, 0); err == nil || !strings.Contains(err.Error(), "not a process") {
		t.Errorf("PID 0: %v", err)
	}
	if err := Signal(pid, p.Birth, syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	_ = cmd.Wait()
	if got := cmd.ProcessState.Sys().(syscall.WaitStatus).Signal(); got != syscall.SIGTERM {
		t.Errorf("it ended by %v", got)
	}
	if _, found := Find(pid); found {
		t.Error("it is still found")
	}
}
