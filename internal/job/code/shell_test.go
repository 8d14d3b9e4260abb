package code

import (
	"strings"
	"testing"
)

func TestShellScriptsGiveWhatAnUneditedRunGives(t *testing.T) {
	t.Parallel()
	project := files{
		"train.py": "import sys, lib\nprint(sys.argv, sys.path[1:-3])", "src/lib.py": "print('lib')",
		"exp/run.sh": `#!/bin/bash -e
echo "$0" "$@" "$(dirname "$0")" "${BASH_SOURCE[0]}" "${BASH_SOURCE%/*}"
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
source "$here/common.sh" one
sh "$(dirname "$0")/step.sh" two
cd "$here/.."
export PYTHONPATH=$PYTHONPATH:src
python3 train.py
no-such-program
echo not reached
`,
		"exp/common.sh": `echo common "$1" "$(basename "$BASH_SOURCE")"; return; echo not reached`,
		"exp/step.sh":   `echo step "$0" "$1"; (exit 4)  || echo $?`,
		"step.sh":       "echo the other step",
	}
	edits := files{"train.py": edited, "src/lib.py": edited, "exp/run.sh": gone, "exp/common.sh": "echo edited", "exp/step.sh": gone}
	const all = "exp/common.sh exp/run.sh exp/step.sh src/lib.py train.py"
	for name, c := range map[string]struct {
		command  Command
		restored string
	}{
		"by a shell":         {args("bash -eo pipefail exp/run.sh a"), all},
		"by itself":          {args("./exp/run.sh a"), all},
		"under a wrapper":    {args("timeout 60 env A=1 exp/run.sh"), all},
		"in sh -c":           {Command{Args: []string{"sh", "-c", "cd exp && ./run.sh 'a b'"}}, all},
		"after set-up lines": {Command{Text: "cd exp\nname=run.sh\nbash -e \"$name\" 2>&1 | cat"}, all},
		"of two with a name": {Command{Text: "for d in . exp; do (cd exp; true); done; sh step.sh; cd exp; sh step.sh"}, "exp/step.sh"},
		"a new PYTHONPATH":   {Command{Text: "unset PYTHONPATH; PYTHONPATH=src python3 train.py"}, "src/lib.py train.py"},
		"PYTHONPATH by env":  {args("env PYTHONPATH=src python3 train.py"), "src/lib.py train.py"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLab(t, project)
			o := l.sameAsUnedited(c.command, edits).Outcome
			l.wantPaths("restored", o.Restored, strings.Fields(c.restored)...)
			l.wantPaths("missed", o.Missed)
		})
	}
}

func TestAShellScriptStillKnowsWhoCalledIt(t *testing.T) {
	t.Parallel()
	project := files{
		"run.sh": `#!/bin/bash -eu
say() { echo "${BASH_SOURCE[1]##*/}: $1"; }
say main
echo "${BASH_SOURCE[1]-nobody}" "${BASH_SOURCE[-1]}" "${BASH_SOURCE[${#BASH_SOURCE[@]}-1]}"
source lib.sh
log library
`,
		"lib.sh": `log() { local up=1; echo "${BASH_SOURCE[0]##*/}" "${BASH_SOURCE[up]}" "${BASH_SOURCE[2]-nobody}" "$1"; }
echo "${BASH_SOURCE[1]}" "${#BASH_SOURCE[@]}"
`,
	}
	for _, name := range []string{"run.sh", "lib.sh"} {
		l := newLab(t, project)
		l.wantPaths("restored", l.sameAsUnedited(args("./run.sh"), files{name: "echo edited"}).Outcome.Restored, name)
	}
}

func TestAnUnchangedScriptKeepsTheHookWhenItSetsPythonPath(t *testing.T) {
	t.Parallel()
	l := newLab(t, files{"go": "#!/bin/sh\n./inner.sh\n", "inner.sh": "#!/bin/sh\nPYTHONPATH= python3 train.py\n", "train.py": "import sys\nprint(sys.path)"})
	o := l.sameAsUnedited(args("./go"), files{"train.py": edited}).Outcome
	l.wantPaths("restored", o.Restored, "train.py")
	l.wantPaths("not restored", o.NotRestored)
}

func TestAScriptThatCannotBeToldBeforeTheRunIsReported(t *testing.T) {
	t.Parallel()
	l := newLab(t, files{"a.sh": "echo 1"})
	job := l.submit(Command{Text: `for s in *.sh; do sh "$s"; done`})
	l.edit(files{"a.sh": "echo 2"})
	l.wantPaths("not restored", job.run().Outcome.NotRestored, "a.sh")
}
