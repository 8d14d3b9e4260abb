package store

import (
	"bufio"
	"errors"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// Remove deletes ended jobs with their logs and results, the environments that only they had, and damaged lines.
// The index must have been refreshed under the lock.
func (w *Writer) Remove(ix *Index, gone []*Entry) error {
	// The logs go first, which makes room for the new journal on a full disk.
	removed := make(map[int]bool, len(gone))
	for _, e := range gone {
		removed[e.ID] = true
		if _, err := os.Lstat(e.Results().Log); err != nil && e.Attempts == 0 { // as for most of a cancelled sweep
			continue
		}
		for attempt := 1; attempt <= max(e.Attempts, 1); attempt++ {
			if err := w.store.Results(e.ID, attempt).remove(); err != nil {
				return err
			}
		}
	}
	batches, envs := map[int]bool{}, map[string]bool{}
	for _, e := range ix.Entries {
		if !removed[e.ID] {
			s, err := e.Batch.Submission()
			if err != nil {
				return err
			}
			batches[e.Batch.First], envs[s.Env] = true, true
		}
	}
	stored, _ := os.ReadDir(w.store.envDir())
	for _, env := range stored {
		if !envs[env.Name()] {
			if err := os.Remove(filepath.Join(w.store.envDir(), env.Name())); err != nil {
				return err
			}
		}
	}
	stays := func(id int) bool { return !removed[id] && ix.Find(id) != nil }
	return w.rewrite(ix, ix.relink(removed), func(l line) bool {
		switch string(l.kind) {
		case kindSubmission:
			return batches[l.id]
		case kindRetried: // without it, the retry would pass for a new use of its name
			return stays(l.id) || stays(l.number())
		}
		return string(l.kind) != kindStore && stays(l.id)
	})
}

// relink returns the lines that lead each job past its removed retries to the next that stays.
// Without them it would count as failed again.
func (ix *Index) relink(removed map[int]bool) (lines Lines) {
	for _, e := range ix.Entries {
		if removed[e.ID] {
			continue
		}
		next := e.retry()
		for next != nil && removed[next.ID] {
			next = next.retry()
		}
		if next != nil && next.ID != e.RetriedAs {
			lines.Retried(e.ID, next.ID)
		}
	}
	return lines
}

// rewrite replaces the journal with the lines to keep, and then the added ones.
func (w *Writer) rewrite(ix *Index, added Lines, keep func(line) bool) error {
	last, err := w.store.LastID()
	if err == nil {
		err = w.store.saveCounter(last, 0, true) // its offset is about to lose its meaning
	}
	if err != nil {
		return err
	}
	file, err := renameio.NewPendingFile(w.store.journalPath(), renameio.WithTempDir(w.store.Dir), renameio.WithPermissions(0o600))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	out := bufio.NewWriter(file) // which reports any failure on Flush
	_, _ = out.Write(header(last))
	_, err = ix.scan(0, func(l line, ok bool, raw []byte, _ span) {
		if ok && keep(l) {
			_, _ = out.Write(raw)
		}
	})
	_, _ = out.Write(added.buffer)
	if err := errors.Join(err, out.Flush()); err != nil {
		return err
	}
	defer syncDir(w.store.Dir)
	return file.CloseAtomicallyReplace()
}
