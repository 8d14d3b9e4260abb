package onslurm

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"github.com/devtop/devtop/internal/host/slurm"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/store"
)

const (
	queueVersion = 1
	// busyInterval is the least time between two questions to the controller while jobs start and end.
	busyInterval = 5 * time.Second
	askTimeout   = 10 * time.Second
)

// queue is what the controller said last. All of the user's commands share it through a file.
type queue struct {
	Version int       `json:"version"`
	Asked   time.Time `json:"asked"`
	Failure string    `json:"failure,omitempty"`
	// Size is the journal's at that time.
	Size int64 `json:"size"`
	// Waiting holds, by job id, Slurm's words for why it does not run.
	Waiting map[int]string `json:"waiting,omitempty"`
}

func (q queue) fresh(size int64) bool {
	age := time.Since(q.Asked).Abs()
	return age < busyInterval || age < slurm.AskInterval && (q.Size == size || q.Failure != "")
}

func (c *Cluster) queuePath() string { return filepath.Join(c.Dir, "queue.json") }

// due reports whether it is time to ask the controller.
func (c *Cluster) due(index *store.Index) bool {
	if len(index.Unfinished()) == 0 || c.queue.fresh(index.Size()) {
		return false
	}
	var saved queue
	if content, _ := os.ReadFile(c.queuePath()); json.Unmarshal(content, &saved) == nil && saved.Version == queueVersion {
		c.queue = saved
	}
	return !c.queue.fresh(index.Size())
}

// Waiting returns, by id, what queued jobs wait for.
func (c *Cluster) Waiting() map[int]string { return c.queue.Waiting }

// Problem returns why the states of unfinished jobs may be old, or "".
func (c *Cluster) Problem(index *store.Index) string {
	if c.queue.Failure == "" || len(index.Unfinished()) == 0 {
		return ""
	}
	return c.queue.Failure + ", so a job that Slurm has ended may still show as queued or running"
}

// Sync brings a refreshed index up to date with the jobs' posts, and now and then with the controller.
// It takes the lock only if there is something to write.
func (c *Cluster) Sync(index *store.Index) error {
	var known map[string]slurm.Job
	newest, asking := 0, c.due(index)
	if asking {
		newest, known = index.Newest(), c.ask()
	}
	jobs := c.Store()
	if !asking && len(jobs.Posts()) == 0 && doomed(index).Empty() {
		return nil
	}
	w, err := jobs.Write()
	if err != nil {
		return err
	}
	defer w.Close()
	// The posts are read after the controller's answer, so a job that it calls ended has posted all that it will.
	if err := w.TakePosts(index); err != nil {
		return err
	}
	var ended store.Lines
	for _, e := range index.Unfinished() {
		if task := e.Task(); known != nil && e.ID <= newest && task.Array != "" {
			c.settle(&ended, index, e, known[task.String()])
		}
	}
	if err := w.Commit(index, ended); err != nil {
		return err
	}
	err = w.Commit(index, doomed(index))
	if c.removeFinishedArrays(index); asking {
		c.queue.Size = index.Size()
		content, _ := json.Marshal(c.queue)                                                // it has only plain values
		_ = renameio.WriteFile(c.queuePath(), content, 0o600, renameio.WithTempDir(c.Dir)) // the next command asks for itself
	}
	return err
}

// ask returns the jobs that the controller knows by their ids, or nil if it is silent.
func (c *Cluster) ask() map[string]slurm.Job {
	ctx, cancel := context.WithTimeoutCause(context.Background(), askTimeout, slurm.ErrSilent)
	defer cancel()
	tasks, err := c.Client.Tasks(ctx)
	if c.queue = (queue{Version: queueVersion, Asked: time.Now(), Waiting: map[int]string{}}); err != nil {
		c.queue.Failure = err.Error()
		return nil
	}
	known := make(map[string]slurm.Job, len(tasks))
	for _, task := range tasks {
		known[task.Label] = task
	}
	return known
}

// settle ends a job that Slurm is done with, but that has posted no end.
func (c *Cluster) settle(lines *store.Lines, index *store.Index, e *store.Entry, listed slurm.Job) {
	if listed.State != "" && !listed.Ended() {
		if listed.State == "PENDING" && listed.Reason != "" {
			c.queue.Waiting[e.ID] = "Slurm: " + listed.Reason
		}
		return
	}
	s := e.Submission()
	if index.Dependencies(s, nil).Broken != "" && e.Attempts == 0 {
		return // doomed has the better reason
	}
	task := e.Task()
	messages := c.messages(task.First, task.Index)
	end, found := endBySlurm(messages, s)
	switch words := slurm.Words(messages); {
	case found && end.State != job.Queued:
	case listed.State == "CANCELLED":
		end = store.End{State: job.Cancelled, Reason: cancelledInSlurm}
	case listed.State == "TIMEOUT":
		end = timedOut(s)
	case listed.State == "PREEMPTED", listed.State == "" && strings.Contains(messages, "DUE TO PREEMPTION"):
		end = store.End{State: job.Cancelled, Reason: "Slurm preempted it for another job, and did not queue it again"}
	case listed.State == "DEADLINE":
		end = store.End{State: job.Cancelled, Reason: "it could not end by its deadline in Slurm"}
	case listed.State == "OUT_OF_MEMORY":
		end = store.End{State: job.Failed, Reason: "it used more memory than Slurm gave it"}
	case e.Attempts == 0 && words != "":
		end = store.End{State: job.Failed, Reason: "it did not start: " + words}
	case e.Attempts == 0 && listed.State == "FAILED":
		end = store.End{State: job.Failed, Reason: "it did not start: the nodes may not share " + c.Dir}
	case listed.State == "":
		end = store.End{State: job.Lost, Reason: "its end was not seen, and Slurm no longer knows it"}
	default:
		end = store.End{State: job.Lost, Reason: "its end was not seen; Slurm says " + listed.Status()}
	}
	last, _ := e.End() // an attempt that Slurm might have run again has posted its figures
	last.State, last.Reason = end.State, end.Reason
	lines.End(e.ID, time.Now(), last)
}

const cancelledInSlurm = "cancelled in Slurm"

func timedOut(s *store.Submission) store.End {
	if s.TimeLimit > 0 {
		return s.TimedOut()
	}
	return store.End{State: job.TimedOut, Reason: "it reached Slurm's time limit"}
}

// endBySlurm reads the line that Slurm writes before it ends a job:
// "*** JOB 120 ON n1 CANCELLED AT 2026-01-05T10:00:00 DUE TO TIME LIMIT ***".
func endBySlurm(messages string, s *store.Submission) (end store.End, found bool) {
	_, rest, found := strings.Cut(messages, " CANCELLED AT ")
	rest, _, _ = strings.Cut(rest, "\n")
	switch {
	case strings.Contains(rest, "TIME LIMIT"):
		return timedOut(s), true
	case strings.Contains(rest, "PREEMPTION"), strings.Contains(rest, "REQUEUE"), strings.Contains(rest, "NODE FAILURE"):
		return store.End{State: job.Queued}, true // Slurm may run it again
	}
	return store.End{State: job.Cancelled, Reason: cancelledInSlurm}, found
}

// doomed returns the lines that cancel the jobs which come after one that will never be done. Slurm drops them by itself.
func doomed(index *store.Index) store.Lines {
	lines, _ := index.GiveUp(index.In(job.Queued, job.Paused), nil)
	return lines
}

// strayAfter is how long a plan stays of which the journal knows nothing. Its submit may be waiting
// for sbatch, or may have been killed after Slurm took its jobs.
const strayAfter = 30 * 24 * time.Hour

func (c *Cluster) removeFinishedArrays(index *store.Index) {
	needed := map[int]bool{}
	for _, e := range index.Unfinished() {
		needed[e.Task().First] = true
	}
	dirs, _ := os.ReadDir(c.arraysDir()) // what stays is tried again next time
	for _, dir := range dirs {
		first, _ := strconv.Atoi(dir.Name())
		if needed[first] {
			continue
		}
		if info, err := dir.Info(); index.Find(first) != nil || err == nil && time.Since(info.ModTime()) > strayAfter {
			_ = os.RemoveAll(filepath.Join(c.arraysDir(), dir.Name()))
		}
	}
}
