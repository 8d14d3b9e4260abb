package code

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// word is a word of a command, after its quotes and variables.
type word struct {
	text string
	// partial says that text is only what follows a part that cannot be told before the run.
	partial bool
	// expanded says that text depends on a variable.
	expanded bool
	// from and to are its place in the script.
	from, to int
}

func (s *scope) evaluate(node *syntax.Word) word {
	w := word{from: int(node.Pos().Offset()), to: int(node.End().Offset())}
	s.appendParts(&w, node.Parts, false)
	if rest, ok := strings.CutPrefix(w.text, "~/"); ok && s.script.text[w.from] == '~' {
		w.text, w.expanded = s.env["HOME"]+"/"+rest, true
	}
	return w
}

func (s *scope) appendParts(w *word, parts []syntax.WordPart, quoted bool) {
	for _, part := range parts {
		value := word{partial: true, expanded: true}
		switch part := part.(type) {
		case *syntax.Lit:
			value = word{text: unescape(part.Value, quoted)}
		case *syntax.SglQuoted:
			value = word{text: part.Value, expanded: part.Dollar}
		case *syntax.DblQuoted:
			s.appendParts(w, part.Parts, true)
			continue
		case *syntax.ParamExp:
			value = s.parameter(part)
			value.expanded = true
		}
		if value.partial {
			w.text, w.partial = "", true
		}
		w.text += value.text
		w.expanded = w.expanded || value.expanded
	}
}

func unescape(text string, quoted bool) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	var out []byte
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && (!quoted || strings.IndexByte("$`\"\\", text[i+1]) >= 0) {
			i++
		}
		out = append(out, text[i])
	}
	return string(out)
}

// isPlain is true of $NAME and ${NAME}.
func isPlain(p *syntax.ParamExp) bool {
	return p.Param != nil && p.Exp == nil && p.Repl == nil && p.Slice == nil && !p.Length && !p.Excl
}

func (s *scope) parameter(p *syntax.ParamExp) word {
	switch {
	case isPlain(p):
		return s.variable(p.Param.Value)
	case p.Param != nil && p.Exp != nil && p.Exp.Op == syntax.DefaultUnsetOrNull && p.Exp.Word != nil:
		if value := s.variable(p.Param.Value); value.text != "" {
			return value
		}
		return s.evaluate(p.Exp.Word)
	}
	return word{partial: true}
}

func (s *scope) variable(name string) word {
	if value, assigned := s.variables[name]; assigned {
		return value
	}
	switch value, set := s.env[name]; {
	case name == "PWD":
		return word{text: s.absolute(".")}
	case (name == "0" || name == "BASH_SOURCE") && s.script.self != "":
		return word{text: s.script.self}
	default:
		return word{text: value, partial: !set && name != "PYTHONPATH"}
	}
}
