package store

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/devtop/devtop/internal/job"
)

func TestASubmissionLeavesItsNameTenMinutesAfterItsEnd(t *testing.T) {
	for endedAgo, want := range map[time.Duration]string{9 * time.Minute: "[1 2 3]", 11 * time.Minute: "[2 3]"} {
		s := Store{Dir: t.TempDir(), Lock: func() (func(), error) { return func() {}, nil }}
		submission, one := Submission{Name: "x"}, []Command{{Line: "true"}}
		var lines Lines
		lines.Submit(1, submission, one)
		lines.End(1, time.Now().Add(-endedAgo), End{State: job.Failed})
		lines.Submit(2, submission, one)
		lines.End(2, time.Now().Add(-time.Hour), End{State: job.Failed})
		lines.Submit(3, submission, one) // a retry starts nothing afresh
		lines.Retried(2, 3)
		w, _ := s.Write()
		index := s.Index()
		defer index.Close()
		if err := errors.Join(w.Append(lines), index.Refresh()); err != nil {
			t.Fatal(err)
		}
		if found, err := index.Select([]string{"x"}); err != nil || fmt.Sprint(IDs(found)) != want {
			t.Errorf("ended %v ago: got %v, %v", endedAgo, IDs(found), err)
		}
	}
}

func TestAJobFindsItsLastRetryWhenThoseBetweenAreCleanedAway(t *testing.T) {
	w, index := open(t, t.TempDir())
	var lines Lines
	for i, state := range []job.State{job.Failed, job.Failed, job.Failed, job.Done} {
		lines.Submit(i+1, Submission{}, []Command{{Line: "true"}})
		lines.End(i+1, time.Now(), End{State: state})
		if i > 0 {
			lines.Retried(i, i+1)
		}
	}
	check(t, errors.Join(w.Commit(index, lines), w.Remove(index, index.Range(2, 3)), index.Refresh()))
	if latest := index.Find(1).Latest(); latest.ID != 4 {
		t.Errorf("job %d stands for job 1", latest.ID)
	}
}

func TestARetryStartsNothingAfreshOnceItsJobIsCleanedAway(t *testing.T) {
	w, index := open(t, t.TempDir())
	var lines Lines
	lines.Submit(1, Submission{Name: "x"}, []Command{{Line: "true"}, {Line: "false"}})
	lines.End(1, time.Now().Add(-time.Hour), End{State: job.Done})
	lines.End(2, time.Now().Add(-time.Hour), End{State: job.Failed})
	lines.Submit(3, Submission{Name: "x"}, []Command{{Line: "true"}})
	lines.Retried(2, 3)
	check(t, errors.Join(w.Commit(index, lines), w.Remove(index, index.Range(2, 2)), index.Refresh()))
	if found, err := index.Select([]string{"x"}); err != nil || fmt.Sprint(IDs(found)) != "[1 3]" {
		t.Errorf("got %v, %v", IDs(found), err)
	}
}
