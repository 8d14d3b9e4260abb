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

// A shell reads its file as it goes, and many editors write a file in place.
func TestAShellScriptThatIsEditedWhileItRunsGoesOnAsItBegan(t *testing.T) {
	t.Parallel()
	const overwrite = "sh -c 'yes \"echo edited\" | head -n 50 1<>\"$0\"' \"$0\"\n"
	project := files{
		"run.sh":   "#!/bin/bash\n" + overwrite + "sh inner.sh\necho end\n",
		"inner.sh": overwrite + "echo inner\n",
		"train.py": "print(1)",
	}
	for name, c := range map[string]struct {
		command Command
		edits   files
	}{
		"by a shell":             {args("bash run.sh"), nil},
		"by itself":              {args("timeout 60 ./run.sh"), nil},
		"in a file of commands":  {Command{Text: "true\n./run.sh | cat"}, nil},
		"beside a restored file": {args("bash run.sh"), files{"train.py": edited}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLab(t, project)
			job := l.submit(c.command)
			l.edit(c.edits)
			got := job.run()
			l.wantOutput(got, "inner\nend\n")
			l.wantPaths("restored", got.Outcome.Restored)
		})
	}
}

func TestAnUneditedShellScriptRunsAsItWouldWithoutDevtop(t *testing.T) {
	t.Parallel()
	for name, body := range map[string]string{
		"its own name":           `echo "$0" "${BASH_SOURCE[0]}" $# "$@" $LINENO`,
		"a guard of its main":    `[[ "${BASH_SOURCE[0]}" == "$0" ]] && echo run; (return 0 2>/dev/null) || echo not sourced`,
		"a trap of errors":       "trap 'echo failed at $LINENO' ERR; trap 'echo bye' EXIT\n(exit 3)",
		"a killed last command":  `exec 2>/dev/null; sh -c 'kill -9 $$'`,
		"a missing program":      "\nno-such-program",
		"its function's caller":  `set -u; say() { echo "${FUNCNAME[1]}" "${BASH_LINENO[0]}"; }; say`,
		"the builtin caller":     `say() { caller 0; }; say`,
		"a PYTHONPATH":           `export PYTHONPATH=src:$PYTHONPATH; echo "$PYTHONPATH"; unset PYTHONPATH; echo "${PYTHONPATH-unset}"`,
		"a script that it makes": `python3 -c 'open("made.sh", "w").write("echo new")'; sh made.sh; printf 'echo old' >"${name-made}".sh`,
		"one that cannot be run": `./made.sh`,
		"an option's value":      `chmod +x made.sh; command -v ./made.sh; bash --rcfile made.sh -c 'echo text'`,
		"an open here-document":  "exec 2>/dev/null\ncat <<END\ntext",
		"a last backslash":       "echo a \\",
		"a last continued line":  "echo a \\\n  b \\\n\n",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLab(t, files{"run.sh": "#!/usr/bin/env bash\n" + body, "made.sh": "echo old"})
			for _, command := range []Command{args("./run.sh a b"), args("bash run.sh")} {
				want, status := l.exec(command, l.env)
				if got := l.submit(command).run(); got.output != want || got.status != status {
					t.Errorf("%q exited with %d, and printed\n%s\nwant %d, and\n%s", command.Args, got.status, got.output, status, want)
				}
			}
		})
	}
}

func TestAnUneditedScriptCanStartWhenItsJobHasEnded(t *testing.T) {
	t.Parallel()
	l := newLab(t, files{"later.sh": "echo later"})
	run := l.submit(args("bash later.sh")).prepare()
	run.Finish()
	l.wantOutput(l.finish(run), "later\n")
}

func TestASavedScriptReadsBashrcOnlyIfItIsInteractive(t *testing.T) {
	t.Parallel()
	for command, want := range map[string]bool{"bash -e run.sh": false, "./run.sh": false, "bash -ei run.sh": true} {
		l := newLab(t, files{"run.sh": "#!/usr/bin/env bash\necho saved", "../.bashrc": "echo bashrc"})
		l.env["SSH_CLIENT"] = "192.0.2.1 50000 22"
		job := l.submit(args("setsid -w " + command))
		l.edit(files{"run.sh": "#!/bin/sh\necho edited"})
		if got := job.run().output; !strings.Contains(got, "saved") || strings.Contains(got, "bashrc") != want {
			t.Errorf("%s printed %q", command, got)
		}
	}
}
