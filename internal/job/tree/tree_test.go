package tree

import (
	"bufio"
	"crypto/rand"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/devtop/devtop/internal/dev/testrig"
	"github.com/devtop/devtop/internal/host/procinfo"
)

// start runs a script that prints count PIDs, one a line.
func start(t *testing.T, script string, count int) (Tree, *exec.Cmd, []Process) {
	cmd := exec.Command("sh", "-c", script)
	mark := "TREE_TEST=" + rand.Text()
	cmd.Env = append(os.Environ(), mark)
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	root, err := Find(cmd.Process.Pid)
	all := []Process{root}
	t.Cleanup(func() {
		for _, p := range all {
			_ = p.Signal(syscall.SIGKILL)
		}
		_ = out.Close() // only now: the garbage collector would do it sooner, and break the script's pipe
	})
	for lines := bufio.NewScanner(out); err == nil && len(all) <= count && lines.Scan(); {
		pid, _ := strconv.Atoi(lines.Text())
		var p Process
		p, err = Find(pid)
		all = append(all, p)
	}
	if err != nil || len(all) != count+1 {
		t.Fatal(all, err)
	}
	return Tree{root, mark}, cmd, all
}

func TestEndLeavesNoChildDaemonOrDeafProcess(t *testing.T) {
	_, _, bystanders := start(t, `echo $$; exec sleep 600`, 1)
	job, cmd, all := start(t, `(sh -c 'echo $$; exec sleep 600' &)
		env -i sh -c 'trap "" TERM; echo $$; exec sleep 600' &
		wait`, 2)
	if err := job.End(200 * time.Millisecond); err != nil {
		t.Fatal(err)
	}
	for _, p := range all {
		if p.Running() {
			t.Errorf("process %d is left", p.PID)
		}
	}
	if _ = cmd.Wait(); cmd.ProcessState.Sys().(syscall.WaitStatus).Signal() != syscall.SIGTERM {
		t.Errorf("the root ended with %v, not by TERM", cmd.ProcessState)
	}
	if !bystanders[0].Running() {
		t.Error("another job was ended")
	}
}

func TestAPIDThatMeansAnotherProcessIsLeftAlone(t *testing.T) {
	job, _, _ := start(t, `echo $$; exec sleep 600`, 1)
	reused, contained, rebooted := job.Root, job.Root, job.Root
	reused.Birth--
	contained.Namespace, rebooted.Boot = "pid:[1]", "earlier"
	for root, want := range map[Process]error{reused: nil, contained: errElsewhere, rebooted: errElsewhere} {
		if err := (Tree{Root: root}).End(0); !errors.Is(err, want) || !job.Root.Running() {
			t.Errorf("%+v: got %v, and the process is running: %v", root, err, job.Root.Running())
		}
	}
}

// saver saves when it gets TERM, but only if its worker is still there, as a trainer's loader must be.
const saver = `import os, signal, sys, time
worker = os.fork()
if worker == 0:
    time.sleep(600)
def save(*_):
    time.sleep(0.2)
    if os.waitpid(worker, os.WNOHANG) == (0, 0):
        print("saved", file=sys.stderr)
        open(sys.argv[1] + "/saved", "w").close()
    os._exit(0)
signal.signal(signal.SIGTERM, save)
print(os.getpid(), flush=True)
for _ in range(6000):  # Python handles a signal that comes just before a sleep only after it
    time.sleep(0.1)
`

func TestTheMainProgramSavesBeforeAnythingElseEnds(t *testing.T) {
	python := testrig.Need(t, "python3")
	for name, script := range map[string]string{
		"by itself":         `exec $main`,
		"under a script":    `$main && touch $dir/next`,
		"before a pipe":     `$main 2>&1 | cat; touch $dir/next`,
		"with a clean-up":   `exec bash -c "trap 'rm $dir/main.py' EXIT; $main; touch $dir/next"`,
		"in the background": `$main & wait; touch $dir/next`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			if err := os.WriteFile(dir+"/main.py", []byte(saver), 0o600); err != nil {
				t.Fatal(err)
			}
			job, _, _ := start(t, "dir="+dir+"; main=\""+python+" $dir/main.py $dir\"; "+script, 1)
			err := job.End(time.Minute)
			_, notSaved := os.Stat(dir + "/saved")
			_, noNext := os.Stat(dir + "/next")
			if left := job.Members(); err != nil || notSaved != nil || noNext == nil || len(left) > 0 {
				t.Errorf("%v; saved: %v; went on to the next command: %v; left: %v", err, notSaved == nil, noNext == nil, left)
			}
		})
	}
}

// sed holds its output back until its input ends, as tee does for a moment.
func TestAJobsLastWordsGetThroughItsPipe(t *testing.T) {
	python := testrig.Need(t, "python3")
	for name, c := range map[string]struct{ script, want string }{
		"of a program that saves": {`{ $main 2>&1 >&3 | sed s/s/S/ | sed s/d/D/ >$dir/log; } 3>&1`, "SaveD\n"},
		"of one that does not":    {`{ sh -c 'echo words; echo $$ >&3; exec sleep 600' | sed s/w/W/ >$dir/log; } 3>&1`, "Words\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			if err := os.WriteFile(dir+"/main.py", []byte(saver), 0o600); err != nil {
				t.Fatal(err)
			}
			job, _, _ := start(t, "dir="+dir+"; main=\""+python+" $dir/main.py $dir\"; "+c.script, 1)
			testrig.Eventually(t, "every stage to start", func() bool {
				return !slices.ContainsFunc(job.Members()[1:], func(p Process) bool { return IsShell(procinfo.Executable(p.PID)) })
			})
			err := job.End(time.Minute)
			if log, _ := os.ReadFile(dir + "/log"); err != nil || string(log) != c.want {
				t.Errorf("%v; the log has %q", err, log)
			}
		})
	}
}

func TestAProgramThatDoesNotEndWithItsInputStillGetsTERM(t *testing.T) {
	t.Parallel()
	job, _, all := start(t, `true | sh -c 'echo $$; exec sleep 600'`, 1)
	testrig.Eventually(t, "sleep", func() bool { return procinfo.Executable(all[1].PID) == "sleep" })
	if err := job.End(time.Hour); err != nil || all[1].Running() {
		t.Errorf("%v; it is running: %v", err, all[1].Running())
	}
}
