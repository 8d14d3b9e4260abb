package code

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/naming/mask"
)

// Request says whose code to look for.
type Request struct {
	// Directory is where the commands will run, and Env their environment.
	Directory string
	Commands  []Command
	Env       mask.Env
	// Skip holds devtop's own directories.
	Skip []string
}

// Snapshot is the code that was found, before it is saved.
type Snapshot struct {
	manifest
	git  gitState
	time time.Time
	// cache is nil if the stored one is still right.
	cache *cache
}

// ErrTooLarge is matched by the error for a project that is past the limit of files or of bytes.
var ErrTooLarge = errors.New("the project is too large to save")

// Scan finds the code of some commands. It writes nothing.
func (s Store) Scan(ctx context.Context, r Request) (*Snapshot, error) {
	dir, home := resolve(r.Directory), homeOf(r.Env)
	snapshot := &Snapshot{manifest: manifest{project: cmp.Or(topOf(dir, home), dir)}, time: time.Now().UTC()}
	plan := readCommands(r.Commands, dir, r.Env, &snapshot.manifest, "")
	snapshot.roots = findRoots(snapshot.project, home, plan)

	top := ""
	if len(snapshot.roots) > 0 {
		top = topOf(snapshot.roots[0].dir, home)
	}
	var asking sync.WaitGroup
	if top != "" {
		asking.Go(func() { snapshot.git = readGitState(ctx, top, r.Env.List()) })
	}
	err := s.search(ctx, snapshot, r, slices.Sorted(maps.Keys(plan.named)))
	asking.Wait()
	snapshot.git.edited = snapshot.git.edited || snapshot.git.known && slices.ContainsFunc(snapshot.files, func(f file) bool {
		_, inside := within(top, f.path)
		return inside && !f.tracked && resolveFolder(f.path) == f.path
	})
	return snapshot, cmp.Or(ctx.Err(), err)
}

func homeOf(env mask.Env) string { return resolve(cmp.Or(env["HOME"], "/")) }

// findRoots returns the project, the folders of the scripts, and the projects that Python imports from.
func findRoots(project, home string, p *plan) (roots []root) {
	added := map[string]bool{}
	add := func(dir string, shallow bool) {
		if !added[dir] {
			added[dir] = true
			roots = append(roots, root{dir, shallow || isWide(dir, home)})
		}
	}
	fromHome := isWide(project, home)
	if !fromHome {
		add(project, false)
	}
	for _, path := range slices.Sorted(maps.Keys(p.named)) {
		dir := filepath.Dir(resolve(path))
		if !p.named[path].run || added[dir] || inEnvironment(dir, home) {
			continue
		}
		if top := topOf(dir, home); top != "" {
			add(top, false)
		}
		add(dir, !fromHome) // the search of its project may have passed over it
	}
	for _, dir := range slices.Concat(editableProjects(p), ownImportPaths(p, home)) {
		add(dir, false)
	}
	return roots
}

// search fills in the files under the snapshot's roots, and the named ones.
func (s Store) search(ctx context.Context, snapshot *Snapshot, r Request, named []string) error {
	w := &walker{
		ctx: ctx, env: r.Env.List(), home: homeOf(r.Env), old: s.readCache(snapshot.project),
		fresh: cache{cacheVersion, map[string]fileState{}, map[string]listing{}},
		seen:  map[string]bool{resolve(s.Dir): true}, trees: map[string]*workTree{}, files: map[string]file{},
	}
	defer w.close()
	for _, dir := range r.Skip {
		w.seen[resolve(dir)] = true
	}
	var err error
	for _, r := range snapshot.roots {
		if err == nil {
			err = w.walkRoot(r)
		}
	}
	for _, path := range named {
		if err == nil {
			err = w.addNamed(&snapshot.manifest, path)
		}
	}
	snapshot.files = slices.SortedFunc(maps.Values(w.files), func(a, b file) int { return strings.Compare(a.path, b.path) })
	if errors.Is(err, errTooMany) {
		return snapshot.tooLarge(fmt.Sprint(maxFiles, " files"), func(file) int64 { return 1 }, func(n int64) string { return text.Count(int(n), "file") })
	} else if err != nil {
		return err
	}
	if err := w.measure(&snapshot.manifest); err != nil {
		return err
	}
	snapshot.links = slices.DeleteFunc(w.links, func(l link) bool { return !snapshot.holdsCode(resolve(l.path)) })
	// Without these, a module in a folder that was not searched would later pass for a new one.
	w.unsaved = append(w.unsaved, snapshot.addedModules(w.seen)...)
	slices.Sort(w.unsaved)
	for _, path := range slices.Compact(w.unsaved) {
		snapshot.unsaved = append(snapshot.unsaved, unsavedFile{path, versionOf(path)})
	}
	if w.learned {
		snapshot.cache = &w.fresh
	}
	return nil
}

// addNamed takes a file that a command names, even from a folder that is passed over.
func (w *walker) addNamed(m *manifest, path string) error {
	k := kindOfNamed(m.shown(path), path)
	dir := filepath.Dir(path)
	if _, found := w.files[path]; found || k == data || k == configuration && isResult(filepath.Base(path)) || inEnvironment(dir, w.home) {
		return nil
	}
	inside := slices.ContainsFunc(m.roots, func(r root) bool {
		_, ok := within(r.dir, path)
		return ok
	})
	tree := w.tree(topOf(dir, w.home))
	if inside && resolve(dir) == dir {
		ignored, err := tree.ignored(dir, filepath.Base(path))
		if inside = !ignored[filepath.Base(path)]; err != nil {
			return err
		}
	}
	if !inside {
		w.unsaved = append(w.unsaved, path)
		return nil
	}
	return w.add(path, k, tree.tracks(path))
}

// kindOfNamed also knows a notebook, and a script with no ending, which count only where a command names them.
func kindOfNamed(relative, path string) kind {
	switch k := kindAt(relative); {
	case k != data:
		return k
	case filepath.Ext(path) == ".ipynb":
		return configuration // as a job may write it, too
	case filepath.Ext(path) == "":
		start, _ := readStart(path, 256) // what cannot be read is no script
		return kindOfScript(start)
	}
	return data
}

// measure gives the files their sizes and then, if those are within the limit, their digests.
func (w *walker) measure(m *manifest) error {
	stamps, errs := make([]stamp, len(m.files)), make([]error, len(m.files))
	inParallel(len(m.files), func(i int) { stamps[i], errs[i] = stampOf(m.files[i].path) })
	var total int64
	for i := range m.files {
		if f := &m.files[i]; f.kind == configuration && stamps[i].Size > maxConfigBytes {
			errs[i] = errWrongType
			w.unsaved = append(w.unsaved, f.path)
		} else {
			f.size, f.mode = stamps[i].Size, stamps[i].Mode
			total += f.size
		}
	}
	if total > maxBytes {
		return m.tooLarge(units.Size(maxBytes), func(f file) int64 { return f.size }, func(n int64) string { return units.Size(uint64(n)) })
	}
	settled := make([]bool, len(m.files))
	inParallel(len(m.files), func(i int) {
		if errs[i] == nil && w.ctx.Err() == nil {
			settled[i] = stamps[i].settled()
			m.files[i].digest, errs[i] = w.old.digest(m.files[i].path, stamps[i])
		}
	})
	readable := m.files[:0]
	for i, f := range m.files {
		switch {
		case errors.Is(errs[i], fs.ErrPermission): // nor can the job read it, as it is
			w.unsaved = append(w.unsaved, f.path)
		case isAbsent(errs[i]):
		case errs[i] != nil:
			return errs[i]
		default:
			if readable = append(readable, f); settled[i] {
				w.fresh.Files[f.path] = fileState{stamps[i], f.digest}
				w.learned = w.learned || w.old.Files[f.path].Stamp != stamps[i]
			}
		}
	}
	m.files = readable
	return nil
}

// tooLarge names the three folders that weigh most.
func (m *manifest) tooLarge(limit string, weigh func(file) int64, show func(int64) string) error {
	weights := map[string]int64{}
	for _, f := range m.files {
		folder := filepath.Dir(f.path)
		for _, r := range slices.Backward(m.roots) {
			if relative, ok := within(r.dir, filepath.Dir(f.path)); ok {
				first, _, _ := strings.Cut(relative, "/")
				folder = filepath.Join(r.dir, first)
			}
		}
		weights[folder] += weigh(f)
	}
	folders := slices.Sorted(maps.Keys(weights))
	slices.SortStableFunc(folders, func(a, b string) int { return cmp.Compare(weights[b], weights[a]) })
	var largest []string
	for _, folder := range folders[:min(len(folders), 3)] {
		largest = append(largest, fmt.Sprintf("%s/ (%s)", text.Clean(m.shown(folder)), show(weights[folder])))
	}
	return fmt.Errorf("%w: it has over %s of source and configuration, most of all in %s; have git ignore what is not code, or submit with --live",
		ErrTooLarge, limit, strings.Join(largest, ", "))
}
