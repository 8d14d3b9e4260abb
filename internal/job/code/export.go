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
	stored, err := s.openPacks()
	if err != nil {
		return 0, err
	}
	defer stored.close()
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return 0, err
	}
	for _, f := range m.files {
		content, err := stored.read(f)
		if err == nil {
			err = writeNew(filepath.Join(dir, m.portable(f.path)), content, f.mode&0o700|0o600)
		}
		if err != nil {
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

// version is some code, with a way to read it.
type version struct {
	*manifest
	read func(file) ([]byte, error)
}

// Diff returns how b, which is in the other store, differs from a.
func (s Store) Diff(a Saved, other Store, b Saved) ([]Difference, error) {
	from, fromErr := s.manifest(a)
	to, toErr := other.manifest(b)
	if err := errors.Join(fromErr, toErr); err != nil {
		return nil, err
	}
	stored, err := s.openPacks()
	if err != nil {
		return nil, err
	}
	defer stored.close()
	others, err := other.openPacks()
	if err != nil {
		return nil, err
	}
	defer others.close()
	return diff(version{from, stored.read}, version{to, others.read})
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
	stored, err := s.openPacks()
	if err != nil {
		return nil, err
	}
	defer stored.close()
	return diff(version{from, stored.read}, version{&now.manifest, func(f file) ([]byte, error) { return readFile(f.path) }})
}

func diff(from, to version) ([]Difference, error) {
	pairs := map[string][2]*file{}
	for side, v := range []version{from, to} {
		for i, f := range v.files {
			pair := pairs[v.portable(f.path)]
			pair[side] = &v.files[i]
			pairs[v.portable(f.path)] = pair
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
		oldLabel, old, oldErr := from.side(pair[0], "a/"+path)
		newLabel, updated, newErr := to.side(pair[1], "b/"+path)
		if err := errors.Join(oldErr, newErr); err != nil {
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
func (v version) side(f *file, label string) (string, []byte, error) {
	if f == nil {
		return os.DevNull, nil, nil
	}
	if text.Clean(label) != label {
		label = strconv.Quote(label)
	}
	content, err := v.read(*f)
	return label, content, err
}

func isText(content []byte) bool { return utf8.Valid(content) && bytes.IndexByte(content, 0) < 0 }
