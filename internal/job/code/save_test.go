package code

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func empty(paths string) files {
	all := files{}
	for path := range strings.FieldsSeq(paths) {
		all[path] = ""
	}
	return all
}

func TestCodeIsSavedAndAllElseIsNot(t *testing.T) {
	t.Parallel()
	const code = `train.py run.sh Makefile kernel.cu data/loader.py conf/data/a.yaml conf/logs/b.json ds_config.json pyproject.toml
		results/plot.py .env models/net.py models/net.yaml`
	l := newLab(t, empty(code+` data/a.jpg data/labels.json results.json results.yaml loss.csv a.log model.pt notes.ipynb
		outputs/1/.hydra/config.yaml outputs/1/config.yaml outputs/1/code/train.py wandb/run/config.yaml models/best.pt
		step-500/config.json step-500/model.safetensors venv/pyvenv.cfg venv/bin/x.py env/conda-meta/history env/x.py
		__pycache__/x.py .cache/x.py state/jobs/x.py`))
	snapshot, err := l.store.Scan(t.Context(), Request{Directory: l.dir, Env: l.env, Skip: []string{l.dir + "/state"}})
	l.must(err)
	saved, err := l.store.Save(snapshot)
	l.must(err)
	l.wantPaths("saved", (&queued{lab: l, start: Start{Code: saved}}).saved(), strings.Fields(code)...)
	if saved.Commit != "" || saved.Dirty != nil {
		t.Errorf("without git: %+v", saved)
	}
}

func TestGitSaysWhatTheProjectIsAndWhetherItIsEdited(t *testing.T) {
	t.Parallel()
	l := newLab(t, files{"exp/train.py": "", "lib.py": "", "outputs/kept.yaml": "", ".gitignore": "secret*\n/build/\n*.toml\n!good.toml\n", "secret.yaml": "", "build/a.py": ""})
	l.commit()
	commit, index := strings.TrimSpace(l.sh("git rev-parse HEAD")), l.sh("touch lib.py; cksum .git/index")
	project := l.dir
	l.dir += "/exp"
	l.edit(files{"data.csv": ""})
	clean := l.submit(args("python3 train.py"))
	l.wantPaths("saved", clean.saved(), "exp/train.py", "lib.py", "outputs/kept.yaml")
	l.edit(empty("good.toml bad.toml :odd.py"))
	untracked := l.submit(args("python3 train.py"))
	l.wantPaths("saved", untracked.saved(), "exp/train.py", "exp/good.toml", "exp/:odd.py", "lib.py", "outputs/kept.yaml")
	l.edit(files{"good.toml": gone, ":odd.py": gone, "train.py": edited})
	for job, dirty := range map[*queued]bool{clean: false, untracked: true, l.submit(args("python3 train.py")): true} {
		if c := job.start.Code; c.Commit != commit || *c.Dirty != dirty {
			t.Errorf("got %s and %t, want %s and %t", c.Commit, *c.Dirty, commit, dirty)
		}
	}
	if l.dir = project; l.sh("cksum .git/index") != index {
		t.Error("git's index was written")
	}
}

func TestAJobOutlivesACheckoutAndASubmoduleIsSaved(t *testing.T) {
	t.Parallel()
	l := newLab(t, files{"../lib/net.py": "print('net')", "../lib/.gitignore": "local.py", "train.py": edited})
	const commit = "git add -A && git -c user.name=a -c user.email=a@example.com commit -qm work"
	l.commit()
	l.sh("(cd ../lib && git init -q . && " + commit + ") && git checkout -qb new && git -c protocol.file.allow=always submodule -q add ../lib lib")
	l.edit(files{"train.py": "import lib.net, model", "model.py": "print('model')", "lib/local.py": ""})
	l.sh(commit)
	job := l.submit(args("python3 train.py"))
	l.wantPaths("saved", job.saved(), "lib/net.py", "model.py", "train.py")
	if *job.start.Code.Dirty {
		t.Error("it is dirty")
	}
	l.sh("git checkout -q --recurse-submodules -")
	l.wantOutput(job.run(), "net\nmodel\n")
}

func TestFromAHomeOnlyWhatLiesBesideTheScriptIsSaved(t *testing.T) {
	t.Parallel()
	l := newLab(t, nil)
	l.dir = l.home
	l.edit(empty("notes.py work/train.py work/net/a.py other/b.py nets/c.py pkg/__init__.py .config/d.yaml"))
	l.edit(files{"top.py": "import nets.c"})
	l.wantPaths("saved", l.submit(Command{Text: "cd work && python3 train.py"}).saved(), "work/net/a.py", "work/train.py")
	l.wantPaths("saved", l.submit(args("python3 top.py")).saved(), "nets/c.py", "notes.py", "pkg/__init__.py", "top.py")
	l.wantPaths("saved", l.submit(args("sleep 1")).saved())
}

func TestAScriptBringsItsFolderWhereverThatIs(t *testing.T) {
	t.Parallel()
	l := newLab(t, empty("runs/a/train.py runs/a/net.py runs/b/train.py ../tools/eval.py ../tools/util.py ../tools/old/x.py ../setup.sh ../notes.py"))
	job := l.submit(Command{Text: "source ~/setup.sh; python3 runs/a/train.py && python3 ../tools/eval.py"})
	l.wantPaths("saved", job.saved(), "runs/a/net.py", "runs/a/train.py", "_outside/tools/eval.py", "_outside/tools/util.py")
	l.edit(files{"../setup.sh": "true"})
	l.wantPaths("missed", job.run().Outcome.Missed, l.home+"/setup.sh")
}

func TestOddFilesAreNoObstacle(t *testing.T) {
	t.Parallel()
	l := newLab(t, files{
		"train.py": "", "loop.py": "-> loop.py", "a": "-> b", "b": "-> a", "up": "-> ..", "here": "-> .", "dangling.py": "-> nowhere",
		"data": "-> ../set", "../set/1/x.yaml": "", "folder.py/x.py": "", "large.yaml": strings.Repeat("x", maxConfigBytes+1),
	})
	l.must(unix.Mkfifo(l.dir+"/pipe.py", 0o600))
	job := l.submit(args("python3 train.py"))
	l.wantPaths("saved", job.saved(), "folder.py/x.py", "train.py")
	l.wantPaths("not restored", job.run().Outcome.NotRestored)
}

func TestPastTheLimitTheLargestFoldersAreNamed(t *testing.T) {
	t.Parallel()
	l := newLab(t, files{"train.py": "1", "generated/deep/a.py": ""})
	l.must(os.Truncate(l.dir+"/generated/deep/a.py", maxBytes))
	_, err := l.scan(args("python3 train.py"))
	if !errors.Is(err, ErrTooLarge) || !strings.Contains(err.Error(), "in generated/ (512M), ./") || !strings.Contains(err.Error(), "--live") {
		t.Errorf("got %v", err)
	}
}

func storedBytes(l *lab) (total int) {
	for _, content := range tree(l.T, l.store.path(packsDir)) {
		total += len(content)
	}
	return total
}

func TestEqualCodeIsStoredOnceInPrivateAndCollected(t *testing.T) {
	t.Parallel()
	large := "#" + strings.Repeat("x", 10_000) + "\n"
	l := newLab(t, files{"a.py": large, "b.py": large, "train.py": "print('token')"})
	first := l.submit(args("python3 train.py"))
	if twin := newLab(t, tree(t, l.dir)).submit(args("python3 train.py")); twin.start.Code.ID != first.start.Code.ID {
		t.Error("equal code in another place has another id")
	}
	for i := range maxPacks - 2 {
		content := fmt.Append(nil, i)
		_, err := l.store.writePack(func(add func(digest, []byte)) error {
			add(digestOf(content), content)
			return nil
		})
		l.must(err)
	}
	var last *queued
	for i := range 4 {
		l.edit(files{"train.py": fmt.Sprintf("print(%d)", i)})
		last = l.submit(args("python3 train.py"))
	}
	if size := storedBytes(l); size > len(large)*3/2 || len(l.store.names(packsDir)) > maxPacks || last.start.Code.ID == first.start.Code.ID {
		t.Errorf("%d bytes are stored, in %q", size, l.store.names(packsDir))
	}
	l.wantOutput(first.run(), "token\n")
	l.must(filepath.Walk(l.store.Dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	}))

	never := func(string) bool { return false }
	l.must(l.store.Collect([]Saved{last.start.Code}, never))
	l.edit(files{"train.py": gone})
	l.wantOutput(last.run(), "3\n")
	if strings.Contains(fmt.Sprint(tree(t, l.store.Dir)), "token") {
		t.Error("code that no job has is still stored")
	}
	l.must(l.store.Collect(nil, never))
	l.wantPaths("left", slices.Sorted(maps.Keys(tree(t, l.store.Dir))))
}

func TestAJobWhoseCopyIsDamagedDoesNotStart(t *testing.T) {
	t.Parallel()
	l := newLab(t, files{"train.py": "print(1)"})
	job := l.submit(args("python3 train.py"))
	l.must(os.Truncate(glob(l.store.Dir, "packs/*")[0], 10))
	l.edit(files{"train.py": edited})
	job.start.Name = "1"
	if _, err := l.store.Prepare(job.start); err == nil || !strings.Contains(err.Error(), "train.py is missing or damaged") {
		t.Errorf("got %v", err)
	}
	l.edit(files{"train.py": "print(1)"})
	l.submit(job.start.Command)
	l.edit(files{"train.py": edited})
	l.wantOutput(job.run(), "1\n")
}

func TestDiffAndExport(t *testing.T) {
	t.Parallel()
	project := files{"train.py": "import net\nlr = 1\n", "net.py": "", "run.sh": "#!/bin/sh\npython3 train.py\n"}
	l := newLab(t, project)
	first := l.submit(args("./run.sh")).start.Code
	l.edit(files{"train.py": "import net\nlr = 2\n", "net.py": gone, "new.yaml": "a\n"})
	second := l.submit(args("./run.sh")).start.Code
	if outdated := l.store.Outdated(); !outdated(first) || outdated(second) {
		t.Error("it cannot tell old code from today's")
	}
	want := []Difference{
		{"net.py", "deleted", "Files a/net.py and /dev/null differ\n"},
		{"new.yaml", "added", "--- /dev/null\n+++ b/new.yaml\n@@ -0,0 +1 @@\n+a\n"},
		{"train.py", "edited", "--- a/train.py\n+++ b/train.py\n@@ -1,2 +1,2 @@\n import net\n-lr = 1\n+lr = 2\n"},
	}
	if got, err := l.store.DiffToday(t.Context(), first, Request{Env: l.env}); !slices.Equal(got, want) {
		t.Errorf("today: got %q, %v", got, err)
	}
	if got, err := l.store.Diff(first, l.store, second); !slices.Equal(got, want) {
		t.Errorf("another job: got %q, %v", got, err)
	}

	if _, err := l.store.Export(first, l.dir); err == nil {
		t.Error("it exported over the project")
	}
	l.dir = l.home + "/exported"
	if n, err := l.store.Export(first, l.dir); n != 3 || !maps.Equal(tree(t, l.dir), project) {
		t.Errorf("it exported %d files: %v", n, err)
	}
	l.sh("./run.sh")
}
