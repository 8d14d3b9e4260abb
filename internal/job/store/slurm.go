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
func (e *Entry) Task() Task {
	s := e.Submission().Slurm
	if s == nil || s.Size < 1 {
		return Task{}
	}
	n := e.ID - e.Batch.First
	i, from := n/s.Size, n-n%s.Size
	to := min(from+s.Size, e.Batch.Size)
	if len(s.Starts) > 0 {
		next, _ := slices.BinarySearch(s.Starts, n+1)
		i = max(next-1, 0)
		if from, to = s.Starts[i], e.Batch.Size; next < len(s.Starts) {
			to = s.Starts[next]
		}
	}
	if i >= len(s.Arrays) {
		return Task{}
	}
	return Task{s.Arrays[i], e.Batch.First + from, to - from, n - from}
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

// TakePosts moves the posts into the journal, and refreshes the index. Taking one twice does no harm. The post of a job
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
	return ix.Refresh()
}
