package code

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/devtop/devtop/internal/naming/mask"
)

// plan is what can be told about some commands without running them. It may miss things: what it
// misses is not restored, and is reported as such.
type plan struct {
	directory string
	env       mask.Env
	// files is what they can name: today's files, or the saved ones.
	files *manifest
	// runDir is the folder of the run that the scripts are rewritten for.
	runDir string

	named map[string]use
	// scripts holds the shell scripts that the commands run, by their paths.
	scripts map[string]*script
	// last is the last command.
	last *script
	// pythons holds interpreters, and importPaths the folders on PYTHONPATH.
	pythons, importPaths map[string]bool
	// runsPython and runsOthers say which programs start, besides shells and harmless tools.
	runsPython, runsOthers bool
	// escapes says that a Python may start without the hook.
	escapes bool
	// generates says that a program may write any file, as git checkout does.
	generates bool
	// needsFiles says that a script might run otherwise from a copy, so that only a change is a reason for one.
	needsFiles bool

	parser *syntax.Parser
	// found and programs remember look-ups, which each command of a sweep repeats.
	found    map[[2]string]string
	programs map[string]program
}

// use is what the commands do with a file that they name.
type use struct {
	// run is set for a script, and read for a file that any program is given.
	run, read bool
	// bypassed says that a program which the hook cannot reach is given it, and written that it may write it.
	bypassed, written bool
}

// maxScriptBytes is how much of a script on the disk is looked at.
const maxScriptBytes = 1 << 20

// scope is the state of a shell, as far as it is known.
type scope struct {
	*plan
	script *script
	// dirs holds the last directories that the shell has been in, the latest last.
	dirs      []string
	variables map[string]word
}

func readCommands(commands []Command, dir string, env mask.Env, files *manifest, runDir string) *plan {
	p := &plan{
		directory: dir, env: env, files: files, runDir: runDir, parser: syntax.NewParser(),
		named: map[string]use{}, scripts: map[string]*script{}, pythons: map[string]bool{}, importPaths: map[string]bool{},
		found: map[[2]string]string{}, programs: map[string]program{},
	}
	for i, command := range commands {
		p.last = &script{text: command.Text}
		s := &scope{plan: p, script: p.last, dirs: []string{dir}, variables: map[string]word{}}
		if command.Path != "" {
			p.last.self = s.absolute(command.Path)
		}
		if i == 0 {
			s.addImportPaths(word{text: env["PYTHONPATH"]})
		}
		if len(command.Args) > 0 {
			s.readArgs(command.Args)
		} else {
			s.readText()
		}
	}
	return p
}

// child returns the scope of a subshell, or of another script.
func (s *scope) child(of *script) *scope {
	return &scope{s.plan, of, slices.Clone(s.dirs), maps.Clone(s.variables)}
}

func (s *scope) readArgs(args []string) {
	s.script.text, s.script.isArgs = strings.Join(args, "\x00"), true
	var words []word
	offset := 0
	for _, arg := range args {
		words = append(words, word{text: arg, from: offset, to: offset + len(arg)})
		offset += len(arg) + 1
	}
	s.readCall(words)
}

func (s *scope) readText() {
	parsed, err := s.parser.Parse(strings.NewReader(s.script.text), "")
	if err != nil {
		s.script.unparsed, s.runsOthers = true, true
		for name := range strings.FieldsSeq(s.script.text) {
			s.name(use{read: true}, word{text: strings.Trim(name, `"';`)})
		}
		return
	}
	syntax.Walk(parsed, s.visit)
}

func (s *scope) visit(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.Subshell:
		s.readSubshell(node.Stmts)
		return false
	case *syntax.CmdSubst:
		s.readSubshell(node.Stmts)
		return false
	case *syntax.FuncDecl:
		s.variables[node.Name.Value+"()"] = word{}
	case *syntax.CallExpr:
		for _, assignment := range node.Assigns {
			syntax.Walk(assignment, s.visit)
		}
		words := make([]word, len(node.Args))
		for i, arg := range node.Args {
			syntax.Walk(arg, s.visit)
			words[i] = s.evaluate(arg)
		}
		if len(words) > 0 {
			s.readCall(words)
		}
		return false
	case *syntax.Assign:
		s.readAssignment(node)
	case *syntax.WordIter:
		for _, item := range node.Items {
			s.name(use{read: true}, s.evaluate(item))
		}
	case *syntax.Redirect:
		switch node.Op {
		case syntax.RdrIn:
			s.name(use{read: true, bypassed: true}, s.evaluate(node.Word))
		case syntax.RdrOut, syntax.AppOut, syntax.RdrAll, syntax.AppAll:
			s.name(use{written: true}, s.evaluate(node.Word))
		}
	case *syntax.ParamExp:
		s.renameSource(node)
	}
	return true
}

func (s *scope) readSubshell(statements []*syntax.Stmt) {
	inner := s.child(s.script)
	for _, statement := range statements {
		syntax.Walk(statement, inner.visit)
	}
}

func (s *scope) readAssignment(a *syntax.Assign) {
	if a.Name == nil || a.Naked {
		return
	}
	var value word
	if a.Value != nil {
		value = s.evaluate(a.Value)
	}
	if s.variables[a.Name.Value] = value; a.Name.Value == "PYTHONPATH" && !a.Append {
		s.addImportPaths(value)
		s.keepHook(int(a.Name.End().Offset())+len("="), a.Value == nil, a.Value)
	}
}

func (s *scope) addImportPaths(value word) {
	for _, dir := range filepath.SplitList(value.text) {
		if dir != "" && !value.partial {
			s.importPaths[s.absolute(dir)] = true
		}
	}
}

func (s *scope) absolute(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(s.dirs[len(s.dirs)-1], path)
}

// once remembers the answer to a kind of question.
func (p *plan) once(question, about string, ask func(string) string) string {
	answer, known := p.found[[2]string{question, about}]
	if !known {
		answer = ask(about)
		p.found[[2]string{question, about}] = answer
	}
	return answer
}

// locate returns the file that a word names, or "".
func (s *scope) locate(w word) string {
	dirs := s.dirs
	switch {
	case w.text == "":
		return ""
	case w.partial && s.script.self != "": // most often $(dirname "$0")/name
		dirs = slices.Concat([]string{s.files.project}, dirs, []string{filepath.Dir(s.script.self)})
	case w.partial:
		dirs = slices.Concat([]string{s.files.project}, dirs)
	case filepath.IsAbs(w.text):
		dirs = []string{"/"}
	}
	for _, dir := range slices.Backward(dirs) {
		if found := s.once("file", filepath.Join(dir, w.text), s.files.locate); found != "" {
			return found
		}
	}
	return ""
}

// name records a use of the file that each word names, alone or after an equals sign.
func (s *scope) name(u use, words ...word) {
	for _, w := range words {
		if _, value, ok := strings.Cut(w.text, "="); ok && !u.run {
			w.text = value
		}
		if u.run || kindOf(filepath.Base(w.text), true) != data || filepath.Ext(w.text) == ".ipynb" {
			s.record(w, u)
		}
	}
}

// record returns the file that a word names, or "".
func (s *scope) record(w word, u use) string {
	path := s.locate(w)
	if path != "" {
		old := s.named[path]
		s.named[path] = use{old.run || u.run, old.read || u.read, old.bypassed || u.bypassed, old.written || u.written}
	}
	return path
}
