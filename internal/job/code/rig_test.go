package code

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/devtop/devtop/internal/dev/testrig"
	"github.com/devtop/devtop/internal/naming/mask"
)

// files maps paths to contents. In an edit, gone deletes one.
type files map[string]string

const gone = "\x00gone"

// lab is a user with a home, a project in it and a store.
type lab struct {
	*testing.T
	home, dir string
	store     Store
	env       mask.Env
	runs      atomic.Int64
	// repeated says that the test has been run with another Python, which showed that its edits matter.
	repeated bool
}

// systemPython is the interpreter itself, as a shim before it needs the real home.
var systemPython = sync.OnceValue(func() string {
	out, _ := exec.Command("python3", "-c", "import sys; print(sys.executable)").Output()
	return strings.TrimSpace(string(out))
})

// fullPythons returns the interpreters that have Hydra, pip and setuptools: the oldest and the newest, in CI.
func fullPythons() []string { return filepath.SplitList(os.Getenv("DEVTOP_TEST_PYTHONS")) }

func newLab(t *testing.T, project files) *lab {
	t.Helper()
	if systemPython() == "" {
		testrig.Missing(t, "python3 is not installed")
	}
	python := append(fullPythons(), systemPython())[0] // a system's own may load much at each start
	home := resolve(t.TempDir())
	l := &lab{T: t, home: home, dir: home + "/my project", store: Store{home + "/.state/code"}}
	l.env = mask.Env{"HOME": home, "PATH": filepath.Dir(python) + ":/usr/bin:/bin", "LC_ALL": "C.UTF-8", "GIT_CONFIG_NOSYSTEM": "1"}
	l.must(os.Mkdir(l.dir, 0o755))
	l.edit(project)
	return l
}

// onEachPython runs a test with python3 standing for each interpreter in turn.
func onEachPython(t *testing.T, project files, test func(*lab)) {
	pythons := fullPythons()
	if len(pythons) == 0 || testing.Short() {
		pythons = []string{systemPython()}
	}
	for i, python := range pythons {
		t.Run(filepath.Base(resolve(python)), func(t *testing.T) {
			t.Parallel()
			l := newLab(t, project)
			l.env["PATH"] = filepath.Dir(python) + ":/usr/bin:/bin"
			l.repeated = i > 0
			test(l)
		})
	}
}

func (l *lab) must(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

// edit writes files, of which those that start with #! can be run. "-> target" makes a link.
func (l *lab) edit(edits files) {
	l.Helper()
	for name, content := range edits {
		if content == gone {
			l.must(os.RemoveAll(filepath.Join(l.dir, name)))
		}
	}
	for name, content := range edits {
		if content == gone {
			continue
		}
		path := filepath.Join(l.dir, name)
		l.must(os.MkdirAll(filepath.Dir(path), 0o755))
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			l.must(errors.Join(os.RemoveAll(path), os.Symlink(target, path)))
		} else if strings.HasPrefix(content, "#!") {
			// Written here, it could be busy when it is run, as parallel tests fork with it open.
			l.sh(`printf %s "$1" >"$2" && chmod 755 "$2"`, content, path)
		} else {
			l.must(os.WriteFile(path, []byte(content), 0o644))
		}
	}
}

func (l *lab) sh(script string, args ...string) string {
	l.Helper()
	out, status := l.exec(Command{Args: append([]string{"sh", "-c", script, "sh"}, args...)}, l.env)
	if status != 0 {
		l.Fatalf("%s exited with %d:\n%s", script, status, out)
	}
	return out
}

func (l *lab) commit() {
	l.Helper()
	testrig.Need(l, "git")
	l.sh("git init -q . && git add -A && git -c user.name=a -c user.email=a@example.com commit -qm work")
}

func (l *lab) exec(c Command, env mask.Env) (output string, status int) {
	args := c.Args
	if args == nil {
		args = []string{"bash", "-c", c.Text}
	}
	cmd := exec.Command("/usr/bin/env", args...)
	cmd.Dir, cmd.Env = l.dir, env.List()
	out, _ := cmd.CombinedOutput()
	return string(out), cmd.ProcessState.ExitCode()
}

func args(line string) Command { return Command{Args: strings.Fields(line)} }

// queued is a job that has been submitted.
type queued struct {
	*lab
	start   Start
	earlier EarlierRuns
}

func (l *lab) scan(commands ...Command) (*Snapshot, error) {
	return l.store.Scan(l.Context(), Request{Directory: l.dir, Commands: commands, Env: l.env})
}

func (l *lab) submit(c Command) *queued {
	l.Helper()
	snapshot, err := l.scan(c)
	l.must(err)
	saved, err := l.store.Save(snapshot)
	l.must(err)
	q := &queued{lab: l, start: Start{Code: saved, Directory: l.dir, Command: c, Env: l.env}}
	q.start.Earlier = func() (EarlierRuns, error) { return q.earlier, nil }
	return q
}

func (q *queued) prepare() *Run {
	q.Helper()
	q.start.Name = fmt.Sprint(q.runs.Add(1))
	run, err := q.store.Prepare(q.start)
	q.must(err)
	return run
}

type ended struct {
	Earlier
	output string
	status int
}

func (l *lab) finish(run *Run) (e ended) {
	e.From = time.Now()
	e.output, e.status = l.exec(run.Command, run.Env)
	e.To, e.Outcome = time.Now(), run.Finish()
	return e
}

func (q *queued) run() ended {
	q.Helper()
	return q.finish(q.prepare())
}

// saved returns the paths that the job has a copy of.
func (q *queued) saved() (paths []string) {
	q.Helper()
	m, err := q.store.manifest(q.start.Code)
	q.must(err)
	for _, f := range m.files {
		paths = append(paths, m.portable(f.path))
	}
	slices.Sort(paths)
	return paths
}

func (l *lab) wantPaths(what string, got []string, want ...string) {
	l.Helper()
	if slices.Sort(want); !slices.Equal(got, want) {
		l.Errorf("%s: got %q, want %q", what, got, want)
	}
}

func (l *lab) wantOutput(e ended, want string) {
	l.Helper()
	if e.output != want || e.status != 0 {
		l.Errorf("it exited with %d, and printed\n%s\nwant\n%s", e.status, e.output, want)
	}
}

// sameAsUnedited checks that edits in the queue change nothing that a command prints, nor its exit code.
func (l *lab) sameAsUnedited(c Command, edits files) ended {
	l.Helper()
	want, status := l.exec(c, l.env)
	job := l.submit(c)
	l.edit(edits)
	got := job.run()
	if got.output != want || got.status != status {
		l.Errorf("it exited with %d, and printed\n%s\nUnedited, it exits with %d, and prints\n%s", got.status, got.output, status, want)
	}
	if l.repeated {
		return got
	}
	if live, _ := l.exec(c, l.env); live == want {
		l.Errorf("the edits make no difference to\n%s", want)
	}
	return got
}

// tree returns the files under a folder, without Python's compiled ones.
func tree(t *testing.T, dir string) files {
	found := files{}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.Contains(path, "__pycache__") {
			return err
		}
		content, err := os.ReadFile(path)
		found[path[len(dir)+1:]] = string(content)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}
