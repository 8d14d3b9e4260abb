package code

import (
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/devtop/devtop/internal/dev/testrig"
)

func needFullPythons(t *testing.T) {
	testrig.Slow(t)
	if len(fullPythons()) == 0 {
		testrig.Missing(t, "DEVTOP_TEST_PYTHONS names no Python with Hydra")
	}
}

func TestAHydraApplication(t *testing.T) {
	t.Parallel()
	needFullPythons(t)
	onEachPython(t, files{
		"conf/config.yaml": "defaults: [{model: small}, _self_]\nlr: 0.1\n", "conf/model/small.yaml": "width: 8\n",
		"train.py": `import hydra
from hydra.core.hydra_config import HydraConfig

@hydra.main(config_path="conf", config_name="config", version_base=None)
def main(cfg):
    print(cfg)
    with open(HydraConfig.get().runtime.output_dir + "/loss.txt", "w") as out:
        out.write(str(cfg.lr * cfg.model.width))
    raise ValueError("diverged")

main()
`}, func(l *lab) {
		command := args("python3 train.py hydra.run.dir=outputs/${now:%H%M%S%f}")
		e := l.sameAsUnedited(command, files{"train.py": edited, "conf/config.yaml": "lr: 5\n", "conf/model": gone})
		l.wantPaths("restored", e.Outcome.Restored, "conf/config.yaml", "conf/model/small.yaml", "train.py")
		runs := glob(l.dir, "outputs/*")
		if len(runs) != 2 || !strings.Contains(e.output, "ValueError: diverged") {
			l.Fatalf("outputs has %q, after\n%s", runs, e.output)
		}
		for _, name := range []string{"loss.txt", ".hydra/config.yaml"} {
			if want, got := tree(l.T, runs[0])[name], tree(l.T, runs[1])[name]; got != want || got == "" {
				l.Errorf("%s has %q, want %q", name, got, want)
			}
		}
		l.wantPaths("saved next", l.submit(command).saved(), "conf/config.yaml", "train.py")
	})
}

func TestAPackageFromPipInstallE(t *testing.T) {
	t.Parallel()
	needFullPythons(t)
	// setuptools adds a src folder to the path, and gives a flat project a finder of its own.
	for layout, settings := range map[string]string{"src": "", ".": "[tool.setuptools]\npackages = ['mylib']\n"} {
		in := func(name string) string { return filepath.Join("../library", layout, "mylib", name) }
		t.Run(layout, func(t *testing.T) {
			t.Parallel()
			project := files{
				"../library/pyproject.toml": "[project]\nname = 'mylib'\nversion = '1'\nscripts = {fit = 'mylib.net:fit'}\n" + settings,
				in("__init__.py"):           "", in("net.yaml"): "width: 8",
				in("net.py"): "import importlib.resources\ndef fit():\n    print(importlib.resources.files('mylib').joinpath('net.yaml').read_text())\n    1 / 0\n",
			}
			l := newLab(t, nil)
			for i, python := range fullPythons() {
				l.edit(project)
				l.sh(`"$1" -m venv --clear --system-site-packages --without-pip .venv`, python)
				if l.repeated = i > 0; !l.repeated { // pip is slow, and what it writes is the same for every Python
					l.sh(`.venv/bin/python -m pip -q install --no-index --no-build-isolation --no-compile -e ../library &&
						cp -r .venv/bin/fit .venv/lib/python3.*/site-packages ..`)
				} else {
					l.sh("cp ../fit .venv/bin && cp -r ../site-packages .venv/lib/python3.*/")
				}
				e := l.sameAsUnedited(Command{Text: "source .venv/bin/activate && fit"}, files{in("net.py"): "def fit(): pass", in("net.yaml"): gone, in("__init__.py"): gone})
				if len(e.Outcome.Restored) != 3 || !strings.Contains(e.output, "ZeroDivisionError") {
					l.Errorf("%s: got %+v, after\n%s", python, e.Outcome, e.output)
				}
			}
		})
	}
}

func TestAScriptThatWritesBesideItself(t *testing.T) {
	t.Parallel()
	script := "import pathlib\nhere = pathlib.Path(__file__).resolve().parent\n(here / 'loss.txt').write_text((here / '../../data.csv').read_text())\n"
	onEachPython(t, files{"exp/train.py": script, "../data.csv": "old"}, func(l *lab) {
		job := l.submit(args("python3 exp/train.py"))
		l.edit(files{"exp/train.py": edited, "../data.csv": "today"})
		l.wantOutput(job.run(), "")
		if got := tree(l.T, l.dir); !maps.Equal(got, files{"exp/train.py": edited, "exp/loss.txt": "today"}) {
			l.Errorf("the project has %v", got)
		}
	})
}
