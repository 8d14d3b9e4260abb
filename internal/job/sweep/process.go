package sweep

import (
	"cmp"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/devtop/devtop/internal/host/procinfo"
	"github.com/devtop/devtop/internal/job/code"
	"github.com/devtop/devtop/internal/job/store"
	"github.com/devtop/devtop/internal/naming/mask"
)

// Process is how a job is started.
type Process struct {
	Argv []string
	// Input is for its standard input. It has a script's text, which every user could read in Argv.
	Input string
}

// loader runs the script on its input, if all of that has arrived, and leaves the job an empty input.
const (
	loader   = `devtop_script=$(command -p cat) && exec </dev/null && case $devtop_script in *"` + lastLine + `") eval "$devtop_script" ;; *) exit 1 ;; esac` + procinfo.LoaderMark
	lastLine = "# devtop: end"
)

// ProcessOf returns the process for a job of a submission with that file, which may be nil, and that environment.
func ProcessOf(file *store.File, c store.Command, env mask.Env) (Process, error) {
	if c.Script == "" {
		return Process{Argv: c.Argv()}, nil
	}
	if file == nil || c.Setup < 0 || c.Setup > len(file.Setup) {
		return Process{}, fmt.Errorf("the set-up for line %d of its file is missing", c.FileLine)
	}
	bash := findBash(env["PATH"])
	var script strings.Builder
	line := 1
	for i, step := range append(file.Setup[:c.Setup:c.Setup], store.Step{Line: c.FileLine, Script: c.Script}) {
		isSetup := i < c.Setup
		if isSetup {
			step.Script = fill(step.Script, c.Params, true)
		}
		code, err := adapt(step, isSetup, bash != "")
		if err != nil {
			return Process{}, fmt.Errorf("line %d of its file: %w", step.Line, err)
		}
		// Each step stays on its line, so that the shell's messages name that.
		gap := max(step.Line-line, min(i, 1))
		script.WriteString(strings.Repeat("\n", gap) + code)
		line += gap + strings.Count(code, "\n")
	}
	script.WriteString("\n" + lastLine)
	if bash == "" {
		return Process{[]string{"/bin/sh", "-c", loader, string(file.Path)}, setupFailed + script.String()}, nil
	}
	// Without --norc, bash may read ~/.bashrc because the job was submitted over ssh.
	return Process{[]string{bash, "--norc", "-o", "pipefail", "-c", loader, string(file.Path)}, bashPrelude(script.String()) + script.String()}, nil
}

func findBash(searchPath string) string {
	for _, dir := range append(filepath.SplitList(searchPath), "/bin", "/usr/bin") {
		if found, err := exec.LookPath(filepath.Join(dir, "bash")); err == nil && filepath.IsAbs(dir) {
			return found
		}
	}
	return ""
}

// setupFailure starts the last line of the log of a job whose set-up failed. The line's number follows.
const setupFailure = "devtop: the set-up failed in line "

const setupFailed = `devtop_failed() { devtop_status=$?; echo "` + setupFailure + `$1" >&2; exit $devtop_status; }; `

func bashPrelude(script string) string {
	prelude := setupFailed + `devtop_source=("$0"); `
	// activate needs a function that ~/.bashrc defines, and that no script inherits.
	for _, tool := range []struct{ name, hook string }{
		{"conda", `"${CONDA_EXE:-conda}" shell.bash hook`},
		{"mamba", `"${MAMBA_EXE:-mamba}" shell hook --shell bash`},
		{"micromamba", `"${MAMBA_EXE:-micromamba}" shell hook --shell bash`},
	} {
		if strings.Contains(script, tool.name+" activate") {
			prelude += fmt.Sprintf(`declare -F %[1]s >/dev/null || %[1]s() { unset -f %[1]s; eval "$(%s)"; %[1]s "$@"; }; `, tool.name, tool.hook)
		}
	}
	return prelude
}

// earlyStage starts a pipe's stage that is not the last. If the next stage stops reading, as head does, that is no failure.
// The inner subshell is there to die of SIGPIPE: a shell that traps it prints "Broken pipe" when its own echo fails.
const earlyStage = ` ( trap 'exit $(($? == 141 ? 0 : $?))' EXIT; ( `

// edit puts text in place of so many bytes at an offset.
type edit struct {
	at, drop int
	text     string
}

type editor struct {
	step  store.Step
	edits []edit
}

func (e *editor) insert(at int, text string) { e.edits = append(e.edits, edit{at: at, text: text}) }

// adapt changes a step so that it runs apart from its file as it would in it, and stops at failed set-up.
func adapt(step store.Step, isSetup, forBash bool) (string, error) {
	parsed, err := parse(step.Script)
	if err != nil {
		return "", err
	}
	e := editor{step: step}
	for i, s := range parsed.Stmts {
		if words := wordsOf(s); isSetup || i < len(parsed.Stmts)-1 && len(words) > 0 && prepares(verbOf(withoutPrefix(words))) {
			e.guard(s)
		}
	}
	if forBash {
		syntax.Walk(parsed, e.forBash)
	}
	slices.SortStableFunc(e.edits, func(a, b edit) int { return cmp.Compare(a.at, b.at) })
	var adapted strings.Builder
	from := 0
	for _, edit := range e.edits {
		adapted.WriteString(step.Script[from:edit.at] + edit.text)
		from = edit.at + edit.drop
	}
	return adapted.String() + step.Script[from:], nil
}

func prepares(v verb) bool { return v == entersDirectory || v == activates || v == loads }

func (e *editor) forBash(n syntax.Node) bool {
	switch n := n.(type) {
	case *syntax.ParamExp:
		if paramName(n) == "BASH_SOURCE" { // which cannot be set
			e.edits = append(e.edits, edit{start(n.Param), len("BASH_SOURCE"), "devtop_source"})
			if before, after, needed := code.CallerIndex(n, "devtop_source"); needed {
				e.insert(start(n.Index), before)
				e.insert(int(n.Index.End().Offset()), after)
			}
		}
	case *syntax.BinaryCmd:
		if isPipe(n) {
			stage := n.X
			if earlier, ok := stage.Cmd.(*syntax.BinaryCmd); ok {
				stage = earlier.Y
			}
			e.insert(commandStart(stage), earlyStage)
			e.insert(int(n.OpPos.Offset()), " ) ) ")
		}
	}
	return true
}

// guard ends the job if a command of the set-up fails. As with set -e, a test may fail.
func (e *editor) guard(stmts ...*syntax.Stmt) {
	for _, s := range stmts {
		switch c := s.Cmd.(type) {
		case *syntax.FuncDecl:
		case *syntax.Block:
			e.guard(c.Stmts...)
		case *syntax.IfClause:
			for ; c != nil; c = c.Else {
				e.guard(c.Then...)
			}
		case *syntax.CaseClause:
			for _, item := range c.Items {
				e.guard(item.Stmts...)
			}
		case *syntax.ForClause:
			e.guard(c.Do...)
		case *syntax.WhileClause:
			e.guard(c.Do...)
		default:
			e.guardChain(s)
		}
	}
}

func (e *editor) guardChain(s *syntax.Stmt) {
	if words := wordsOf(s); onlyTests(s) || s.Background || hasHereDocument(s) || len(words) > 0 && words[0] == "read" {
		return
	}
	if chain, ok := s.Cmd.(*syntax.BinaryCmd); ok && chain.Op == syntax.AndStmt && asks(s) { // as in "[ -f env ] && source env"
		e.insert(start(chain.Y), "{ ")
		e.guard(chain.Y)
		e.insert(commandEnd(s), "; }")
		return
	}
	e.insert(commandEnd(s), fmt.Sprint(" || devtop_failed ", e.step.Line+strings.Count(e.step.Script[:start(s)], "\n")))
}

// asks reports whether a chain of && has a test in it.
func asks(s *syntax.Stmt) bool {
	chain, ok := s.Cmd.(*syntax.BinaryCmd)
	return onlyTests(s) || ok && chain.Op == syntax.AndStmt && (asks(chain.X) || asks(chain.Y))
}
