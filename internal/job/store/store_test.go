package store

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/joblog"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir string) (*Writer, *Index) {
	s := Store{Dir: dir, Lock: func() (func(), error) { return func() {}, nil }}
	w, err := s.Write()
	check(t, err)
	index := s.Index()
	t.Cleanup(index.Close)
	check(t, index.Refresh())
	return w, index
}

func submit(t *testing.T, w *Writer, commands ...Command) int {
	first, err := w.Reserve(len(commands), 0)
	check(t, err)
	var lines Lines
	lines.Submit(first, Submission{}, commands)
	check(t, w.Append(lines))
	return first
}

func TestAStoreOfVersion1OpensWhole(t *testing.T) {
	_, index := open(t, "testdata/v1")
	var jobs []job.Job
	for _, e := range index.Entries {
		jobs = append(jobs, e.Job())
		s, err := e.Batch.Submission()
		check(t, err)
		if env, err := index.store.Env(s.Env); err != nil || !slices.Contains(env, "PYTHONUNBUFFERED=1") {
			t.Errorf("job %d has the environment %q: %v", e.ID, env, err)
		}
	}
	stored, err := os.ReadFile("testdata/v1.json")
	check(t, err)
	var listing job.Listing
	check(t, json.Unmarshal(stored, &listing))
	for i := range listing.Jobs { // which that release did not have
		listing.Jobs[i].Params, listing.Jobs[i].Metrics = map[string]string{}, joblog.Metrics{}
	}
	got, _ := json.Marshal(jobs)
	if want, _ := json.Marshal(listing.Jobs); string(got) != string(want) || index.Damaged > 0 {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestAStoredSweepKeepsItsPausesChangesAndResults(t *testing.T) {
	_, index := open(t, "testdata/steered")
	got := ""
	for _, e := range index.Entries {
		j := e.Job()
		s := e.Submission()
		got += fmt.Sprintln(j.Name, j.State, j.Params, j.Metrics, j.TimeLimitSeconds, s.MaxParallel, j.Code.ID == "5305f174688a", s.Patterns[0].Script, s.File.Setup[0].Script)
	}
	const typed = " echo epoch 1/1 loss 0.{i} && false export SIZE={size}\n"
	want := "s1 failed map[i:1 size:64] map[loss:0.1] 0 1 false" + typed + "s2 failed map[i:2 size:64] map[loss:0.2] 7200 3 false" + typed +
		"s3 paused map[i:3 size:64] map[] 7200 3 true" + typed + "s4 cancelled map[i:4 size:64] map[] 0 1 false" + typed
	if got != want || index.Damaged > 0 {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestANewerStoreIsLeftAlone(t *testing.T) {
	w, index := open(t, t.TempDir())
	var lines Lines
	lines.note(kindStore, 0, version+1)
	check(t, os.WriteFile(w.store.journalPath(), lines.buffer, 0o600))
	_, reserveErr := w.Reserve(1, 0)
	for _, err := range []error{index.Refresh(), reserveErr} {
		if err == nil || !strings.Contains(err.Error(), "newer devtop") {
			t.Error(err)
		}
	}
}

func TestASubmissionCutAtAnyByteIsWholeOrAbsent(t *testing.T) {
	w, index := open(t, t.TempDir())
	submit(t, w, Command{Line: "a"})
	check(t, index.Refresh())
	before := int(index.size)
	submit(t, w, Command{Line: "b"}, Command{Args: []Raw{"c", "caf\xe9"}})
	journal, err := os.ReadFile(w.store.journalPath())
	check(t, err)
	for size := before; size <= len(journal); size++ {
		var next Lines
		next.Submit(4, Submission{}, []Command{{Line: "d"}})
		check(t, os.WriteFile(w.store.journalPath(), journal[:size], 0o600))
		check(t, w.Append(next))
		_, index := open(t, w.store.Dir)
		ids := IDs(index.Entries)
		if whole := slices.Equal(ids, []int{1, 2, 3, 4}); !whole && (size == len(journal) || !slices.Equal(ids, []int{1, 4})) || index.Damaged > 0 {
			t.Fatalf("cut at %d: jobs %v, %d damaged", size, ids, index.Damaged)
		} else if whole && index.Find(3).Job().Command != "c 'caf\xe9'" {
			t.Fatal(index.Find(3).Job().Command)
		}
		index.Close()
	}
}

func TestIDsAreNeverGivenOutAgain(t *testing.T) {
	w, index := open(t, t.TempDir())
	submit(t, w, Command{Line: "a"}, Command{Line: "b"})
	check(t, os.WriteFile(w.store.counterPath(), []byte("junk"), 0o600))
	third := submit(t, w, Command{Line: "c"})
	check(t, index.Refresh())
	check(t, w.Remove(index, index.Entries))
	check(t, os.Remove(w.store.counterPath()))
	if fourth := submit(t, w, Command{Line: "d"}); third != 3 || fourth != 4 {
		t.Errorf("got ids %d and %d", third, fourth)
	}
}

func TestAReaderForgetsLinesThatWereTakenBack(t *testing.T) {
	w, index := open(t, t.TempDir())
	submit(t, w, Command{Line: "a"})
	check(t, index.Refresh())
	size := index.size
	submit(t, w, Command{Line: "b"})
	check(t, index.Refresh())
	check(t, os.Truncate(w.store.journalPath(), size))
	submit(t, w, Command{Line: "c"})
	if check(t, index.Refresh()); !slices.Equal(IDs(index.Entries), []int{1, 3}) {
		t.Error(IDs(index.Entries))
	}
}

func TestWhatFollowsACancelOrALoss(t *testing.T) {
	start := func(l *Lines) { l.Start(1, 1, Start{}) }
	cancel, unstart := func(l *Lines) { l.Cancel(1) }, func(l *Lines) { l.Unstart(1) }
	end := func(state job.State) func(*Lines) {
		return func(l *Lines) { l.End(1, time.Now(), End{State: state}) }
	}
	for i, c := range []struct {
		steps []func(*Lines)
		want  job.State
	}{
		{[]func(*Lines){cancel, start}, job.Cancelled},
		{[]func(*Lines){start, cancel}, job.Running},
		{[]func(*Lines){start, cancel, end(job.Queued)}, job.Cancelled},
		{[]func(*Lines){start, cancel, unstart}, job.Cancelled},
		{[]func(*Lines){start, cancel, end(job.Done)}, job.Done},
		{[]func(*Lines){start, end(job.Lost), end(job.Done)}, job.Done},
		{[]func(*Lines){start, end(job.Lost), end(job.Queued)}, job.Failed},
		{[]func(*Lines){start, end(job.Done), end(job.Lost)}, job.Done},
	} {
		w, index := open(t, t.TempDir())
		submit(t, w, Command{Line: "a"})
		var lines Lines
		for _, step := range c.steps {
			step(&lines)
		}
		check(t, w.Append(lines))
		if check(t, index.Refresh()); index.Find(1).State != c.want {
			t.Errorf("case %d: got %s", i, index.Find(1).State)
		}
	}
}

func TestAWaitLineHoldsForJobsThatSetHasChanged(t *testing.T) {
	w, index := open(t, t.TempDir())
	submit(t, w, Command{Line: "a"}, Command{Line: "b"}, Command{Line: "c", Stage: 1}, Command{Line: "d", Stage: 1})
	var lines Lines
	lines.End(1, time.Now(), End{State: job.Done})
	lines.Set(2, job.Changes{Count: 2})
	lines.Set(4, job.Changes{TimeLimit: time.Hour})
	check(t, w.Commit(index, lines))
	for id, want := range map[int]int{2: 0, 3: 2, 4: 2} {
		if got := index.Ahead()(index.Find(id)); got != want {
			t.Errorf("job %d waits for job %d, want %d", id, got, want)
		}
	}
}

func TestAShareIsSetAndGivenUp(t *testing.T) {
	w, index := open(t, t.TempDir())
	submit(t, w, Command{Line: "a"})
	for _, step := range []struct {
		changes job.Changes
		share   uint64
	}{{job.Changes{Share: 8}, 8}, {job.Changes{Count: 2}, 8}, {job.Changes{Whole: true}, 0}} {
		var lines Lines
		lines.Set(1, step.changes)
		if check(t, w.Commit(index, lines)); index.Find(1).Submission().Want.Share != step.share {
			t.Errorf("after %+v it wants %+v", step.changes, index.Find(1).Submission().Want)
		}
	}
}
