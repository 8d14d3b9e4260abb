package store

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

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
