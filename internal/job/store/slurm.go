package store

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/google/renameio/v2"
)

// Slurm says how a submission was handed to Slurm.
type Slurm struct {
	// Flags are the user's own, for sbatch.
	Flags []string `json:"flags,omitempty"`
	// Arrays holds Slurm's id for each Size jobs. One job alone is no array.
	Arrays []string `json:"arrays,omitempty"`
	Size   int      `json:"size,omitempty"`
	// Starts holds the position of each array's first job, if a wait has made some arrays shorter.
	Starts []int `json:"starts,omitempty"`
}

// Task is a job's place in Slurm.
type Task struct {
	Array string
	// First is the id of the array's first job, and Size the number of its jobs.
	First, Size, Index int
}

// String returns Slurm's id for the job, such as 120_7.
func (t Task) String() string {
	if t.Size <= 1 {
		return t.Array
	}
	return fmt.Sprint(t.Array, "_", t.Index)
}

// Task returns the zero value for a job that Slurm never had.
func (ix *Index) Task(e *Entry) Task {
	s, _ := ix.Submission(e.Batch)
	if s.Slurm == nil || s.Slurm.Size < 1 {
		return Task{}
	}
	n, size := e.ID-e.Batch.First, s.Slurm.Size
	if starts := s.Slurm.Starts; len(starts) > 0 && len(starts) == len(s.Slurm.Arrays) {
		next, _ := slices.BinarySearch(starts, n+1)
		i, end := max(next-1, 0), e.Batch.Size
		if next < len(starts) {
			end = starts[next]
		}
		return Task{s.Slurm.Arrays[i], e.Batch.First + starts[i], end - starts[i], n - starts[i]}
	}
	if n/size >= len(s.Slurm.Arrays) {
		return Task{}
	}
	return Task{s.Slurm.Arrays[n/size], e.ID - n%size, min(size, e.Batch.Size-n/size*size), n % size}
}

func (s Store) inboxDir() string { return filepath.Join(s.Dir, "inbox") }

// Post leaves lines for the next writer, without the lock: thousands of nodes cannot share one, and
// many file systems of clusters have none. Posts are taken in the order of their names.
func (s Store) Post(name string, lines Lines) error {
	if err := errors.Join(lines.err, os.MkdirAll(s.inboxDir(), 0o700)); err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(s.inboxDir(), name), lines.buffer, 0o600, renameio.WithTempDir(s.inboxDir()))
}

// Posts returns the paths of the posts that wait.
func (s Store) Posts() (paths []string) {
	files, _ := os.ReadDir(s.inboxDir()) // the first post makes it
	for _, file := range files {
		if !strings.HasPrefix(file.Name(), ".") {
			paths = append(paths, filepath.Join(s.inboxDir(), file.Name()))
		}
	}
	return paths
}

// TakePosts moves the posts into the journal. Taking one twice does no harm. The post of a job
// that is newer than the index stays, since its submit may not have written the journal yet.
func (w *Writer) TakePosts(ix *Index) error {
	var lines Lines
	paths := slices.DeleteFunc(w.store.Posts(), func(path string) bool {
		id, _, _ := strings.Cut(filepath.Base(path), ".")
		n, _ := strconv.Atoi(id)
		return n > ix.Newest()
	})
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		lines.buffer = append(lines.buffer, content[:bytes.LastIndexByte(content, '\n')+1]...)
	}
	if err := w.Append(lines); err != nil {
		return err
	}
	for _, path := range paths {
		_ = os.Remove(path)
	}
	return nil
}

// Newest returns the highest id of a job, or 0.
func (ix *Index) Newest() int {
	if len(ix.Entries) == 0 {
		return 0
	}
	return ix.Entries[len(ix.Entries)-1].ID
}

// Add adds other lines after l's.
func (l *Lines) Add(other Lines) {
	l.buffer, l.err = append(l.buffer, other.buffer...), errors.Join(l.err, other.err)
}

// Size returns the journal's length at the last refresh.
func (ix *Index) Size() int64 { return ix.size }
