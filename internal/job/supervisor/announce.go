package supervisor

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/devtop/devtop/internal/claim/selection"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/notify"
	"github.com/devtop/devtop/internal/job/store"
)

const notifyNote, unrecordedNote = "notify", "unrecorded"

// problem is left for `devtop jobs`, as nobody reads a supervisor's output.
type problem struct {
	Message string    `json:"message"`
	Time    time.Time `json:"time"`
}

// Problems says if a job has ended whose end cannot be written, and if the latest notification failed within a day.
func Problems(c store.Channel) (problems []string) {
	add := func(note string, age time.Duration) {
		if p := store.ReadNote[problem](c, note); p.Message != "" && time.Since(p.Time) < age {
			problems = append(problems, p.Message)
		}
	}
	add(unrecordedNote, 2*retryInterval)
	add(notifyNote, 24*time.Hour)
	return problems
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
		failure := problem{Time: time.Now()}
		if err := cmp.Or(index.Refresh(), NotifyOfEnd(index.Find(id), s.Notify())); err != nil {
			failure.Message = err.Error()
		}
		_ = store.WriteNote(s.Channel, notifyNote, failure)
	})
}

// NotifyOfEnd runs the command for the end of a job, which may be nil, and for that of its sweep. A job that
// never started is told of only as part of its sweep, or one failure could send thousands of messages.
func NotifyOfEnd(e *store.Entry, command string) (err error) {
	if e == nil || !e.State.Ended() {
		return nil
	}
	sweep := e.Sweep()
	if e.Attempts > 0 || len(sweep) == 1 {
		j := e.Job()
		err = send(context.Background(), command, notify.JobEnded, j.Sentence(), j)
	}
	if len(sweep) == 1 || !isLastToEnd(e, sweep) {
		return err
	}
	counts, jobs := map[job.State]int{}, make([]job.Job, len(sweep))
	for i, other := range sweep {
		counts[other.State]++
		jobs[i] = other.Job()
	}
	last, title := e.Job(), job.Named(store.IDs(sweep))
	if last.Name != "" {
		title += " (" + last.Name + ")"
	}
	message := strings.TrimSuffix(title+" have ended: "+job.Tally(counts)+"; "+job.BestWords(jobs), "; ")
	return cmp.Or(send(context.Background(), command, notify.SweepEnded, message, last), err)
}

func send(ctx context.Context, command string, kind notify.Kind, message string, j job.Job) error {
	encoded, _ := json.Marshal(j) // it came from JSON
	return notify.Send(ctx, command, notify.Event{Kind: kind, Message: selection.Host() + ": " + message, JSON: encoded})
}

func isLastToEnd(e *store.Entry, sweep []*store.Entry) bool {
	for _, other := range slices.Backward(sweep) { // the later ones are likelier to end later
		if !other.State.Ended() || other.RecordedAfter(e) {
			return false
		}
	}
	return true
}
