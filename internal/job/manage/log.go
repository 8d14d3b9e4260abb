package manage

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/store"
)

// Log reads part of the log of the one job that the query names.
func (j *Jobs) Log(q job.LogQuery) (chunk job.Chunk, err error) {
	err = j.read(func(index *store.Index) error {
		picked, err := pick(index, q.Jobs)
		if err != nil {
			return err
		} else if len(picked) != 1 {
			return job.Invalidf("%s stands for %d jobs: give one id", strings.Join(q.Jobs, " "), len(picked))
		}
		e := picked[0]
		if q.Attempt < 0 || q.Attempt > e.Attempts {
			return job.Invalidf("job %d has no attempt %d: it has had %d", e.ID, q.Attempt, e.Attempts)
		}
		chunk = job.Chunk{ID: e.ID, State: e.State, Attempts: e.Attempts, Attempt: cmp.Or(q.Attempt, e.Attempts)}
		chunk.Path = j.store.LogPath(e.ID, chunk.Attempt)
		if q.Resume {
			j.problems(index, true)
		}
		// NFS would remember for a minute that the log is missing, so it is not looked for too early.
		if process, _ := index.Process(e); chunk.Attempt == 0 || j.slurm == nil && e.State == job.Running && chunk.Attempt == e.Attempts && process.PID == 0 {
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
