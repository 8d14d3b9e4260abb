package store

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// Writer changes a store, whose lock it holds until it is closed.
type Writer struct {
	store  Store
	unlock func()
	// Stuck is why deferred lines could not be added. Until they have been, nothing else can.
	Stuck error
}

// Write takes the store's lock. Refresh an [Index] after this, to decide on what is really there.
func (s Store) Write() (*Writer, error) {
	unlock, err := s.Lock()
	if err != nil {
		return nil, err
	}
	w := &Writer{store: s, unlock: unlock}
	w.Stuck = w.addDeferred()
	return w, nil
}

// Close lets other writers in.
func (w *Writer) Close() { w.unlock() }

// Append adds the lines to the journal and flushes them to disk. On failure it adds none.
func (w *Writer) Append(lines Lines) error {
	if lines.err != nil || len(lines.buffer) == 0 {
		return lines.err
	} else if w.Stuck != nil {
		return w.Stuck
	}
	// Opened each time, as NFS shows other hosts' changes only on opening.
	file, err := os.OpenFile(w.store.journalPath(), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return errors.Join(err, file.Close())
	}
	_, err = file.Write(append(opening(file, size), lines.buffer...))
	if err == nil {
		err = file.Sync()
	}
	if err != nil {
		_ = file.Truncate(size) // failing that, the next writer closes the torn line
		_ = file.Close()
		return err
	}
	if size == 0 {
		syncDir(w.store.Dir)
	}
	return file.Close()
}

// Commit appends the lines, and reads them back into the index.
func (w *Writer) Commit(ix *Index, lines Lines) error {
	if err := w.Append(lines); err != nil || lines.Empty() {
		return err
	}
	return ix.Refresh()
}

// Defer keeps lines that the journal cannot take now, as on a full disk, in the spool. Each later
// writer adds them first, and can add nothing else until it has. So no job starts in spite of them.
func (w *Writer) Defer(lines Lines) error {
	if w.store.Spool == "" {
		return errors.ErrUnsupported
	}
	earlier, _ := os.ReadFile(w.store.Spool) // the first has none
	return renameio.WriteFile(w.store.Spool, append(earlier, lines.buffer...), 0o600, renameio.WithTempDir(filepath.Dir(w.store.Spool)))
}

// HasDeferred reports whether lines wait in the spool.
func (s Store) HasDeferred() bool {
	_, err := os.Lstat(s.Spool)
	return err == nil
}

func (w *Writer) addDeferred() error {
	if !w.store.HasDeferred() {
		return nil
	}
	content, err := os.ReadFile(w.store.Spool)
	if err == nil {
		err = w.Append(Lines{buffer: content})
	}
	if err == nil {
		err = os.Remove(w.store.Spool)
	}
	return err
}

// opening returns what must come before new lines in a journal of that size.
func opening(journal *os.File, size int64) []byte {
	if size == 0 {
		return header(0)
	}
	last := make([]byte, 1)
	if _, err := journal.ReadAt(last, size-1); err != nil || last[0] != '\n' {
		return []byte(tornMark)
	}
	return nil
}

func header(lastID int) []byte {
	var lines Lines
	lines.note(kindStore, lastID, version)
	return lines.buffer
}

// syncDir makes a new name outlast a power cut, on the file systems that can.
func syncDir(path string) {
	if dir, err := os.Open(path); err == nil {
		_ = dir.Sync()
		_ = dir.Close()
	}
}

// Reserve returns the first of count new ids, all higher than above.
func (w *Writer) Reserve(count, above int) (int, error) {
	last, size, err := w.store.lastID()
	if err != nil {
		return 0, err
	}
	last = max(last, above)
	return last + 1, w.store.saveCounter(last+count, size, false)
}

// LastID returns the highest id that was ever given out.
func (s Store) LastID() (int, error) {
	last, _, err := s.lastID()
	return last, err
}

func (s Store) counterPath() string { return filepath.Join(s.Dir, "last-id") }

// lastID reads the counter, and then the journal from where the counter was saved. So a submit
// does not read the whole journal, and a counter that is old or damaged does no harm.
func (s Store) lastID() (last int, size int64, err error) {
	saved, _ := os.ReadFile(s.counterPath())
	if _, err := fmt.Sscanf(string(saved), "%d %d\n", &last, &size); err != nil {
		last, size = 0, 0
	}
	index := s.Index()
	defer index.Close()
	if err := index.open(); err != nil || index.file == nil {
		return last, 0, err
	}
	if size > index.size || size < 0 {
		size = 0
	}
	err = index.checkVersion()
	if err == nil {
		size, err = index.scan(size, func(l line, ok bool, _ []byte, _ span) {
			if ok {
				last = max(last, l.id)
			}
		})
	}
	return last, size, err
}

// saveCounter writes in place and at a fixed width, which needs no new room on a full disk.
func (s Store) saveCounter(last int, size int64, flush bool) error {
	file, err := os.OpenFile(s.counterPath(), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if _, err = fmt.Fprintf(file, "%12d %15d\n", last, size); err == nil && flush {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}
