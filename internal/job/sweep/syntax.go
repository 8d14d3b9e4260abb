package sweep

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// The parser's lines and columns overflow in a large file, so only its offsets are used.
func start(n syntax.Node) int { return int(n.Pos().Offset()) }
func end(n syntax.Node) int   { return int(n.End().Offset()) }

func parse(script string) (*syntax.File, error) {
	return syntax.NewParser().Parse(strings.NewReader(script), "")
}

// commandStart returns where a statement starts, after any !.
func commandStart(s *syntax.Stmt) int {
	if s.Cmd == nil || len(s.Redirs) > 0 && start(s.Redirs[0]) < start(s.Cmd) {
		return start(s.Redirs[0])
	}
	return start(s.Cmd)
}

// commandEnd returns where a statement ends on its line: before its ; or &, and before the body of a here-document.
func commandEnd(s *syntax.Stmt) (at int) {
	if chain, ok := s.Cmd.(*syntax.BinaryCmd); ok {
		return commandEnd(chain.Y)
	} else if s.Cmd != nil {
		at = end(s.Cmd)
	}
	for _, r := range s.Redirs {
		at = max(at, end(r.Word))
	}
	return at
}

func isPipe(c *syntax.BinaryCmd) bool { return c.Op == syntax.Pipe || c.Op == syntax.PipeAll }

func hasHereDocument(stmts ...*syntax.Stmt) bool {
	for _, s := range stmts {
		for n := range syntax.Preorder(s) {
			if r, ok := n.(*syntax.Redirect); ok && (r.Op == syntax.Hdoc || r.Op == syntax.DashHdoc) {
				return true
			}
		}
	}
	return false
}

// chainedFunction finds "f() { a; } && b", of which the parser takes b for a part of f, and bash does not.
func chainedFunction(s *syntax.Stmt) *syntax.FuncDecl {
	for n := range syntax.Preorder(s) {
		if f, ok := n.(*syntax.FuncDecl); ok {
			if _, chained := f.Body.Cmd.(*syntax.BinaryCmd); chained {
				return f
			}
		}
	}
	return nil
}

// spell returns a word without its quotes. A variable becomes ${NAME}, and any other expansion $().
func spell(parts []syntax.WordPart) string {
	var b strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			b.WriteString(strings.ReplaceAll(part.Value, `\`, ""))
		case *syntax.SglQuoted:
			b.WriteString(part.Value)
		case *syntax.DblQuoted:
			b.WriteString(spell(part.Parts))
		case *syntax.ParamExp:
			b.WriteString("${" + paramName(part) + "}")
		default:
			b.WriteString(substitution)
		}
	}
	return b.String()
}

const substitution = "$()"

func paramName(p *syntax.ParamExp) string {
	if p.Param == nil {
		return ""
	}
	return p.Param.Value
}

func spellAll(words []*syntax.Word) []string {
	spelled := make([]string, len(words))
	for i, word := range words {
		spelled[i] = spell(word.Parts)
	}
	return spelled
}

// wordsOf returns the words of a simple command, or nil for any other statement.
func wordsOf(s *syntax.Stmt) []string {
	if call, ok := s.Cmd.(*syntax.CallExpr); ok {
		return spellAll(call.Args)
	}
	return nil
}

// literal is a stretch of a file that the shell takes as it stands.
type literal struct {
	from, to int
	quoted   bool
}

// literals returns those of a node, in no order.
func literals(node syntax.Node, quoted bool) (found []literal) {
	syntax.Walk(node, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Lit:
			found = append(found, literal{start(n), end(n), quoted})
		case *syntax.SglQuoted:
			found = append(found, literal{start(n), end(n), true})
		case *syntax.DblQuoted:
			for _, part := range n.Parts {
				found = append(found, literals(part, true)...)
			}
			return false
		case *syntax.CmdSubst:
			for _, s := range n.Stmts { // quotes start afresh in $( )
				found = append(found, literals(s, n.Backquotes)...)
			}
			return false
		case *syntax.Redirect:
			if n.Hdoc != nil {
				found = append(found, literals(n.Hdoc, true)...)
				return false
			}
		}
		return true
	})
	return found
}
