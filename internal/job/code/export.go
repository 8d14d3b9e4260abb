package code

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/devtop/devtop/internal/format/text"
)

// Export writes saved code into a new or empty folder, and returns the number of files.
func (s Store) Export(saved Saved, dir string) (int, error) {
	m, err := s.manifest(saved)
	if err != nil {
		return 0, err
	}
	if entries, err := os.ReadDir(dir); len(entries) > 0 {
		return 0, fmt.Errorf("%s is not empty: name a new folder", dir)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, err
	}
	defer m.close()
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return 0, err
	}
	for _, f := range m.files {
		content := m.read(f.path)
		if m.unreadable != nil {
			return 0, m.unreadable
		}
		if err := writeNew(filepath.Join(dir, m.portable(f.path)), content, f.mode&0o700|0o600); err != nil {
			return 0, err
		}
	}
	for _, l := range m.links {
		path := filepath.Join(dir, m.portable(l.path))
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.Symlink(l.target, path)); err != nil {
			return 0, err
		}
	}
	return len(m.files), nil
}

// Difference is how one file differs between two versions of the code.
type Difference struct {
	Path string `json:"path"`
	// Change is added, deleted or edited.
	Change string `json:"change"`
	// Patch is a unified diff. It is outside text.
	Patch string `json:"patch"`
}

// Diff returns how b, which is in the other store, differs from a.
func (s Store) Diff(a Saved, other Store, b Saved) ([]Difference, error) {
	from, fromErr := s.manifest(a)
	to, toErr := other.manifest(b)
	if err := errors.Join(fromErr, toErr); err != nil {
		return nil, err
	}
	return diff(from, to)
}

// DiffToday returns how today's files differ from saved ones. The request needs no directory and no commands.
func (s Store) DiffToday(ctx context.Context, saved Saved, r Request) ([]Difference, error) {
	from, err := s.manifest(saved)
	if err != nil {
		return nil, err
	}
	now := &Snapshot{manifest: manifest{project: from.project, roots: from.roots}}
	var paths []string
	for _, f := range from.files {
		paths = append(paths, f.path)
	}
	if err := s.search(ctx, now, r, paths); err != nil {
		return nil, err
	}
	for _, f := range from.files { // such as those that git has come to ignore
		at, found := now.place(f.path)
		if found {
			continue
		}
		if content, err := readFile(f.path); err == nil {
			f.digest = digestOf(content)
			now.files = slices.Insert(now.files, at, f)
		}
	}
	return diff(from, &now.manifest)
}

func diff(from, to *manifest) ([]Difference, error) {
	defer from.close()
	defer to.close()
	pairs := map[string][2]*file{}
	for side, m := range []*manifest{from, to} {
		for i, f := range m.files {
			pair := pairs[m.portable(f.path)]
			pair[side] = &m.files[i]
			pairs[m.portable(f.path)] = pair
		}
	}
	differences := []Difference{}
	for _, path := range slices.Sorted(maps.Keys(pairs)) {
		pair, change := pairs[path], "edited"
		switch {
		case pair[0] == nil:
			change = "added"
		case pair[1] == nil:
			change = "deleted"
		case pair[0].digest == pair[1].digest:
			continue
		}
		oldLabel, old := from.side(pair[0], "a/"+path)
		newLabel, updated := to.side(pair[1], "b/"+path)
		if err := errors.Join(from.unreadable, to.unreadable); err != nil {
			return nil, err
		}
		patch := fmt.Sprintf("Files %s and %s differ\n", oldLabel, newLabel)
		if isText(old) && isText(updated) && len(old)+len(updated) > 0 {
			patch = udiff.Unified(oldLabel, newLabel, string(old), string(updated))
		}
		differences = append(differences, Difference{path, change, patch})
	}
	return differences, nil
}

// side returns a file's label in a patch, and its content.
func (m *manifest) side(f *file, label string) (string, []byte) {
	if f == nil {
		return os.DevNull, nil
	}
	if text.Clean(label) != label {
		label = strconv.Quote(label)
	}
	return label, m.read(f.path)
}

func isText(content []byte) bool { return utf8.Valid(content) && bytes.IndexByte(content, 0) < 0 }
