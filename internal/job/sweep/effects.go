package sweep

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/devtop/devtop/internal/format/text"
)

// A part of a shell's state is "$NAME" for a variable, one of these, or the text of the command that set it.
const (
	directory   = "the directory"
	environment = "the Python environment"
	lastStatus  = "$?"
)

// shell is what is known of the shell that would run the file, up to some line.
type shell struct {
	functions map[string]*syntax.Stmt
	// values holds each variable's last value, as spell gives it.
	values map[string]string
	// exported holds the variables that programs see. After set -a, that may be any.
	exported   map[string]bool
	exportsAll bool
}

// effects is what one line of a file does.
type effects struct {
	// works says that it runs a program, and so is a job.
	works bool
	// writes holds what it may change for the lines below. resets holds what it is sure to set anew
	// before it works, and reads the variables that it takes from the lines above.
	writes, resets, reads []string
	// exits says that it can end the file with exit, and checks with ${NAME:?}.
	exits, checks bool
	// unsteady names what would not be the same if it ran once for each job.
	unsteady string
	// sources says that it runs another file in this shell.
	sources bool
	// starts says that it has an &, waits that it has a wait, and follows that it waits for or kills a certain process.
	starts, waits, follows bool
	// ambient says that it depends on the directory and the environment, as plain assignments do not.
	ambient bool
}

// place says how a statement is reached.
type place struct {
	// maybe is set if it may be skipped, and aside if that depends on a test or a failure.
	maybe, aside bool
	// apart is set in a subshell, and captured in $( ).
	apart, captured    bool
	inFunction, inLoop bool
}

// walker gathers the effects of statements, in the order in which they run.
type walker struct {
	*shell
	effects
	// own holds the variables that the line has set by now, and local those of its functions.
	own, local map[string]bool
	entered    map[call]bool
}

type call struct {
	name string
	place
}

func (sh *shell) effectsOf(stmts []*syntax.Stmt) effects {
	w := walker{shell: sh, own: map[string]bool{}, local: map[string]bool{}, entered: map[call]bool{}}
	w.list(stmts, place{})
	return w.effects
}

func (w *walker) write(what string, anew bool, at place) {
	if at.inFunction && w.local[what] {
		return
	}
	if anew && !at.maybe && !at.apart {
		w.own[what] = true
		if !w.works {
			w.resets = append(w.resets, what)
		}
	}
	if !at.apart {
		w.writes = append(w.writes, what)
	}
}

func (w *walker) read(name string) {
	switch {
	case text.OneOf(name, "RANDOM SRANDOM SECONDS EPOCHSECONDS EPOCHREALTIME BASHPID $"):
		w.unsteady = "$" + name
	case text.OneOf(name, "PIPESTATUS _"):
		name = "?"
	}
	if !w.own["$"+name] && !w.local["$"+name] {
		w.reads = append(w.reads, "$"+name)
	}
}

func (w *walker) list(stmts []*syntax.Stmt, at place) {
	for _, s := range stmts {
		w.statement(s, at)
	}
}

func (w *walker) statement(s *syntax.Stmt, at place) {
	if s.Background {
		w.starts, w.own["$!"] = true, true
		at.apart = true
	}
	for _, r := range s.Redirs {
		w.expand(r, at)
		if target := spell(r.Word.Parts); writesFile(r, target) {
			if words := wordsOf(s); len(words) == 0 || verbOf(words) <= prints {
				w.works = w.works || !at.captured
			}
			w.unsteady = "> " + target
		}
	}
	w.command(s.Cmd, at)
	w.own[lastStatus] = true
}

func writesFile(r *syntax.Redirect, target string) bool {
	return slices.Contains([]syntax.RedirOperator{syntax.RdrOut, syntax.AppOut, syntax.RdrClob, syntax.RdrAll, syntax.AppAll}, r.Op) &&
		!strings.HasPrefix(target, "/dev/")
}

func (w *walker) command(command syntax.Command, at place) {
	branch, apart := at, at
	branch.maybe, branch.aside = true, true
	apart.apart = true
	switch c := command.(type) {
	case nil:
	case *syntax.CallExpr:
		w.simple(c, at)
	case *syntax.DeclClause:
		w.declare(c, at)
	case *syntax.BinaryCmd:
		switch {
		case isPipe(c):
			w.list([]*syntax.Stmt{c.X, c.Y}, apart)
		case c.Op == syntax.AndStmt && !onlyTests(c.X):
			w.list([]*syntax.Stmt{c.X, c.Y}, at)
		default:
			w.statement(c.X, at)
			w.statement(c.Y, branch)
		}
	case *syntax.Block:
		w.list(c.Stmts, at)
	case *syntax.Subshell:
		w.list(c.Stmts, apart)
		w.works = w.works || !at.captured
	case *syntax.IfClause:
		for ; c != nil; c, at = c.Else, branch {
			w.list(c.Cond, at)
			w.list(c.Then, branch)
		}
	case *syntax.CaseClause:
		w.expand(c.Word, at)
		for _, item := range c.Items {
			w.list(item.Stmts, branch)
		}
	case *syntax.WhileClause:
		w.list(c.Cond, at)
		at.maybe, at.inLoop = true, true
		w.list(c.Do, at)
	case *syntax.ForClause:
		w.expand(c.Loop, at)
		at.maybe, at.inLoop = true, true
		if each, ok := c.Loop.(*syntax.WordIter); ok {
			w.write("$"+each.Name.Value, false, at)
			w.own["$"+each.Name.Value] = true
		}
		w.list(c.Do, at)
	case *syntax.FuncDecl:
		if c.Name != nil {
			w.functions[c.Name.Value] = c.Body
			w.write("$"+c.Name.Value+"()", true, at)
		}
	case *syntax.TimeClause:
		if c.Stmt != nil {
			w.statement(c.Stmt, at)
		}
	case *syntax.CoprocClause:
		w.works, w.starts = true, true
	default:
		w.expand(c, at)
	}
}

// onlyTests reports whether a statement asks a question, so that its failure is an answer.
func onlyTests(s *syntax.Stmt) bool {
	switch c := s.Cmd.(type) {
	case *syntax.TestClause, *syntax.ArithmCmd, *syntax.LetClause:
		return true
	case *syntax.BinaryCmd:
		return onlyTests(c.X) && onlyTests(c.Y)
	}
	words := wordsOf(s)
	return s.Negated || len(words) > 0 && verbOf(words) == tests
}

// expand follows the expansions in a word or an expression.
func (w *walker) expand(node syntax.Node, at place) {
	inside := at
	inside.apart, inside.captured = true, true
	syntax.Walk(node, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.CmdSubst:
			w.list(n.Stmts, inside)
			return false
		case *syntax.ProcSubst:
			w.list(n.Stmts, inside)
			return false
		case *syntax.ParamExp:
			w.read(paramName(n))
			w.count(n.Index)
			if n.Exp != nil && (n.Exp.Op == syntax.AssignUnset || n.Exp.Op == syntax.AssignUnsetOrNull) {
				w.write("$"+paramName(n), false, at)
			}
			w.checks = w.checks || n.Exp != nil && (n.Exp.Op == syntax.ErrorUnset || n.Exp.Op == syntax.ErrorUnsetOrNull)
		case *syntax.ArithmExp:
			w.count(n.X)
		case *syntax.ArithmCmd:
			w.count(n.X)
		case *syntax.UnaryArithm:
			if w.count(n.X); n.Op == syntax.Inc || n.Op == syntax.Dec {
				w.write("$"+counterName(n.X), false, at)
			}
		case *syntax.BinaryArithm:
			op := n.Op.String()
			if w.count(n.Y); op != "=" {
				w.count(n.X)
			}
			if strings.HasSuffix(op, "=") && !text.OneOf(op, "== != <= >=") {
				w.write("$"+counterName(n.X), op == "=", at)
			}
		case *syntax.ParenArithm:
			w.count(n.X)
		}
		return true
	})
}

// count reads a variable that arithmetic names without a $.
func (w *walker) count(x syntax.ArithmExpr) {
	if name := counterName(x); syntax.ValidName(name) {
		w.read(name)
	}
}

func counterName(x syntax.ArithmExpr) string {
	if word, ok := x.(*syntax.Word); ok {
		return word.Lit()
	}
	return ""
}

func (w *walker) assign(a *syntax.Assign, at place) {
	if w.expand(a, at); a.Name == nil {
		return
	}
	adds := a.Append || a.Index != nil || a.Naked
	if adds {
		w.read(a.Name.Value)
	}
	if a.Value != nil && !adds {
		w.values[a.Name.Value] = spell(a.Value.Parts)
	}
	w.write("$"+a.Name.Value, !adds, at)
}

func (w *walker) declare(c *syntax.DeclClause, at place) {
	exports, global := c.Variant.Value == "export", text.OneOf(c.Variant.Value, "export readonly")
	for _, a := range c.Args {
		switch {
		case a.Name == nil && strings.HasPrefix(spell(a.Value.Parts), "-"):
			exports = exports || strings.Contains(a.Value.Lit(), "x")
			global = global || strings.Contains(a.Value.Lit(), "g")
		case a.Name == nil: // as in export $(cat .env)
			w.write(c.Variant.Value+" "+spell(a.Value.Parts), true, at)
		case at.inFunction && !global:
			w.local["$"+a.Name.Value] = true
		case exports && !at.apart:
			w.exported[a.Name.Value] = true
		}
		w.assign(a, at)
	}
}

func (w *walker) simple(c *syntax.CallExpr, at place) {
	for _, word := range c.Args {
		w.expand(word, at)
	}
	for _, a := range c.Assigns {
		if len(c.Args) == 0 {
			w.assign(a, at)
		} else {
			w.expand(a, at)
		}
	}
	if len(c.Args) == 0 {
		return
	}
	words := withoutPrefix(w.resolve(spellAll(c.Args)))
	if body := w.functions[words[0]]; body != nil {
		w.read(words[0] + "()")
		at.inFunction = true
		if !w.entered[call{words[0], at}] {
			w.entered[call{words[0], at}] = true
			w.statement(body, at)
		}
		return
	}
	if code := strings.Join(words[1:], " "); words[0] == "eval" && code != substitution && !w.entered[call{code, at}] {
		w.entered[call{code, at}] = true
		if inner, err := parse(code); err == nil {
			w.list(inner.Stmts, at)
			return
		}
	}
	w.run(words, at)
}

// resolve puts the words of a known variable in place of a command such as $ACTIVATE.
func (sh *shell) resolve(words []string) []string {
	name, isVariable := strings.CutPrefix(words[0], "${")
	if fields := strings.Fields(sh.values[strings.TrimSuffix(name, "}")]); isVariable && len(fields) > 0 {
		return append(fields, words[1:]...)
	}
	return words
}

func (w *walker) run(words []string, at place) {
	w.ambient = true
	if at.captured {
		if !steady(words) {
			w.unsteady = "$(" + words[0] + ")"
		}
		return
	}
	typed := strings.Join(words, " ")
	switch verbOf(words) {
	case works:
		w.works = true
		w.waits = w.waits || words[0] == "wait"
		w.follows = w.follows || text.OneOf(words[0], "wait kill") && len(words) > 1
	case prints:
		w.works = w.works || !at.aside || at.inLoop // a remark on a failed check is no work
	case entersDirectory:
		w.write(directory, isAbsolute(words), at)
	case activates:
		w.write(environment, true, at)
	case loads:
		w.sources = w.sources || text.OneOf(words[0], "source .")
		w.write(typed, true, at)
	case configures:
		if words[0] == "trap" && slices.ContainsFunc(words[1:], func(s string) bool { return text.OneOf(s, "EXIT exit 0") }) {
			w.unsteady = "trap"
		}
		w.exportsAll = w.exportsAll || words[0] == "set" && slices.ContainsFunc(words, isAllExport)
		w.write(typed, words[0] != "shift", at)
	case assigns:
		for _, word := range words[1:] {
			if name, _, _ := strings.Cut(word, "="); syntax.ValidName(name) {
				w.write("$"+name, true, at)
			}
		}
	case exits:
		w.exits = w.exits || !at.apart
		w.works = w.works || words[0] == "exec" || !at.maybe
	case tests:
	}
}

func isAllExport(option string) bool {
	return option == "allexport" || strings.HasPrefix(option, "-") && strings.Contains(option, "a")
}
