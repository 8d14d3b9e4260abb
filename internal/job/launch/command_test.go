package launch

import (
	"io/fs"
	"os"
	"strings"
	"testing"
)

func TestACommandThatCannotStartGetsTheRightHint(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("PATH", t.TempDir())
	for name, mode := range map[string]fs.FileMode{"train.py": 0o644, "plain.sh": 0o644, "ready.sh": 0o755} {
		if err := os.WriteFile(name, nil, mode); err != nil {
			t.Fatal(err)
		}
	}
	for typed, ending := range map[string]string{
		"python train.py":          "leave out the quotes around it, or put sh -c before it",
		"python train.py --lr=0.1": "leave out the quotes around it, or put sh -c before it",
		"python a.py && echo done": "a shell, so put sh -c before it",
		"SEED=1 python train.py":   "a shell, so put sh -c before it",
		"SEED=1":                   "before devtop, or after env",
		"source":                   "on a line of its own",
		"train.py":                 "command not found; put python before it",
		"./train.py":               "permission denied; put python before it",
		"./plain.sh":               "chmod +x",
		"ready.sh":                 "type ./ready.sh",
		"pyhton":                   "pyhton: command not found",
	} {
		if _, err := Find([]string{typed}); err == nil || !strings.HasSuffix(err.Error(), ending) {
			t.Errorf("%q gives %v, want it to end with %q", typed, err, ending)
		}
	}
}
