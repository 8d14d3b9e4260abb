package supervisor

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/devtop/devtop/internal/claim/selection"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/channel"
	"github.com/devtop/devtop/internal/job/notify"
	"github.com/devtop/devtop/internal/job/store"
)

const notifyNote = "notify"

// problem is left for `devtop jobs`, as nobody reads a supervisor's output.
type problem struct {
	Message string    `json:"message"`
	Time    time.Time `json:"time"`
}

func (p problem) within(age time.Duration) string {
	if time.Since(p.Time) < age {
		return p.Message
	}
	return ""
}

// NotifyFailure returns why the latest notification failed, if that was within a day.
func NotifyFailure(c channel.Channel) string {
	return channel.ReadNote[problem](c, notifyNote).within(24 * time.Hour)
}

// Announce runs the notify command for those of the jobs that have ended, and for the sweeps that
// ended with them. Whoever recorded the ends calls it.
func (s Setting) Announce(ids ...int) {
	if s.Notify() == "" {
		return
	}
	index := s.Channel.Store().Index()
	defer index.Close()
	s.Channel.Deliver(ids, func(id int) {
		err := index.Refresh()
		for _, event := range Events(index, []int{id}) {
			err = cmp.Or(notify.Send(context.Background(), s.Notify(), event), err)
		}
		failure := problem{Time: time.Now()}
		if err != nil {
			failure.Message = err.Error()
		}
		_ = channel.WriteNote(s.Channel, notifyNote, failure)
	})
}

// Events returns what there is to tell about the ends of jobs. A job that never started is told
// of only as part of its sweep, or one failure could send thousands of messages.
func Events(index *store.Index, ids []int) (events []notify.Event) {
	host := selection.Host() + ": "
	for _, id := range ids {
		e := index.Find(id)
		if e == nil || !e.State.Ended() {
			continue
		}
		sweep := index.Members(e.Batch)
		endsSweep := len(sweep) > 1 && isLastToEnd(e, sweep)
		if !endsSweep && e.Attempts == 0 && len(sweep) > 1 {
			continue
		}
		j := index.Job(e)
		encoded, _ := json.Marshal(j) // it came from JSON
		if e.Attempts > 0 || len(sweep) == 1 {
			events = append(events, notify.Event{Kind: notify.JobEnded, Message: host + j.Sentence(), JSON: encoded})
		}
		if endsSweep {
			counts, jobs := map[job.State]int{}, make([]job.Job, len(sweep))
			for i, other := range sweep {
				counts[other.State]++
				jobs[i] = index.Job(other)
			}
			title := fmt.Sprintf("jobs %d-%d", sweep[0].ID, sweep[len(sweep)-1].ID)
			if j.Name != "" {
				title += " (" + j.Name + ")"
			}
			message := strings.TrimSuffix(host+title+" have ended: "+job.Tally(counts)+"; "+job.BestWords(jobs), "; ")
			events = append(events, notify.Event{Kind: notify.SweepEnded, Message: message, JSON: encoded})
		}
	}
	return events
}

func isLastToEnd(e *store.Entry, sweep []*store.Entry) bool {
	for _, other := range slices.Backward(sweep) { // the later ones are likelier to end later
		if !other.State.Ended() || other.RecordedAfter(e) {
			return false
		}
	}
	return true
}
