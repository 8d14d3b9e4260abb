package procgroup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

const birth = 500

type fakeProc struct {
	t   *testing.T
	dir string
}

func newFakeProc(t *testing.T) fakeProc {
	p := fakeProc{t, t.TempDir()}
	t.Setenv("HOST_PROC", p.dir)
	t.Setenv("HOST_SYS", p.dir+"/sys")
	return p
}

func (p fakeProc) write(path, content string) {
	path = filepath.Join(p.dir, path)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
		p.t.Fatal(err)
	}
}

func (p fakeProc) process(pid, parent int, name, state string, bytesRead int) {
	p.write(fmt.Sprint(pid, "/stat"), fmt.Sprintf("%d (%s) %s %d 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 1 0 %d 0 100 0", pid, name, state, parent, birth))
	p.write(fmt.Sprint(pid, "/status"), "Name:\tx\nUid:\t1000\t1000\nCpus_allowed_list:\t0-7\n")
	p.write(fmt.Sprint(pid, "/statm"), "900 100 60 1 0 40 0")
	p.write(fmt.Sprint(pid, "/io"), fmt.Sprintf("rchar: 1\nread_bytes: %d\n", bytesRead))
	p.write(fmt.Sprint(pid, "/cgroup"), "0::/job\n")
}

func shape(tree Tree) (pairs []string) {
	for _, p := range tree.Processes {
		pairs = append(pairs, fmt.Sprint(p.PID, " of ", p.Rank))
	}
	slices.Sort(pairs)
	return pairs
}

func TestAJobIsItsLauncherRanksAndWorkers(t *testing.T) {
	p := newFakeProc(t)
	p.write("sys/fs/cgroup/job/cpu.max", "250000 100000")
	p.process(2, 1, "bash", "S", 0)
	p.process(10, 2, "torchrun", "S", 0)
	p.process(11, 10, "python", "S", 0)
	p.process(12, 10, "python", "S", 0)
	p.process(13, 11, "loader (0)", "D", 0)
	p.process(14, 13, "ffmpeg", "R", 0)
	p.process(20, 2, "python", "S", 0)
	var w Watcher
	w.Scan()
	// PID 20 is another process now than the one that the driver named.
	trees := w.Read([]Member{{PID: 11, Parent: 10, Birth: birth}, {PID: 12, Parent: 10, Birth: birth}, {PID: 20, Parent: 2, Birth: birth + 1}}, nil, time.Now())
	if want := []string{"10 of 0", "11 of 11", "12 of 12", "13 of 11", "14 of 11"}; len(trees) != 2 || !slices.Equal(shape(trees[0]), want) || shape(trees[1]) != nil {
		t.Fatalf("%+v", trees)
	}
	for _, p := range trees[0].Processes {
		if p.Blocked != (p.PID == 13) || p.Active != (p.PID >= 13) || p.Private != uint64(40*os.Getpagesize()) || p.HasReadRate {
			t.Errorf("%+v", p)
		}
	}
	if trees[0].Cores != 2.5 {
		t.Errorf("%v cores", trees[0].Cores)
	}
}

func TestAWorkersReadsDoNotCountAgainWhenItEnds(t *testing.T) {
	p := newFakeProc(t)
	p.process(11, 1, "python", "R", 0)
	p.process(13, 11, "loader", "R", 5000)
	var w Watcher
	w.Scan()
	members, now := []Member{{PID: 11, Parent: 1, Birth: birth}}, time.Now()
	w.Read(members, nil, now)

	p.process(11, 1, "python", "R", 5200)
	if err := os.RemoveAll(p.dir + "/13"); err != nil {
		t.Fatal(err)
	}
	if left := w.Read(members, nil, now.Add(2*time.Second))[0].Processes; len(left) != 1 || left[0].ReadRate != 100 {
		t.Errorf("%+v", left)
	}
}
