package store

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/code"
)

// Code returns the jobs' saved code.
func (s Store) Code() code.Store { return code.Store{Dir: filepath.Join(s.Dir, "code")} }

// RunName returns an attempt's name in [Store.Code].
func RunName(id, attempt int) string { return fmt.Sprint(id, ".", attempt) }

// NewCode returns what [Lines.NewCode] gave the job, or nil.
func (e *Entry) NewCode() (*code.Saved, error) { return body[*code.Saved](e.Batch.index, e.code) }

const newCodeName = "new-code"

// NoteNewCode makes [Store.NewCode] read the journal, which thousands of nodes otherwise need not do.
func (w *Writer) NoteNewCode() error {
	return os.WriteFile(filepath.Join(w.store.Dir, newCodeName), nil, 0o600)
}

// NewCode is [Entry.NewCode] for a process that has no index.
func (s Store) NewCode(id int) (saved *code.Saved, err error) {
	if noted, _ := fs.Glob(os.DirFS(s.Dir), newCodeName+"*"); noted == nil { // NFS would remember a failed look-up by name
		return nil, nil
	}
	unread := s.Visit(id, func(e *Entry) { saved, err = e.NewCode() })
	return saved, cmp.Or(unread, err)
}

// Code returns the code that the job has run or will run, or nil if none was saved.
func (e *Entry) Code() (*code.Saved, error) {
	s, err := e.Batch.Submission()
	if e.code.length == 0 || err != nil {
		return s.Code, err
	}
	if e.State.Waits() || e.Attempts == 0 {
		return e.NewCode()
	}
	start, err := e.Start() // on Slurm, new code can come a moment too late
	return cmp.Or(start.Code, s.Code), err
}

func (e *Entry) describeCode(end End) *job.Code {
	saved, _ := e.Code() // the job's reason tells of a damaged record
	if saved == nil {
		return nil
	}
	o := end.Code
	if e.State == job.Running || e.State == job.Lost {
		o = e.Batch.index.store.Code().SoFar(RunName(e.ID, e.Attempts))
	}
	c := &job.Code{
		ID: saved.ID, Commit: devices.KnownIf(saved.Commit, saved.Commit != ""), Kept: map[string]string{},
		Restored: append([]string{}, o.Restored...), NotRestored: append([]string{}, o.NotRestored...), Missed: append([]string{}, o.Missed...),
	}
	if saved.Dirty != nil {
		c.Dirty = devices.Known(*saved.Dirty)
	}
	for _, kept := range o.Kept {
		c.Kept[kept.Path] = kept.Copy
	}
	return c
}

// EarlierRuns returns the runs of the jobs that a job comes after, also through others, and its own.
// It takes no lock, and sees the posts that the journal does not have yet.
func (s Store) EarlierRuns(id int, after [][2]int) (runs code.EarlierRuns, err error) {
	var posted []byte
	for _, path := range s.Posts() { // first, as they move into the journal
		content, _ := os.ReadFile(path)
		posted = append(posted, content...)
	}
	ix := s.Index()
	defer ix.Close()
	if err := ix.Refresh(); err != nil || ix.file == nil {
		return runs, err
	}
	before, started := ix.Before(ix.Range(id, id), after...), map[int]int64{}
	visit := func(l line, ok bool, _ []byte, _ span) {
		switch {
		case !ok || l.id != id && !before[l.id]:
		case string(l.kind) == kindStart:
			started[l.id] = l.time
		case string(l.kind) == kindEnd && started[l.id] > 0:
			var end End
			_ = json.Unmarshal(l.body, &end) // without it, the times still tell
			run := code.Earlier{From: time.UnixMicro(started[l.id]), To: time.UnixMicro(l.time), Outcome: end.Code}
			if l.id == id {
				runs.Attempts = append(runs.Attempts, run)
			} else {
				runs.After = append(runs.After, run)
			}
		}
	}
	_, err = ix.scan(0, visit)
	for raw := range bytes.Lines(posted) {
		l, ok := parseLine(raw)
		visit(l, ok, raw, span{})
	}
	return runs, err
}

// CollectCode deletes the code that no job has. The index must have been refreshed under the lock.
func (w *Writer) CollectCode(ix *Index) error {
	var needed []code.Saved
	for _, e := range ix.Entries {
		own, err := e.Code()
		if err != nil {
			return err
		}
		for _, saved := range []*code.Saved{e.Submission().Code, own} {
			if saved != nil && (needed == nil || needed[len(needed)-1].Manifest != saved.Manifest) {
				needed = append(needed, *saved)
			}
		}
	}
	if len(ix.Unfinished()) == 0 {
		_ = os.Remove(filepath.Join(w.store.Dir, newCodeName)) // it only costs time
	}
	return w.store.Code().Collect(needed, func(run string) bool {
		digits, _, _ := strings.Cut(run, ".")
		id, _ := strconv.Atoi(digits)
		return ix.Find(id) != nil
	})
}
