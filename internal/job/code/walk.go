package code

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/devtop/devtop/internal/format/text"
)

// walker finds the code under some roots.
type walker struct {
	ctx  context.Context
	env  []string
	home string
	// old is what the last scan saw, and fresh what this one does. learned says that they differ.
	old, fresh cache
	learned    bool

	// seen holds the real paths of the folders that were searched, or must not be.
	seen    map[string]bool
	trees   map[string]*workTree
	files   map[string]file
	links   []link
	unsaved []string
}

// folder is a folder with what its place says about its files.
type folder struct {
	// path is how the project reaches it, which differs from real beyond a link.
	path, real string
	tree       *workTree
	shallow    bool
	inConfig   bool
	// isOutput says that programs write here, so that only scripts are taken.
	isOutput bool
}

// listing is the entries of a folder that may be code or lead to it.
type listing struct {
	Stamp                                    stamp
	InConfig                                 bool
	Files, Folders, Links                    []string
	HasGit, HasSource, HasWeights, Installed bool
}

var errTooMany = errors.New("too many files")

func (w *walker) close() {
	for _, tree := range w.trees {
		tree.close()
	}
}

func (w *walker) tree(top string) *workTree {
	if _, opened := w.trees[top]; !opened && top != "" {
		w.trees[top] = openWorkTree(w.ctx, top, w.env)
	}
	return w.trees[top]
}

func (w *walker) add(path string, k kind, tracked bool) error {
	if w.files[path] = (file{path: path, kind: k, tracked: tracked}); len(w.files) > maxFiles {
		return errTooMany
	}
	return nil
}

func (w *walker) walkRoot(r root) error {
	if w.seen[r.dir] {
		return nil
	}
	f := folder{path: r.dir, real: r.dir, shallow: r.shallow, tree: w.tree(topOf(r.dir, w.home))}
	if err := w.addTracked(f); err != nil {
		return err
	}
	return w.walk(f, true)
}

// addTracked takes the code that git tracks, whatever folder it is in.
func (w *walker) addTracked(f folder) error {
	if f.tree == nil {
		return nil
	}
	for relative := range f.tree.tracked {
		k := kindAt(relative)
		if k == data || isInstalled(relative) {
			continue
		}
		if inside, ok := within(f.real, f.tree.top+"/"+relative); ok {
			if err := w.add(f.path+"/"+inside, k, true); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *walker) walk(f folder, isRoot bool) error {
	if w.seen[f.real] {
		return nil
	}
	l, err := w.list(f)
	if isAbsent(err) || errors.Is(err, fs.ErrPermission) || l.Installed && !isRoot {
		return nil
	} else if err = errors.Join(err, w.ctx.Err()); err != nil {
		return err
	}
	w.seen[f.real] = true
	if l.HasGit && !isRoot && f.path == f.real { // a submodule, or a clone
		f.tree = w.tree(f.real)
		if err := w.addTracked(f); err != nil {
			return err
		}
	}
	ignored, err := f.tree.ignored(f.real, slices.Concat(l.Files, l.Folders, l.Links)...)
	if err != nil {
		return err
	}
	holdsResults := !isRoot && !f.inConfig && (f.isOutput || l.HasWeights) && !l.HasSource
	for _, name := range l.Files {
		path, k := filepath.Join(f.path, name), kindOf(name, f.inConfig)
		switch {
		case w.files[path].tracked:
		case ignored[name] && k == pythonSource:
			w.unsaved = append(w.unsaved, path)
		case ignored[name], k == configuration && (holdsResults || !f.inConfig && isResult(name)):
		default:
			if err := w.add(path, k, false); err != nil {
				return err
			}
		}
	}
	return w.descend(f, l, ignored)
}

func (w *walker) descend(f folder, l listing, ignored map[string]bool) error {
	var imported map[string]bool
	if f.shallow {
		imported = importsBeside(f.path, l.Files)
	}
	for i, name := range slices.Concat(l.Folders, l.Links) {
		child := folder{path: filepath.Join(f.path, name), real: filepath.Join(f.real, name), tree: f.tree}
		child.inConfig = f.inConfig || hasWord(name, configWords)
		child.isOutput = isOutputFolder(name) && !child.inConfig
		isPackage := func() bool { return exists(child.path + "/__init__.py") }
		switch {
		case text.OneOf(name, installedFolders), name[0] == '.' && (f.shallow || !hasWord(name, configWords)):
			continue
		case ignored[name]:
			if isPackage() {
				w.unsaved = append(w.unsaved, child.path+"/__init__.py")
			}
			continue
		case f.shallow && !child.inConfig && !imported[name] && !isPackage():
			continue
		case (text.OneOf(name, toolFolders) || f.isOutput && !l.HasSource) && !f.inConfig && !isPackage():
			continue
		case i >= len(l.Folders) && !w.follows(&child):
			continue
		}
		if err := w.walk(child, false); err != nil {
			return err
		}
	}
	return nil
}

// follows reports whether a link leads to a folder of code outside the project, and points f there.
// Most such links lead to data, which may take hours to list.
func (w *walker) follows(f *folder) bool {
	target, err := filepath.EvalSymlinks(f.real)
	if err != nil || isFile(target) {
		return false
	}
	// A folder above the link that is being searched is in the project, and so is all that it holds.
	for dir := filepath.Dir(f.real); w.seen[dir] && !isWide(dir, w.home); dir = filepath.Dir(dir) {
		if _, inside := within(dir, target); inside {
			relative, _ := filepath.Rel(filepath.Dir(f.real), target) // both are absolute
			w.links = append(w.links, link{f.path, relative})
			return false
		}
	}
	if _, leadsUp := within(target, f.real); leadsUp {
		return false
	}
	f.real, f.tree = target, nil
	f.shallow = !f.inConfig && !exists(target+"/__init__.py")
	return !f.shallow || startsWithPython(target)
}

func startsWithPython(dir string) bool {
	opened, err := os.OpenFile(dir, unix.O_DIRECTORY, 0)
	if err != nil {
		return false
	}
	defer opened.Close()
	names, _ := opened.Readdirnames(500)
	return slices.ContainsFunc(names, func(name string) bool { return kindOf(name, false) == pythonSource })
}

func (w *walker) list(f folder) (listing, error) {
	fd, now, err := openStamped(f.real, unix.S_IFDIR)
	if err != nil {
		return listing{}, err
	}
	dir := os.NewFile(uintptr(fd), f.real)
	defer dir.Close()
	if known := w.old.Folders[f.real]; known.Stamp == now && known.InConfig == f.inConfig {
		w.fresh.Folders[f.real] = known
		return known, nil
	}
	l, settled := listing{Stamp: now, InConfig: f.inConfig}, now.settled()
	for err == nil && len(l.Files) <= maxFiles {
		var entries []fs.DirEntry
		entries, err = dir.ReadDir(4096)
		for _, entry := range entries {
			l.add(entry)
		}
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return l, err
	}
	slices.Sort(l.Folders)
	slices.Sort(l.Links)
	if settled && err != nil {
		w.fresh.Folders[f.real], w.learned = l, true
	}
	return l, nil
}

const environmentMarks = "pyvenv.cfg conda-meta CACHEDIR.TAG"

func (l *listing) add(entry fs.DirEntry) {
	name := entry.Name()
	ending := filepath.Ext(name)
	switch k := kindOf(name, l.InConfig); {
	case name == ".git":
		l.HasGit = true
	case text.OneOf(name, environmentMarks) || ending == ".dist-info":
		l.Installed = true
	case entry.IsDir():
		l.Folders = append(l.Folders, name)
	case k != data:
		l.Files = append(l.Files, name)
		l.HasSource = l.HasSource || k != configuration
	case text.OneOf(ending, weightEndings):
		l.HasWeights = true
	case entry.Type() == fs.ModeSymlink && ending == "": // a data set can be a million links to pictures
		l.Links = append(l.Links, name)
	}
}

// addImports adds each name in the import statements of Python source.
func addImports(names map[string]bool, source []byte) {
	for line := range bytes.Lines(source) {
		if line = bytes.TrimSpace(line); !bytes.HasPrefix(line, []byte("import ")) && !bytes.HasPrefix(line, []byte("from ")) {
			continue
		}
		for name := range strings.FieldsFuncSeq(string(line), func(r rune) bool { return strings.ContainsRune(" .,;()", r) }) {
			names[name] = true
		}
	}
}

func importsBeside(dir string, files []string) map[string]bool {
	names := map[string]bool{}
	for _, name := range files {
		if kindOf(name, false) == pythonSource {
			source, _ := readFile(filepath.Join(dir, name)) // what cannot be read imports nothing
			addImports(names, source)
		}
	}
	return names
}
