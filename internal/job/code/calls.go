package code

import (
	"bytes"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/devtop/devtop/internal/format/text"
)

const (
	// harmless programs take nothing from a file's content.
	harmless = `: true false test [ echo printf set shopt shift exit return break continue trap wait read local
		export declare pwd popd umask ulimit sleep date seq hostname basename dirname realpath readlink mkdir rmdir touch chmod
		ls which kill module ml nvidia-smi deactivate`
	// wrappers run the command that follows their own arguments.
	wrappers = `env exec command time nice ionice nohup setsid timeout stdbuf taskset numactl xvfb-run srun mpirun
		mpiexec conda mamba micromamba uv poetry pdm pixi`
	condas = "conda mamba micromamba"
	// requoters pass their command through a shell of their own.
	requoters = condas + " pixi"
	// launchers are written in Python, which matters where they are not on PATH yet.
	launchers = "torchrun accelerate deepspeed pytest ipython jupyter papermill"
	// elsewhere starts a command that may not see this environment or these files.
	elsewhere = "docker podman apptainer singularity enroot ssh sudo sbatch"
	writers   = "cp mv rm ln install tee sed perl yq rsync truncate dd"
	// generators write files that they do not name, and so do some commands of git.
	generators  = "make patch protoc tar unzip"
	gitRewrites = "checkout switch pull merge rebase reset restore apply stash cherry-pick"
)

// program is what a name on PATH turned out to be.
type program struct {
	path string
	// python is the interpreter, if it is one or is run by one.
	python string
	// installed says that it is no part of a project.
	installed bool
}

// readCall reads one simple command.
func (s *scope) readCall(words []word) {
	name, args := filepath.Base(words[0].text), words[1:]
	_, isFunction := s.variables[words[0].text+"()"]
	switch {
	case isFunction && !text.OneOf(name, wrappers):
		s.name(use{read: true}, args...)
	case name == "cd" || name == "pushd":
		s.changeDirectory(args)
	case (name == "source" || words[0].text == ".") && len(args) > 0:
		s.readSourced(args)
	case name == "unset":
		s.readUnset(words)
	case text.OneOf(words[0].text, harmless):
	case text.OneOf(name, elsewhere):
		s.escapes = true
		s.name(use{read: true}, args...)
	case text.OneOf(name, wrappers):
		s.readWrapped(name, args)
	case IsShell(name):
		s.readShell(words)
	default:
		s.readProgram(words)
	}
}

// maxDirs bounds the search for a file in a script that changes its directory for each of many jobs.
const maxDirs = 32

func (s *scope) changeDirectory(args []word) {
	if len(args) == 0 {
		return
	}
	switch to := args[len(args)-1]; {
	case !to.partial:
		s.dirs = append(s.dirs, s.once("folder", s.absolute(to.text), resolve))
	case s.script.self != "":
		s.dirs = append(s.dirs, filepath.Join(filepath.Dir(s.script.self), to.text))
	}
	s.dirs = s.dirs[max(len(s.dirs)-maxDirs, 0):]
}

// activate puts an environment's programs first on PATH.
func (s *scope) activate(prefix string) {
	if prefix != "" {
		s.variables["PATH"] = word{text: prefix + "/bin:" + s.variable("PATH").text}
	}
}

func (s *scope) activateConda(name string) {
	if strings.Contains(name, "/") {
		s.activate(s.absolute(name))
	} else {
		s.activate(s.once("conda", name, func(name string) string { return condaPrefix(name, s.env) }))
	}
}

func (s *scope) readSourced(args []word) {
	switch name := filepath.Base(args[0].text); {
	case name == "activate" && len(args) > 1:
		s.activateConda(args[1].text)
	case name == "activate" && args[0].partial:
		s.activate(filepath.Join(s.files.project, args[0].text, "../.."))
	case name == "activate":
		s.activate(s.absolute(args[0].text + "/../.."))
	case name != "conda.sh" && name != ".bashrc":
		if called := s.readScript(args[0], true); called != nil {
			s.sourceSaved(args[0], called)
		}
	}
}

func (s *scope) readUnset(words []word) {
	if !slices.ContainsFunc(words, func(w word) bool { return w.text == "PYTHONPATH" }) {
		return
	}
	if len(words) > 2 {
		s.escapes = true
		return
	}
	s.script.edits = append(s.script.edits, edit{from: words[0].from, to: words[1].to, text: s.script.quote("export", "PYTHONPATH="+s.hookDir())})
}

// readWrapped finds the command among a wrapper's arguments.
func (s *scope) readWrapped(wrapper string, args []word) {
	if wrapper == "uv" || wrapper == "poetry" || wrapper == "pdm" {
		s.activate(s.files.project + "/.venv")
		s.activate(s.absolute(".venv"))
	}
	for i, arg := range args {
		name := filepath.Base(arg.text)
		switch value, setsPath := strings.CutPrefix(arg.text, "PYTHONPATH="); {
		case text.OneOf(wrapper, condas) && i > 0 && slices.Contains([]string{"activate", "-n", "--name", "-p", "--prefix"}, args[i-1].text):
			s.activateConda(arg.text)
		case setsPath && strings.HasPrefix(s.script.text[arg.from:], "PYTHONPATH="):
			s.addImportPaths(word{text: value, partial: arg.partial})
			s.keepHook(arg.from+len("PYTHONPATH="), value == "" && !arg.expanded, nil)
		case setsPath, arg.text == "PYTHONPATH", wrapper == "env" && arg.text == "-i", strings.HasPrefix(arg.text, "--container"):
			s.escapes = true
		case strings.HasPrefix(arg.text, "-") || strings.Contains(arg.text, "="):
		case IsShell(name) || isPython(name) || text.OneOf(name, launchers) || text.OneOf(name, wrappers) || text.OneOf(name, elsewhere) || s.locate(arg) != "" || s.lookUp(arg.text).path != "":
			edits := len(s.script.edits)
			s.readCall(args[i:])
			mayBeValue := i > 0 && takesValue(args[i-1].text) && !IsShell(name)
			startsScript := slices.ContainsFunc(s.script.edits[edits:], func(e edit) bool { return e.called != nil || e.inner != nil })
			s.needsFiles = s.needsFiles || startsScript && (mayBeValue || text.OneOf(wrapper, requoters))
			return
		}
	}
	if !text.OneOf(wrapper, condas) || len(args) > 0 && args[0].text == "run" {
		s.readOther(wrapper, args)
	}
}

// takesValue reports whether an argument may be an option whose value follows, as in srun --prolog ./setup.sh.
func takesValue(arg string) bool {
	return strings.HasPrefix(arg, "-") && arg != "--" && !strings.Contains(arg, "=")
}

// readShell reads a command that starts with a shell.
func (s *scope) readShell(words []word) {
	hasText := false
	for i := 1; i < len(words); i++ {
		switch option := words[i].text; {
		case option == "--rcfile" || option == "--init-file":
			i++
		case strings.HasPrefix(option, "--") && option != "--":
		case len(option) > 1 && option != "--" && (option[0] == '-' || option[0] == '+'):
			hasText = hasText || strings.Contains(option, "c")
			if strings.HasSuffix(strings.ToLower(option), "o") { // as in -euo pipefail
				i++
			}
		case hasText:
			inner := &script{text: option}
			if s.child(inner).readText(); !words[i].expanded {
				s.script.edits = append(s.script.edits, edit{from: words[i].from, to: words[i].to, inner: inner})
			}
			s.runsOthers = s.runsOthers || words[i].partial
			s.name(use{read: true}, words[i+1:]...)
			return
		default:
			if called := s.readScript(words[i], false); called != nil {
				s.runSaved(words[i], called, nil, words[:i])
			}
			s.name(use{read: true}, words[i+1:]...)
			return
		}
	}
	s.runsOthers = true // it reads its input
}

// readScript reads the shell script that a word names. It returns nil if that cannot be found.
func (s *scope) readScript(w word, sourced bool) *script {
	path := s.record(w, use{run: !sourced, read: true})
	if path == "" {
		s.runsOthers = true
		return nil
	}
	if s.scripts[path] == nil {
		called := &script{path: path, self: path, text: string(s.files.read(path)), number: strconv.Itoa(len(s.scripts))}
		s.scripts[path] = called
		inner := s.child(called)
		if inner.readText(); sourced {
			s.dirs, s.variables = inner.dirs, inner.variables
		}
	}
	return s.scripts[path]
}

func (s *scope) readProgram(words []word) {
	first := words[0]
	name, found := filepath.Base(first.text), s.lookUp(first.text)
	if found.path != "" && !first.partial {
		first.text = found.path
	}
	python := slices.IndexFunc(words, func(w word) bool { return isPython(w.text) })
	switch path := s.locate(first); {
	case isPython(name) || text.OneOf(name, launchers):
		s.readPython(found.python, words)
	case !found.installed && path != "" && (found.path != "" || strings.Contains(first.text, "/") || kindOf(name, false) == pythonSource):
		s.readExecutable(path, first, words)
	case found.python != "":
		s.readPython(found.python, words)
	case first.partial: // most often $PYTHON
		s.runsOthers = true
		s.readPython(s.lookUp("python3").python, words)
	case !text.OneOf(name, writers) && python > 0: // as under a profiler
		s.runsOthers = true
		s.readCall(words[python:])
	default:
		s.readOther(name, words[1:])
	}
}

// readExecutable reads a command that starts with a file, which its #! line says how to run.
func (s *scope) readExecutable(path string, first word, words []word) {
	content := s.files.read(path)
	shebang, k := interpreter(content), kindOfScript(content)
	if k == data {
		k = kindOf(filepath.Base(path), false)
	}
	onPath := !strings.Contains(words[0].text, "/")
	switch k {
	case shellSource:
		if called := s.readScript(first, false); called != nil && !onPath {
			if shebang == nil {
				shebang = []string{s.script.shell()}
			}
			s.runSaved(first, called, shebang, nil)
			s.needsFiles = s.needsFiles || unix.Access(path, unix.X_OK) != nil
		}
		s.name(use{read: true}, words[1:]...)
	case pythonSource:
		s.name(use{run: true, read: true}, first)
		python := "python3"
		if i := slices.IndexFunc(shebang, isPython); i >= 0 {
			python = shebang[i]
			if !onPath { // today's file may be gone
				s.script.edits = append(s.script.edits, edit{from: first.from, to: first.from, text: s.script.quote(append(shebang, "")...), changed: path})
			}
		}
		s.readPython(s.lookUp(python).python, words)
	default:
		s.name(use{run: k != data, read: true, bypassed: true}, first)
		s.readOther(filepath.Base(path), words[1:])
	}
}

// readPython reads the arguments of an interpreter, or of a program that one runs.
func (s *scope) readPython(python string, words []word) {
	if s.runsPython = true; python != "" {
		s.pythons[python] = true
	}
	inOptions, isolated := isPython(words[0].text), false
	for i, w := range words[1:] {
		before := words[i].text
		isOption := strings.HasPrefix(w.text, "-")
		inOptions = inOptions && (isOption || before == "-W" || before == "-X")
		isolated = isolated || inOptions && isOption && strings.ContainsAny(w.text, "IES") && strings.Trim(w.text, "-bBdEiIOPqsSuvxmc") == ""
		u := use{read: true, bypassed: isolated}
		if before == "-m" || before == "--module" {
			u.run = true
			for _, ending := range []string{".py", "/__main__.py"} {
				s.name(u, word{text: strings.ReplaceAll(w.text, ".", "/") + ending})
			}
			continue
		}
		u.run = !isOption && !strings.Contains(w.text, "=") && kindOf(filepath.Base(w.text), false) == pythonSource
		s.name(u, w)
	}
	s.escapes = s.escapes || isolated
}

// readOther reads the arguments of a program that reads files as they are.
func (s *scope) readOther(name string, args []word) {
	if name == "git" {
		s.generates = s.generates || slices.ContainsFunc(args, func(w word) bool { return text.OneOf(w.text, gitRewrites) })
		return
	}
	s.generates = s.generates || text.OneOf(name, generators)
	if name == "rm" || name == "tee" {
		s.name(use{written: true}, args...)
		return
	}
	s.runsOthers = true
	for i, w := range args {
		if i == len(args)-1 && (name == "cp" || name == "mv" || name == "ln") {
			s.name(use{written: true}, w)
			continue
		}
		k := kindOf(filepath.Base(w.text), false)
		s.name(use{run: i == 0 && !text.OneOf(name, writers) && k == otherSource, read: true, bypassed: true, written: text.OneOf(name, writers) && name != "cp"}, w)
	}
	if python := s.lookUp("python3").python; python != "" && !text.OneOf(name, writers) { // which it may start, as make does
		s.pythons[python] = true
	}
}

// lookUp finds a program as the shell would.
func (s *scope) lookUp(name string) program {
	search := s.variable("PATH").text
	if strings.Contains(name, "/") {
		search, name = filepath.Split(s.absolute(name))
	}
	key := search + "\x00" + name
	found, known := s.programs[key]
	if known {
		return found
	}
	for _, dir := range filepath.SplitList(search) {
		if path := filepath.Join(s.absolute(dir), name); isFile(path) {
			found.path, found.installed = path, inEnvironment(filepath.Dir(path), homeOf(s.env))
			break
		}
	}
	if isPython(name) {
		found.python = found.path
	} else if start, err := readStart(found.path, 256); err == nil {
		if shebang := interpreter(start); slices.ContainsFunc(shebang, isPython) {
			found.python = s.lookUp(shebang[slices.IndexFunc(shebang, isPython)]).python
		} else if bytes.Contains(start, []byte("\n'''exec' ")) || filepath.Base(filepath.Dir(found.path)) == "shims" {
			// pip starts a script so when the path of its Python is long, or has a space.
			found.python = filepath.Dir(found.path) + "/python"
		}
	}
	s.programs[key] = found
	return found
}
