package store

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/joblog"
	"github.com/devtop/devtop/internal/usage/stacks"
)

// How long an index keeps a status that it has read. Thousands of jobs may run on a cluster.
const statusLifetime, slurmStatusLifetime = 100 * time.Millisecond, 5 * time.Second

// Status is how an attempt is going. Its end record takes its place.
type Status struct {
	joblog.Results
	PeakMemoryBytes        devices.Reading[uint64]  `json:"peak_memory_bytes,omitzero"`
	MeanUtilizationPercent devices.Reading[float64] `json:"mean_utilization_percent,omitzero"`
}

// History is an attempt's metrics over time, from the first Offset bytes of its log.
type History struct {
	Offset int64           `json:"offset"`
	Series []joblog.Series `json:"series"`
}

// Results is the files that hold what one attempt's log has said.
type Results struct {
	// Log is the path of that log.
	Log string
}

// Results returns those of an attempt, counted from 1.
func (s Store) Results(id, attempt int) Results { return Results{s.LogPath(id, attempt)} }

// Results returns those of the job's latest attempt.
func (e *Entry) Results() Results { return e.Batch.index.store.Results(e.ID, e.Attempts) }

// They have a folder of their own, so that grep over the logs does not meet them.
func (r Results) path(kind string) string {
	return filepath.Join(r.Log, "../../results", strings.TrimSuffix(filepath.Base(r.Log), "log")+kind)
}

// Status returns the zero value if none was saved.
func (r Results) Status() Status { return load[Status](r.path("status")) }

// History returns the zero value if none was saved.
func (r Results) History() History { return load[History](r.path("history")) }

// SaveStatus replaces the status.
func (r Results) SaveStatus(status Status) error { return save(r.path("status"), status) }

// SaveHistory replaces the history.
func (r Results) SaveHistory(history History) error { return save(r.path("history"), history) }

// DropStatus deletes the status, once the end is recorded. One that stays does no harm.
func (r Results) DropStatus() { _ = os.Remove(r.path("status")) }

// savedStacks is the file of an attempt's stacks. New fields do not raise its version.
type savedStacks struct {
	Version int            `json:"version"`
	Saved   []stacks.Saved `json:"saved"`
}

// Stacks returns the stacks that were saved, the oldest first.
func (r Results) Stacks() []stacks.Saved { return load[savedStacks](r.path("stacks")).Saved }

// AddStacks saves some more.
func (r Results) AddStacks(more stacks.Saved) error {
	return save(r.path("stacks"), savedStacks{1, append(r.Stacks(), more)})
}

func (r Results) remove() error {
	for _, path := range []string{r.Log, r.path("status"), r.path("history"), r.path("stacks"), r.path("status.new"), r.path("history.new"), r.path("stacks.new")} {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func load[T any](path string) (value T) {
	var decoded T
	if content, err := os.ReadFile(path); err == nil && json.Unmarshal(content, &decoded) == nil {
		return decoded
	}
	return value
}

// save does not wait for the disk: the log has all that a crash could lose.
func save[T any](path string, value T) error {
	content, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := os.Mkdir(filepath.Dir(path), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := os.WriteFile(path+".new", content, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// savedStatus is a status, and when it was read for which attempt.
type savedStatus struct {
	Status
	read    time.Time
	attempt int
	state   job.State
}

// Status returns what the job's latest attempt last saved, with an end that lies ahead, or none.
func (e *Entry) Status() Status {
	lifetime := statusLifetime
	if e.Submission().Slurm != nil {
		lifetime = slurmStatusLifetime
	}
	if saved := e.status; saved == nil || saved.attempt != e.Attempts || saved.state != e.State || time.Since(saved.read) > lifetime {
		e.status = &savedStatus{e.Results().Status(), time.Now(), e.Attempts, e.State}
	}
	status := e.status.Status
	if end, known := status.EstimatedEnd.Get(); known {
		if limit := e.TimeLimit(); limit > 0 && end.Sub(e.Started()) > limit {
			end = e.Started().Add(limit)
		}
		status.EstimatedEnd = devices.KnownIf(end, e.State == job.Running && time.Until(end) > 0)
	}
	return status
}
