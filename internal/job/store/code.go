package store

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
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

// NewCode gives a queued job other code than its submission's.
func (l *Lines) NewCode(id int, saved code.Saved) { addLine(l, kindCode, id, time.Now(), "0", saved) }

// NewCode returns what [Lines.NewCode] gave a job, or nil.
func (ix *Index) NewCode(e *Entry) (*code.Saved, error) { return body[*code.Saved](ix, e.code) }

func (s Store) newCodePath() string { return filepath.Join(s.Dir, "new-code") }

// NoteNewCode makes [Store.NewCode] read the journal, which thousands of nodes otherwise need not do.
func (w *Writer) NoteNewCode() error { return os.WriteFile(w.store.newCodePath(), nil, 0o600) }

// NewCode is [Index.NewCode] for a process that has no index.
func (s Store) NewCode(id int) (*code.Saved, error) {
	if !slices.Contains(names(s.Dir), filepath.Base(s.newCodePath())) { // NFS would remember a failed look-up
		return nil, nil
	}
	ix := s.Index()
	defer ix.Close()
	if err := ix.Refresh(); err != nil || ix.Find(id) == nil {
		return nil, err
	}
	return ix.NewCode(ix.Find(id))
}

func names(dir string) (all []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		all = append(all, entry.Name())
	}
	return all
}

// Code returns the code that a job has run or will run, or nil if none was saved.
func (ix *Index) Code(e *Entry) (*code.Saved, error) {
	s, err := ix.Submission(e.Batch)
	if e.code.length == 0 || err != nil {
		return s.Code, err
	}
	if e.State.Waits() || e.Attempts == 0 {
		return ix.NewCode(e)
	}
	start, err := ix.Start(e) // on Slurm, new code can come a moment too late
	return cmp.Or(start.Code, s.Code), err
}

func (ix *Index) describeCode(e *Entry, end End) *job.Code {
	saved, _ := ix.Code(e) // the job's reason tells of a damaged record
	if saved == nil {
		return nil
	}
	o := end.Code
	if e.State == job.Running || e.State == job.Lost {
		o = ix.store.Code().SoFar(RunName(e.ID, e.Attempts))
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
	if e := ix.Find(id); e != nil {
		after = append(ix.aboveWait(e), after...)
	}
	before, started := ix.comeBefore(after), map[int]int64{}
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

// aboveWait returns the jobs of e's file that a wait line puts before it.
func (ix *Index) aboveWait(e *Entry) [][2]int {
	s, _ := ix.Submission(e.Batch)
	if stage, _ := slices.BinarySearch(s.Barriers, e.ID-e.Batch.First+1); stage > 0 {
		return [][2]int{{e.Batch.First, e.Batch.First + s.Barriers[stage-1] - 1}}
	}
	return nil
}

// comeBefore returns the jobs in the ranges, their retries, and all that those come after.
func (ix *Index) comeBefore(after [][2]int) map[int]bool {
	ids, seen := map[int]bool{}, map[[2]int]bool{}
	for after = slices.Clone(after); len(after) > 0; after = after[1:] {
		if seen[after[0]] {
			continue
		}
		seen[after[0]] = true
		for _, e := range ix.Range(after[0][0], after[0][1]) {
			for ; e != nil && !ids[e.ID]; e = ix.Find(e.RetriedAs) {
				ids[e.ID] = true
				s, _ := ix.Submission(e.Batch)
				after = append(append(after, s.After...), ix.aboveWait(e)...)
			}
		}
	}
	return ids
}

// CollectCode deletes the code that no job has. The index must have been refreshed under the lock.
func (w *Writer) CollectCode(ix *Index) error {
	var needed []code.Saved
	for _, e := range ix.Entries {
		s, _ := ix.Submission(e.Batch)
		own, err := ix.Code(e)
		if err != nil {
			return err
		}
		for _, saved := range []*code.Saved{s.Code, own} {
			if saved != nil && (needed == nil || needed[len(needed)-1].Manifest != saved.Manifest) {
				needed = append(needed, *saved)
			}
		}
	}
	if len(ix.Unfinished()) == 0 {
		_ = os.Remove(w.store.newCodePath()) // it only costs time
	}
	return w.store.Code().Collect(needed, func(run string) bool {
		digits, _, _ := strings.Cut(run, ".")
		id, _ := strconv.Atoi(digits)
		return ix.Find(id) != nil
	})
}
