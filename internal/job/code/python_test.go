package code

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

const edited = "print('edited')\n"

func TestAnUnchangedJobStartsAsItWasGiven(t *testing.T) {
	t.Parallel()
	l := newLab(t, files{"train.py": "print(1)", "data.csv": "1"})
	job := l.submit(args("python3 train.py"))
	l.edit(files{"train.py": "print(1)", "data.csv": "2", "plot.py": "", "new.yaml": ""})
	run := job.prepare()
	if !slices.Equal(run.Command.Args, job.start.Command.Args) || !maps.Equal(run.Env, l.env) || exists(run.dir()) {
		t.Errorf("it runs %q with %v", run.Command.Args, run.Env)
	}
	if o := run.Finish(); o.Restored != nil || o.NotRestored != nil {
		t.Errorf("got %+v", o)
	}
}

func TestPythonGivesWhatAnUneditedRunGives(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		command        string
		project, edits files
		restored       string
	}{
		"the script's own view": {
			"python3 sub/train.py a b",
			files{"sub/train.py": `"""Doc."""
import sys, inspect
print(sys.argv, sys.path, __file__, __spec__, __package__, __doc__, type(__loader__), sorted(globals()))
print(inspect.getsource(sys.modules[__name__]), "runpy" in sys.modules, len(sys.path_hooks))
sys.exit(3)`},
			files{"sub": gone}, "sub/train.py",
		},
		"a traceback": {
			"python3 train.py",
			files{"train.py": "import model\nprint('before')\nmodel.fit()\n", "model.py": "def fit():\n    open('absent.yaml')\n"},
			files{"train.py": edited, "model.py": "\n" + edited}, "model.py train.py",
		},
		"a traceback that the job prints": {
			"python3 train.py",
			files{"train.py": "import os, traceback\nfor f in open, os.stat, os.listdir, os.remove:\n  try: f('absent.py')\n  except OSError: traceback.print_exc()\n", "old.py": ""},
			files{"train.py": edited, "old.py": gone}, "train.py",
		},
		"an interrupt":               {"python3 train.py", files{"train.py": "raise KeyboardInterrupt\n"}, files{"train.py": edited}, "train.py"},
		"a syntax error":             {"python3 train.py", files{"train.py": "x = 1\ny = = 2\n"}, files{"train.py": edited + edited}, "train.py"},
		"a syntax error in a module": {"python3 a.py", files{"a.py": "import b\n", "b.py": "x = 1\ny = = 2\n"}, files{"b.py": edited + edited}, "b.py"},
		"a module run with -m": {
			"python3 -m pkg.train",
			files{"pkg/__init__.py": "", "pkg/train.py": "from . import net\nprint(__name__, net.__file__)\n1 / 0\n", "pkg/net/__init__.py": ""},
			files{"pkg": gone}, "pkg/__init__.py pkg/net/__init__.py pkg/train.py",
		},
		"a script that is run by its #! line": {"./train.py", files{"train.py": "#!/usr/bin/env python3\nprint(__file__)\n"}, files{"train.py": gone}, "train.py"},
		"each way to read": {
			"python3 train.py",
			files{"conf/a.yaml": "a: 1", "conf/b.json": "{}", "setup.py": "x = 1", "train.py": `
import glob, os, pathlib, pickle, runpy, shutil
with open('conf/a.yaml') as f: print(f.name, f.read())
print(pathlib.Path('conf/b.json').read_bytes(), os.read(os.open(b'./conf/../conf/a.yaml', os.O_RDONLY), 99))
print(sorted(glob.glob('conf/*')), sorted(pathlib.Path().rglob('*.json')), sorted(os.listdir(b'conf')), os.path.getsize('conf/a.yaml'))
print(pathlib.Path('conf/b.json').exists(), os.access('conf/b.json', os.R_OK), runpy.run_path('setup.py')['x'])
print(open(shutil.copy('conf/a.yaml', 'copy.txt')).read(), os.stat('copy.txt').st_mode, pickle.loads(pickle.dumps(open)) is open)`},
			files{"conf/a.yaml": "a: 22", "conf/b.json": gone, "setup.py": "x = 2"}, "conf/a.yaml conf/b.json setup.py",
		},
		"a module that became a package": {
			"python3 train.py", files{"train.py": "import model", "model.py": "print(1)"},
			files{"model.py": gone, "model/__init__.py": edited}, "model.py",
		},
		"a new module with the name of another": {"python3 train.py", files{"train.py": "import csv\nprint(csv.QUOTE_ALL)"}, files{"csv.py": edited}, ""},
		"a package that loads all that it finds": {
			"python3 train.py",
			files{"train.py": "import nets", "nets/a.py": "print('a')", "nets/__init__.py": "import pkgutil\nfor m in pkgutil.iter_modules(__path__): __import__('nets.' + m.name)"},
			files{"nets/a.py": gone, "nets/b.py": "print('b')"}, "nets/a.py",
		},
		"workers and ranks": {
			"python3 train.py",
			files{"model.py": "N = 1", "rank.py": "import model\nprint('rank', model.N)", "train.py": `
import multiprocessing, subprocess, sys, model
def work(n): return n + model.N
if __name__ == '__main__':
    for method in 'spawn', 'forkserver':
        with multiprocessing.get_context(method).Pool(1) as pool: print(pool.map(work, [1]), flush=True)
    subprocess.run([sys.executable, '-u', 'rank.py'])`},
			files{"train.py": edited, "model.py": gone, "rank.py": edited}, "model.py rank.py train.py",
		},
		"links": {
			"python3 train.py",
			files{"train.py": "import common.util\nprint(open('now.yaml').read(), open('two.yaml').read())", "common": "-> ../shared", "../shared/util.py": "print(1)",
				"now.yaml": "-> one.yaml", "one.yaml": "1", "two.yaml": "2"},
			files{"../shared/util.py": edited, "now.yaml": "-> two.yaml"}, "common/util.py now.yaml",
		},
		"odd names": {
			"python3 train.py", files{"train.py": `print(open('a\nb "c".yaml').read(), open(b'\xff.yaml').read())`, "a\nb \"c\".yaml": "1", "\xff.yaml": "2"},
			files{"a\nb \"c\".yaml": "3", "\xff.yaml": "4"}, "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			onEachPython(t, c.project, func(l *lab) {
				o := l.sameAsUnedited(args(c.command), c.edits).Outcome
				if name != "odd names" {
					l.wantPaths("restored", o.Restored, strings.Fields(c.restored)...)
				}
				l.wantPaths("not restored", o.NotRestored)
			})
		})
	}
}

func TestCompiledFilesNeverCrossBetweenVersions(t *testing.T) {
	t.Parallel()
	onEachPython(t, files{"train.py": "import model", "model.py": "print(1)"}, func(l *lab) {
		job := l.submit(args("python3 train.py"))
		l.edit(files{"model.py": "print(2)"})
		compiled := l.sh("python3 train.py && cksum __pycache__/*")
		l.wantOutput(job.run(), "1\n")
		if now := l.sh("python3 train.py && cksum __pycache__/*"); now != compiled {
			l.Errorf("got %s, want %s", now, compiled)
		}
	})
}

func TestAnotherSitecustomizeStillRuns(t *testing.T) {
	t.Parallel()
	onEachPython(t, files{"train.py": "import sitecustomize\nprint(sitecustomize.X)", "site/sitecustomize.py": "X = 1\nprint('site')"}, func(l *lab) {
		l.env["PYTHONPATH"] = l.dir + "/site"
		l.sameAsUnedited(args("python3 train.py"), files{"train.py": edited})
		job := l.submit(args("python3 train.py"))
		l.edit(files{"train.py": ""})
		if outside := WithoutHook(job.prepare().Env); !maps.Equal(outside, l.env) {
			l.Errorf("a job that it submits gets %v", outside)
		}
	})
}

func TestAFileThatTheJobWritesIsItsOwnAndTheNewerOneIsKept(t *testing.T) {
	t.Parallel()
	const show = "\nprint(open('state.yaml').read())"
	for name, c := range map[string]Command{
		"in place":         {Args: []string{"python3", "-c", "n = open('state.yaml').read()\nopen('state.yaml', 'w').write(n + ' job')" + show}},
		"by renaming":      {Args: []string{"python3", "-c", "import os\nopen('t', 'w').write(open('state.yaml').read() + ' job')\nos.replace('t', 'state.yaml')" + show}},
		"by the shell":     {Text: `n=$(python3 show.py); echo -n "$n job" > state.yaml; python3 show.py`},
		"by another tool":  {Args: []string{"python3", "-c", "import os\nos.system('echo -n %s job > state.yaml' % open('state.yaml').read())" + show}},
		"by another child": {Text: `python3 -c "n = open('state.yaml').read(); open('state.yaml', 'w').write(n + ' job')"; python3 show.py`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLab(t, files{"state.yaml": "saved", "show.py": show})
			job := l.submit(c)
			l.edit(files{"state.yaml": "newer"})
			e := job.run()
			l.wantOutput(e, "saved job\n")
			if len(e.Outcome.Kept) != 1 || tree(t, l.dir)["state.yaml"] != "saved job" {
				t.Fatalf("got %+v", e.Outcome)
			}
			if kept, _ := os.ReadFile(e.Outcome.Kept[0].Copy); string(kept) != "newer" {
				t.Errorf("it kept %q", kept)
			}
		})
	}
}

func TestAJobWritesBesideAScriptWhoseFolderIsGone(t *testing.T) {
	t.Parallel()
	script := "import os\nout = os.path.dirname(__file__) + '/out'\nos.makedirs(out, exist_ok=True)\nopen(out + '/loss.txt', 'w').write('1')"
	onEachPython(t, files{"a/b/train.py": script}, func(l *lab) {
		job := l.submit(args("python3 a/b/train.py"))
		l.edit(files{"a": gone})
		l.wantOutput(job.run(), "")
		if got := tree(l.T, l.dir); !maps.Equal(got, files{"a/b/out/loss.txt": "1"}) {
			l.Errorf("the project has %v", got)
		}
	})
}

func TestADeletedFolderOfAnOldRunStaysDeleted(t *testing.T) {
	t.Parallel()
	l := newLab(t, files{"train.py": "import os\nprint(os.path.exists('trial'), os.listdir())", "trial/hparams.yaml": ""})
	job := l.submit(args("python3 train.py"))
	l.edit(files{"trial": gone})
	l.wantOutput(job.run(), "False ['train.py']\n")
}

func TestTheResultOfAnEarlierJobIsNeverRestored(t *testing.T) {
	t.Parallel()
	l := newLab(t, files{"tracked.yaml": "saved", "use.py": "print(open('best.yaml').read(), open('tracked.yaml').read())"})
	l.commit()
	l.edit(files{"best.yaml": "saved"})
	first, second := l.submit(Command{Text: "echo -n found | tee best.yaml > tracked.yaml"}), l.submit(args("python3 use.py"))
	before := first.run()
	l.wantOutput(second.run(), "saved saved\n")
	late := before.To.Add(time.Hour) // by a clock that is wrong
	for _, earlier := range []Earlier{{From: before.From, To: before.To}, {From: late, To: late, Outcome: before.Outcome}} {
		second.earlier.After = []Earlier{earlier}
		e := second.run()
		l.wantOutput(e, "found saved\n")
		l.wantPaths("not restored", e.Outcome.NotRestored)
	}
}

func TestALaterAttemptResumesFromWhatAnEarlierOneWrote(t *testing.T) {
	t.Parallel()
	l := newLab(t, files{"state.yaml": "0", "config.yaml": "saved", "train.py": "n = open('state.yaml').read()\nprint(n, open('config.yaml').read())\nopen('state.yaml', 'w').write(n + '1')"})
	job := l.submit(args("python3 train.py"))
	run := job.prepare()
	l.edit(files{"config.yaml": "edited"})
	job.earlier.Attempts = []Earlier{l.finish(run).Earlier}
	l.wantOutput(job.run(), "01 saved\n")
}

func TestEditsDuringTheRunAreReported(t *testing.T) {
	t.Parallel()
	l := newLab(t, files{"train.py": "import a, b\nprint(open('c.yaml').read())", "a.py": "print(1)", "b.py": "print(1)", "c.yaml": "1"})
	job := l.submit(args("python3 train.py"))
	l.edit(files{"a.py": "print(2)", "c.yaml": "2"})
	run := job.prepare()
	l.edit(files{"a.py": "print(33)", "b.py": "print(33)", "c.yaml": "33"})
	e := l.finish(run)
	l.wantOutput(e, "1\n33\n33\n")
	l.wantPaths("restored", e.Outcome.Restored, "a.py")
	l.wantPaths("not restored", e.Outcome.NotRestored, "b.py", "c.yaml")
	l.wantPaths("missed", e.Outcome.Missed)
}

func TestARunThatWasPreparedOnceCanBePreparedAgain(t *testing.T) {
	t.Parallel()
	l := newLab(t, files{"train.py": "", ".gitignore": "local.py", "local.py": ""})
	l.commit()
	job := l.submit(args("python3 train.py"))
	l.edit(files{"local.py": edited})
	job.prepare()
	run, err := l.store.Prepare(job.start)
	l.must(err)
	l.wantPaths("not restored", run.Finish().NotRestored, "local.py")
}

func TestWhatCannotBeRestoredIsNamed(t *testing.T) {
	t.Parallel()
	project := files{
		"train.py": "import model", "model.py": "", "plot.awk": "", "c.yaml": "", "k.pl": "", ".gitignore": "local*\n", "local.py": "",
		"bare.py": "import subprocess, sys\nsubprocess.run([sys.executable, 'train.py'], env={})", "maybe.py": "import added",
	}
	edits := files{"train.py": "import model\n", "model.py": "\n", "c.yaml": "\n", "k.pl": "\n", "local.py": "\n", "added.py": ""}
	const all = "c.yaml k.pl local.py model.py train.py"
	for text, want := range map[string][2]string{
		"python3 train.py":             {"k.pl local.py", ""},
		"python3 -I train.py":          {all, "train.py"},
		"env -i python3 train.py":      {all, "train.py"},
		"python3 bare.py":              {all, ""},
		"perl k.pl":                    {all, "k.pl"},
		"python3 train.py; cat c.yaml": {"c.yaml k.pl local.py", "c.yaml"},
		"python3 local.py":             {"k.pl local.py", "local.py"},
		"python3 maybe.py":             {"added.py k.pl local.py", ""},
	} {
		t.Run(text, func(t *testing.T) {
			t.Parallel()
			l := newLab(t, project)
			l.commit()
			job := l.submit(Command{Text: text})
			l.edit(edits)
			o := job.run().Outcome
			l.wantPaths("not restored", o.NotRestored, strings.Fields(want[0])...)
			l.wantPaths("missed", o.Missed, strings.Fields(want[1])...)
		})
	}
}
