package manage

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/joblog"
	"github.com/devtop/devtop/internal/job/store"
)

// Log reads part of the log of the one job that the query names.
func (j *Jobs) Log(q job.LogQuery) (chunk job.Chunk, err error) {
	err = j.readOne(q.Jobs, func(e *store.Entry) error {
		if q.Attempt < 0 || q.Attempt > e.Attempts {
			return job.Invalidf("job %d has no attempt %d: it has had %d", e.ID, q.Attempt, e.Attempts)
		}
		chunk = job.Chunk{ID: e.ID, State: e.State, Attempts: e.Attempts, Attempt: cmp.Or(q.Attempt, e.Attempts)}
		chunk.Path = j.store.LogPath(e.ID, chunk.Attempt)
		if q.Resume {
			j.problems(true)
		}
		// NFS would remember for a minute that the log is missing, so it is not looked for too early.
		if process, _ := e.Process(); chunk.Attempt == 0 || j.slurm == nil && e.State == job.Running && chunk.Attempt == e.Attempts && process.PID == 0 {
			return nil
		}
		return readLog(&chunk, q)
	})
	return chunk, err
}

func readLog(chunk *job.Chunk, q job.LogQuery) error {
	log, err := os.Open(chunk.Path)
	if errors.Is(err, fs.ErrNotExist) && !chunk.State.Ended() {
		return nil
	} else if err != nil {
		return err
	}
	defer log.Close()
	if chunk.Size, err = log.Seek(0, io.SeekEnd); err != nil {
		return err
	}
	offset, length := q.Span(chunk.Size)
	chunk.Offset, chunk.Data = offset, make([]byte, length)
	n, err := log.ReadAt(chunk.Data, chunk.Offset)
	if chunk.Data = chunk.Data[:n]; errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// History returns the metrics of the named jobs over time.
func (j *Jobs) History(named []string) (histories []job.History, err error) {
	err = j.read(named, func(picked []*store.Entry) error {
		if len(picked) > job.MaxHistories {
			return job.Invalidf("that stands for %d jobs, and a history is of %d at most", len(picked), job.MaxHistories)
		}
		for _, e := range picked {
			history := job.History{Version: job.Version, ID: e.ID, Series: []joblog.Series{}}
			if e.Attempts > 0 && !e.State.Waits() {
				history.Series = append(history.Series, e.Results().History().Series...)
			}
			histories = append(histories, history)
		}
		return nil
	})
	return histories, err
}
