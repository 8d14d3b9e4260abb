package code

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

var seeds = flag.Int("seeds", 6, "how many random projects to edit")

// reporter prints what it finds at the paths that it is given, and writes what training jobs write.
// Each of two waits for the other, so that they are sure to run at once.
const reporter = `
import fcntl, glob, importlib, json, os, sys, time
name, paths = sys.argv[1], sys.argv[2:]
os.makedirs("out/new", exist_ok=True)
open("out/new/" + name, "w").close()
for _ in range(6000):
    if len(os.listdir("out/new")) == 2: break
    time.sleep(0.01)
seen = {path: open(path).read() for path in glob.glob("data/*")}
for path in paths:
    if path.endswith(".py"):
        seen[path] = "V = %d" % importlib.import_module(path[:-3].replace("/", ".")).V
    else:
        seen[path] = open(path).read()
with open("results.json", "r+") as results:
    fcntl.flock(results, fcntl.LOCK_EX)
    both = {**json.load(results), name: 1}
    results.seek(0)
    json.dump(both, results, sort_keys=True)
with open(name + ".tmp", "w") as checkpoint:
    checkpoint.write("trained")
os.replace(name + ".tmp", "model.ckpt")
print(json.dumps(seen))
`

// editor changes a project at random, and keeps a model of it.
type editor struct {
	*lab
	random *rand.Rand
	model  files
}

func (e *editor) newPath() string {
	folders, endings := []string{"", "net/", "net/deep/", "conf/"}, []string{".py", ".py", ".yaml", ".toml"}
	if e.random.IntN(4) == 0 {
		return fmt.Sprintf("data/d%d.csv", e.random.IntN(4))
	}
	return fmt.Sprint(folders[e.random.IntN(len(folders))], "m", e.random.IntN(4), endings[e.random.IntN(len(endings))])
}

// change makes edits of the same size as what they replace, which only the content gives away.
func (e *editor) change(times int) {
	for range times {
		old := slices.DeleteFunc(slices.Sorted(maps.Keys(e.model)), func(path string) bool { return path == "results.json" })
		path, content := old[e.random.IntN(len(old))], fmt.Sprint("V = ", 1+e.random.IntN(9))
		switch step := e.random.IntN(6); {
		case step < 2 || len(old) == 1:
			path = e.newPath()
			fallthrough
		case step < 4:
			e.edit(files{path: content})
			e.model[path] = content
		case step == 4 && strings.Contains(path, "/"):
			folder := filepath.Dir(path)
			e.edit(files{folder: gone})
			maps.DeleteFunc(e.model, func(path, _ string) bool { return strings.HasPrefix(path, folder+"/") })
			e.model["keep.txt"] = ""
			e.edit(files{"keep.txt": ""})
		case step == 4:
			e.edit(files{path: gone})
			delete(e.model, path)
		default:
			to := e.newPath()
			if to == path || !strings.HasPrefix(e.model[path], "V = ") {
				continue
			}
			e.must(os.MkdirAll(filepath.Dir(e.dir+"/"+to), 0o755))
			e.must(os.Rename(e.dir+"/"+path, e.dir+"/"+to))
			e.model[to] = e.model[path]
			delete(e.model, path)
		}
	}
}

func (e *editor) pick(wanted func(path string) bool) files {
	picked := maps.Clone(e.model)
	maps.DeleteFunc(picked, func(path, _ string) bool { return !wanted(path) })
	return picked
}

func TestJobsSeeTheirCodeAndTodaysDataWhateverIsEdited(t *testing.T) {
	t.Parallel()
	pythons := append(fullPythons(), systemPython())
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			start := files{"results.json": "{}", "model.ckpt": "old", "m0.py": "V = 0"}
			e := &editor{newLab(t, start), rand.New(rand.NewPCG(uint64(seed), 1)), maps.Clone(start)}
			e.env["PATH"] = filepath.Dir(pythons[seed%len(pythons)]) + ":/usr/bin:/bin"
			var jobs [2]*queued
			var want [2]files
			for i := range jobs {
				e.change(8)
				e.edit(files{"train.py": reporter})
				e.model["train.py"] = reporter
				want[i] = e.pick(func(path string) bool { return kindAt(path) != data && path != "train.py" })
				jobs[i] = e.submit(Command{Args: append([]string{"python3", "train.py", fmt.Sprint("job", i)}, slices.Sorted(maps.Keys(want[i]))...)})
			}
			e.change(10)

			runs := [2]*Run{jobs[0].prepare(), jobs[1].prepare()}
			var ends [2]ended
			var both sync.WaitGroup
			for i, run := range runs {
				both.Go(func() { ends[i] = e.finish(run) })
			}
			both.Wait()
			for i, end := range ends {
				changed := slices.DeleteFunc(slices.Collect(maps.Keys(want[i])), func(path string) bool { return e.model[path] == want[i][path] })
				if e.model["train.py"] != reporter {
					changed = append(changed, "train.py")
				}
				e.wantPaths("restored", end.Outcome.Restored, changed...)
				e.wantPaths("not restored", end.Outcome.NotRestored)
				maps.Copy(want[i], e.pick(func(path string) bool { return strings.HasPrefix(path, "data/") }))
				var seen files
				if err := json.Unmarshal([]byte(end.output), &seen); err != nil || !maps.Equal(seen, want[i]) {
					t.Errorf("job %d printed %s, want %v", i, end.output, want[i])
				}
			}
			maps.Copy(e.model, files{"results.json": `{"job0": 1, "job1": 1}`, "model.ckpt": "trained", "out/new/job0": "", "out/new/job1": ""})
			if got := tree(t, e.dir); !maps.Equal(got, e.model) {
				t.Errorf("the project has %q, want %q", got, e.model)
			}
		})
	}
}
