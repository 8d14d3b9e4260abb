package code

import (
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/devtop/devtop/internal/naming/mask"
)

//go:embed hook/*.py
var embedded embed.FS

// What the folder of a run holds, besides the saved scripts and files.
const (
	hookFolder   = "devtop-hook"
	pickName     = "pick"
	changesName  = "changes"
	expectedName = "expected"
	marksFolder  = "marks"
)

// Start is an attempt that is about to start.
type Start struct {
	// Name tells it from all others in the store, and can be a file's name.
	Name      string
	Code      Saved
	Directory string
	Command   Command
	Env       mask.Env
	// Earlier is called only if a file has changed.
	Earlier func() (EarlierRuns, error)
}

// EarlierRuns holds the runs of the jobs that a job comes after, and its own earlier attempts.
type EarlierRuns struct{ After, Attempts []Earlier }

// Earlier is a run that has ended, and whose results must stand.
type Earlier struct {
	From, To time.Time
	Outcome  Outcome
}

// changed reports whether a file changed during the run. A file system's clock lags by a tick.
func (e Earlier) changed(path string, now stamp) bool {
	during := func(nanoseconds int64) bool {
		t := time.Unix(0, nanoseconds)
		return t.After(e.From.Add(-10*time.Millisecond)) && !t.After(e.To)
	}
	return during(now.Modified) || during(now.Changed) || slices.Contains(e.Outcome.Edited, path) || slices.Contains(e.Outcome.Written, path)
}

// Run is an attempt with its code. One with only a Command and an Env has no saved code.
type Run struct {
	// Command and Env are what to start. Env is the one that was given, if nothing has changed.
	Command Command
	Env     mask.Env

	store    Store
	name     string
	manifest *manifest
	atStart  []fileState
	plan     *plan
	changes  []change
	// left holds the changed paths that are read as they are.
	left []string
}

// change is a file that the hook knows of, by its place in the list.
type change struct {
	path string
	// saved is nil for an added module.
	saved *file
	now   stamp
}

func (r *Run) dir() string { return r.store.path(runsDir, r.name) }

// Prepare compares today's files with the saved ones. After an error, the job must not start.
func (s Store) Prepare(start Start) (*Run, error) {
	m, err := s.manifest(start.Code)
	if err != nil {
		return nil, err
	}
	r := &Run{Command: start.Command, Env: start.Env, store: s, name: start.Name, manifest: m, atStart: s.look(m), left: m.changedUnsaved()}
	added, err := r.findChanges(start)
	if err != nil {
		return nil, err
	}
	defer m.close()
	if err := os.RemoveAll(r.dir()); err != nil { // a supervisor that died may have begun it
		return nil, err
	}
	r.plan = readCommands([]Command{start.Command}, resolve(start.Directory), start.Env, m, r.dir())
	if len(r.changes)+len(added)+len(r.left) == 0 && m.unreadable != nil {
		return r, nil // the files themselves will do
	}
	if len(r.changes) > 0 || m.mayImport(added) {
		for _, path := range added {
			now, _ := stampOf(path)
			r.changes = append(r.changes, change{path: path, now: now})
		}
		err = r.serveFiles()
	}
	if err == nil {
		err = r.serveScripts()
	}
	if expected := r.Expected(); err == nil && expected.NotRestored != nil {
		content, _ := json.Marshal(expected) // lists of strings cannot fail
		err = r.write(expectedName, content, 0o600)
	}
	if err = errors.Join(err, m.unreadable); err != nil {
		_ = os.RemoveAll(r.dir())
		return nil, err
	}
	return r, nil
}

// findChanges lists the changed files that are not results, and returns the added modules that are none.
func (r *Run) findChanges(start Start) (added []string, err error) {
	var changes []change
	for i := range r.manifest.files {
		if f := &r.manifest.files[i]; r.atStart[i].Digest != f.digest {
			changes = append(changes, change{f.path, f, r.atStart[i].Stamp})
		}
	}
	if added = r.manifest.addedModules(nil); len(changes)+len(added) == 0 {
		return nil, nil
	}
	earlier, err := start.Earlier()
	if err != nil {
		return nil, err
	}
	isOld := func(e Earlier) bool { return e.To.Before(start.Code.Time) } // what it wrote is in the copy
	after, attempts := slices.DeleteFunc(earlier.After, isOld), slices.DeleteFunc(earlier.Attempts, isOld)
	for _, c := range changes {
		mayBeResult := c.saved.kind == configuration && !c.saved.tracked
		during := func(e Earlier) bool { return e.changed(c.path, c.now) }
		switch {
		case mayBeResult && slices.ContainsFunc(after, during):
		case slices.ContainsFunc(attempts, func(e Earlier) bool { return slices.Contains(e.Outcome.Written, c.path) }):
		case mayBeResult && !hasWord(r.manifest.shown(c.path), configWords) && slices.ContainsFunc(attempts, during):
			r.left = append(r.left, c.path) // nobody saw who wrote it, and it may be what the job resumes from
		default:
			r.changes = append(r.changes, c)
		}
	}
	return slices.DeleteFunc(added, func(path string) bool {
		now, _ := stampOf(path)
		during := func(e Earlier) bool { return e.changed(path, now) }
		return slices.ContainsFunc(after, during) || slices.ContainsFunc(attempts, during)
	}), nil
}

// serveFiles puts the hook and the changed files in the folder of the run, and points the environment at it.
func (r *Run) serveFiles() error {
	if strings.Contains(r.dir(), ":") {
		return fmt.Errorf("PYTHONPATH cannot hold %s, as it has a colon: set XDG_STATE_HOME to a path with none", r.store.Dir)
	}
	hook, _ := fs.Sub(embedded, "hook") // only a bad name fails
	if err := errors.Join(os.MkdirAll(filepath.Join(r.dir(), marksFolder), 0o700), os.CopyFS(r.plan.hookDir(), hook), r.writeChanges()); err != nil {
		return err
	}
	r.Env = maps.Clone(r.Env)
	if r.Env["PYTHONPATH"] != "" {
		r.Env["PYTHONPATH"] = ":" + r.Env["PYTHONPATH"]
	}
	r.Env["PYTHONPATH"] = r.plan.hookDir() + r.Env["PYTHONPATH"]
	return nil
}

// WithoutHook returns a job's environment as it was submitted, for the jobs that it submits itself.
func WithoutHook(env mask.Env) mask.Env {
	dirs := filepath.SplitList(env["PYTHONPATH"])
	others := slices.DeleteFunc(slices.Clone(dirs), func(dir string) bool { return filepath.Base(dir) == hookFolder })
	if len(others) == len(dirs) {
		return env
	}
	env = maps.Clone(env)
	if env["PYTHONPATH"] = strings.Join(others, ":"); len(others) == 0 {
		delete(env, "PYTHONPATH")
	}
	return env
}

func (r *Run) write(name string, content []byte, mode fs.FileMode) error {
	return writeNew(filepath.Join(r.dir(), name), content, mode)
}

func writeNew(path string, content []byte, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(content)
	return errors.Join(err, f.Chmod(mode), f.Close())
}

// The fields that the list of changes has for each file. hook/_devtop_changes.py reads it.
const (
	fieldPath = iota
	fieldShown
	fieldRule
	fieldStamp
	fieldKept
	fieldFolder
	fieldCount
)

func (r *Run) writeChanges() error {
	var list []string
	for i, c := range r.changes {
		// A file that changes again was written either by the job or by its user. Python source is taken
		// to be the user's work, and stays as it was saved. Other files give way, lest a result be hidden.
		u, rule := r.plan.named[c.path], "yields"
		switch {
		case c.saved == nil:
			rule = "added"
		case u.written:
			rule = "written"
		case c.saved.kind == pythonSource && !r.plan.generates:
			rule = "stays"
		}
		var fields [fieldCount]string
		fields[fieldPath], fields[fieldShown] = resolveFolder(c.path), r.manifest.shown(c.path)
		fields[fieldRule], fields[fieldKept] = rule, r.keptPath(c)
		if c.now != (stamp{}) {
			fields[fieldStamp] = fmt.Sprint(c.now.Inode, c.now.Size, c.now.Modified)
		}
		// A deleted folder with only such files may be an old run's, which the job must not take for its own.
		if c.saved != nil && (c.saved.kind != configuration || c.saved.tracked || u.read || hasWord(filepath.Dir(fields[fieldShown]), configWords)) {
			fields[fieldFolder] = "shown"
		}
		if list = append(list, fields[:]...); c.saved == nil {
			continue
		}
		// The folder is private, and the job's own copies of the file should get its real mode.
		if err := r.write(filepath.Join("files", strconv.Itoa(i)), r.manifest.read(c.path), c.saved.mode|0o400); err != nil {
			return err
		}
		if !u.written {
			continue
		}
		if newer, err := readFile(c.path); err == nil { // the hook does not see a shell's writes coming
			if err := writeNew(r.keptPath(c), newer, 0o600); err != nil && !errors.Is(err, fs.ErrExist) {
				return err
			}
		}
	}
	return r.write(changesName, []byte(strings.Join(list, "\x00")), 0o600)
}

func (r *Run) keptPath(c change) string {
	return r.store.path(keptDir, r.name, r.manifest.portable(c.path))
}
