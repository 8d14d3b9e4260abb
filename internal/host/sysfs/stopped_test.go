package sysfs

import (
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"testing"
)

// Being stopped stands for getting no core, as on an overloaded machine or under a CPU quota.
func TestAFileIsNotMissingBecauseThisProcessDidNotRun(t *testing.T) {
	if testing.Short() {
		t.Skip("too slow for -short")
	}
	d := tree(t, map[string]string{"vendor": "0x1002"})
	const script = `for _ in 1 2 3 4 5 6 7 8 9 10 11 12; do sleep 0.02; kill -STOP $PPID; sleep 0.2; kill -CONT $PPID; done`
	if os.Getenv("DEVTOP_TEST_STOPPED") == "" { // a shell would take this process for suspended
		child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env, child.SysProcAttr = append(os.Environ(), "DEVTOP_TEST_STOPPED=1"), &syscall.SysProcAttr{Setsid: true}
		if out, err := child.CombinedOutput(); err != nil {
			t.Errorf("%v:\n%s", err, out)
		}
		return
	}
	var done atomic.Bool
	go func() {
		if err := exec.Command("sh", "-c", script).Run(); err != nil {
			t.Error(err)
		}
		done.Store(true)
	}()
	lapses := 0
	for read := true; !done.Load(); {
		before := read
		if read = d.Text("vendor") != ""; before && !read {
			lapses++
		}
	}
	if lapses > 2 { // on a busy machine, the reading thread alone may stall
		t.Errorf("the file went missing %d times in 12 stops", lapses)
	}
}
