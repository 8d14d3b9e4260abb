package procinfo

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

const tablePID = 42

// procTree is a stand-in /proc with one process.
type procTree struct {
	*testing.T
	root  string
	table Table
}

func newProcTree(t *testing.T) *procTree {
	p := &procTree{T: t, root: t.TempDir()}
	t.Setenv("HOST_PROC", p.root)
	p.write("stat", "cpu 1 2 3\nbtime 1700000000\n")
	p.write("42/status", "Name:\tpython\nUid:\t1001\t0\t0\t0\n")
	return p
}

func (p *procTree) write(name, content string) {
	path := filepath.Join(p.root, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
		p.Fatal(err)
	}
}

func (p *procTree) set(name, command string, birth, ticks int) Process {
	p.write("42/stat", fmt.Sprintf("42 (%s) S 7 42 42 0 -1 0 0 0 0 0 %d %d 0 0 20 0 1 0 %d 999 3 0\n", name, ticks, ticks, birth))
	p.write("42/cmdline", command)
	process, found := p.look()
	if !found {
		p.Fatal("the process was not found")
	}
	return process
}

func (p *procTree) look() (process Process, found bool) {
	p.table.Refresh(func(lookup func(int) (Process, bool)) { process, found = lookup(tablePID) })
	return process, found
}

func TestStatIsReadPastAnAwkwardName(t *testing.T) {
	got := newProcTree(t).set("a) S 1 (b", "python\x00train.py\x00", 500, 0)
	if got.Parent != 7 || got.UID != 1001 || got.Command != "python train.py" || got.Birth != 500 ||
		got.Started.Unix() != 1700000005 || got.Resident != 3*uint64(os.Getpagesize()) {
		t.Errorf("got %+v", got)
	}
}

func TestCPULoadNeedsTwoLooksAtTheSameProcess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newProcTree(t)
		first := p.set("python", "old", 500, 100)
		time.Sleep(2 * time.Second)
		if second := p.set("python", "old", 500, 250); first.HasCPU || !second.HasCPU || second.CPUPercent != 150 {
			t.Errorf("got %+v, then %+v", first, second)
		}
		time.Sleep(time.Second)
		if reused := p.set("python", "new", 900, 0); reused.HasCPU || reused.Command != "new" {
			t.Errorf("a reused PID reads as %+v", reused)
		}
	})
}

func TestCommandIsReadAgainAfterExecOrAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newProcTree(t)
		p.set("sh", "sh job.sh", 500, 0)
		if got := p.set("python", "python job.py", 500, 0).Command; got != "python job.py" {
			t.Errorf("after exec: %q", got)
		}
		time.Sleep(4 * identityLifetime)
		if got := p.set("python", "worker 3", 500, 0).Command; got != "worker 3" {
			t.Errorf("after retitling: %q", got)
		}
	})
}

func TestCommandIsBoundedAndNeverEmpty(t *testing.T) {
	p := newProcTree(t)
	if got := p.set("kworker", "", 1, 0).Command; got != "[kworker]" {
		t.Errorf("got %q", got)
	}
	if got := p.set("python", strings.Repeat("x", 1<<20), 2, 0).Command; len(got) != maxCommandBytes {
		t.Errorf("got %d bytes", len(got))
	}
}

func TestTheControlGroupNamesTheContainerPodAndSlurmJob(t *testing.T) {
	t.Parallel()
	id := strings.Repeat("0a", 32)
	for cgroups, want := range map[string]Identity{
		"0::/user.slice/user-1000.slice/session-3.scope":                                             {},
		"0::/system.slice/docker-" + id + ".scope":                                                   {Container: id},
		"0::/machine.slice/libpod-conmon-" + id + ".scope":                                           {},
		"0::/kubepods-pod11111111_2222_3333_4444_555555555555.slice/cri-containerd-" + id + ".scope": {Container: id, Pod: "11111111-2222-3333-4444-555555555555"},
		"5:cpu:/\n4:memory:/slurm/uid_1000/job_48211/step_0":                                         {SlurmJob: "48211"},
		"0::/batch/job_7": {},
	} {
		if got := workload(cgroups); got != want {
			t.Errorf("%s: got %+v", cgroups, got)
		}
	}
}

func TestVanishingProcessIsNotFoundAndForgotten(t *testing.T) {
	for name, content := range map[string]string{"42/stat": "42 (python) S 7", "42/status": ""} {
		p := newProcTree(t)
		p.set("python", "python", 500, 0)
		p.table.Refresh(func(func(int) (Process, bool)) {})
		p.write(name, content)
		if got, found := p.look(); found || len(p.table.seen) > 0 {
			t.Errorf("with %s cut short: %+v, and %d remembered", name, got, len(p.table.seen))
		}
	}
}

func TestOpenFilesAndContainment(t *testing.T) {
	p := newProcTree(t)
	link := func(name, target string) {
		p.write(name, "")
		if path := filepath.Join(p.root, name); errors.Join(os.Remove(path), os.Symlink(target, path)) != nil {
			t.Fatalf("cannot link %s", name)
		}
	}
	link("42/fd/0", "/dev/null")
	link("42/fd/5", "/dev/nvidia0")
	if got := OpenFiles(tablePID, "/dev/dri/", "/dev/nvidia"); !maps.Equal(got, map[string]string{"5": "/dev/nvidia0"}) {
		t.Errorf("open files: %v", got)
	}
	for namespace, want := range map[string]bool{hostPIDNamespace: false, "pid:[4026532999]": true} {
		if link("self/ns/pid", namespace); Contained() != want {
			t.Errorf("%s: contained is not %v", namespace, want)
		}
	}
}

func TestAWatchedProcessKeepsOneFileOpenUntilItEnds(t *testing.T) {
	child := startReader(t)
	var table Table
	look := func() (found bool) {
		table.Refresh(func(lookup func(int) (Process, bool)) { _, found = lookup(child.Process.Pid) })
		return found
	}
	files := func() int { return len(OpenFiles(os.Getpid(), fmt.Sprintf("/proc/%d/", child.Process.Pid))) }
	for i, want := range []int{0, 1, 1} {
		if !look() || files() != want {
			t.Fatalf("look %d leaves %d files open", i, files())
		}
	}
	if table.Close(); files() != 0 || !look() || !look() {
		t.Fatal("Close left its file open, or the table unusable")
	}
	_, _ = child.Process.Kill(), child.Wait()
	if look() || files() != 0 {
		t.Errorf("the process has ended, but is found or has %d files open", files())
	}
}

func TestASleepingProcessIsDescribedAgainAsSoonAsItRuns(t *testing.T) {
	child := exec.CommandContext(t.Context(), "sh", "-c", "echo; read _; exec cat")
	input, _ := child.StdinPipe()
	output, _ := child.StdoutPipe()
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	var table Table
	defer table.Close()
	for _, want := range []string{"sh", "cat"} {
		if _, err := output.Read(make([]byte, 1)); err != nil {
			t.Fatal(err)
		}
		for range 3 {
			table.Refresh(func(lookup func(int) (Process, bool)) {
				if p, _ := lookup(child.Process.Pid); p.Program() != want {
					t.Errorf("it is %q, want %q", p.Program(), want)
				}
			})
		}
		fmt.Fprint(input, "\nx")
	}
	if table.seen[child.Process.Pid].runTime == 0 {
		t.Error("its CPU clock was not read")
	}
}

func TestAYoungReadingIsRepeatedOnceItHasACPUFigure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newProcTree(t)
		p.set("python", "python", 500, 0)
		var seen []float64
		for _, ticks := range []int{5, 10, 20, 45} { // each counts twice, as user and as system time
			time.Sleep(time.Second)
			p.write("42/stat", fmt.Sprintf("42 (python) S 7 42 42 0 -1 0 0 0 0 0 %d %[1]d 0 0 20 0 1 0 500 999 3 0\n", ticks))
			p.table.RefreshOlder(2500*time.Millisecond, func(lookup func(int) (Process, bool)) {
				found, _ := lookup(tablePID)
				seen = append(seen, math.Round(found.CPUPercent))
			})
		}
		if got := fmt.Sprint(seen); got != "[10 10 10 27]" {
			t.Errorf("CPU%% went %s", got)
		}
	})
}
