package code

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/host/procinfo"
)

// script is shell text, with the edits that make it run saved scripts and keep the hook. No edit
// adds a line, so that errors have the right line numbers.
type script struct {
	// path and number are empty unless it is a file.
	path, number string
	text         string
	// self is its $0, if that is a file.
	self string
	// isArgs says that text is the arguments of a program, parted by NUL.
	isArgs   bool
	unparsed bool
	// readsCallers says that it looks in BASH_SOURCE for more than itself.
	readsCallers bool
	edits        []edit
	// served says that it runs from its copy.
	served bool
	// held says that it does so only lest an edit reach it as it runs. Without its copy, it runs as it is.
	held bool
}

// edit replaces a part of a script.
type edit struct {
	from, to int
	text     string
	// ifHeld takes the place of text if called is held.
	ifHeld string
	// inner, if set, is the text of a sh -c, which goes there with its own edits.
	inner *script
	// called or changed, if set, must be served or have changed for the edit to be made.
	called  *script
	changed string
	// ofCopy marks an edit that is no reason to serve the script.
	ofCopy bool
}

// quote joins words as the script needs them. An empty last one leaves a gap for what follows.
func (s *script) quote(words ...string) string {
	if s.isArgs {
		return strings.Join(words, "\x00")
	}
	quoted := make([]string, len(words))
	for i, w := range words {
		if w != "" || i < len(words)-1 {
			quoted[i] = text.ShellQuote(w)
		}
	}
	return strings.Join(quoted, " ")
}

// shell returns what runs a script that has no #! line, when this one starts it.
func (s *script) shell() string {
	if s.isArgs || !exists("/bin/bash") {
		return "/bin/sh"
	}
	return "/bin/bash"
}

func (s *script) sourceVariable() string { return "devtop_source_" + s.number }

func (p *plan) hookDir() string { return filepath.Join(p.runDir, hookFolder) }

func (p *plan) pickCommand() string {
	return "/bin/sh " + text.ShellQuote(filepath.Join(p.runDir, pickName))
}

// runSaved makes a shell take its text from the copy. The word stays, as $0. Which file it names
// is settled only when the command runs, and one that has no copy runs as it would have.
func (s *scope) runSaved(w word, called *script, shebang []string, shell []word) {
	otherwise := "exec"
	var texts []string
	for _, part := range shell {
		if part.partial || part.text == "--" {
			return
		}
		otherwise, texts = otherwise+" "+text.ShellQuote(part.text), append(texts, part.text)
	}
	otherwise = text.ShellQuote(otherwise + ` "$0" "$@"`)
	if i := slices.IndexFunc(shebang, IsShell); i >= 0 && wouldReadBashrc(shebang[i:]) {
		shebang = slices.Insert(shebang, i+1, "--norc")
	} else if wouldReadBashrc(texts) {
		next, flag := w.from, s.script.quote("--norc", "")
		if len(shell) > 1 { // a long option must come before the short ones
			next = shell[1].from
		}
		s.script.edits = append(s.script.edits, edit{from: next, to: next, text: flag, ifHeld: flag, called: called})
	}
	start := func(failing string) string {
		picked := fmt.Sprintf(`eval "$(%s run "$0" %s %s)"`, s.pickCommand(), otherwise, failing)
		return s.script.quote(append(shebang, "-c", picked+procinfo.LoaderMark, "")...)
	}
	s.script.edits = append(s.script.edits, edit{
		from: w.from, to: w.from, text: start("|| echo exit 126"), ifHeld: start("2>/dev/null || printf %s " + otherwise), called: called,
	})
}

// wouldReadBashrc reports whether a shell with these options reads ~/.bashrc only once it gets -c, as bash does under ssh.
func wouldReadBashrc(shell []string) bool {
	interactive := func(option string) bool { return strings.Contains(option, "i") && strings.LastIndex(option, "-") == 0 }
	return len(shell) > 0 && filepath.Base(shell[0]) == "bash" && !slices.ContainsFunc(shell[1:], interactive)
}

func (s *scope) sourceSaved(w word, called *script) {
	s.script.edits = append(s.script.edits,
		edit{from: w.from, to: w.from, text: `"$(` + s.pickCommand() + " source ", called: called},
		edit{from: w.to, to: w.to, text: `)"`, called: called})
}

// renameSource gives a copy the path of its real file where it asks for its own.
func (s *scope) renameSource(p *syntax.ParamExp) {
	if p.Param == nil || p.Param.Value != "BASH_SOURCE" || s.script.path == "" {
		return
	}
	put := func(from, to syntax.Pos, text string) {
		s.script.edits = append(s.script.edits, edit{from: int(from.Offset()), to: int(to.Offset()), text: text, ofCopy: true})
	}
	put(p.Param.Pos(), p.Param.End(), s.script.sourceVariable())
	if indexText(p) != "0" {
		s.script.readsCallers = true
	}
	if before, after, needed := CallerIndex(p, s.script.sourceVariable()); needed {
		put(p.Index.Pos(), p.Index.Pos(), before)
		put(p.Index.End(), p.Index.End(), after)
	}
}

// indexText returns an array's index: "0" if none is given, and "" if it is computed.
func indexText(p *syntax.ParamExp) string {
	switch index := p.Index.(type) {
	case nil:
		return "0"
	case *syntax.Word:
		return index.Lit()
	}
	return ""
}

// CallerIndex returns what to put around an index of BASH_SOURCE, which is renamed to an array that ends with $0.
// Under bash -c no caller has its path, so $0 stands for them all.
func CallerIndex(p *syntax.ParamExp, renamed string) (before, after string, needed bool) {
	if slices.Contains([]string{"0", "@", "*"}, indexText(p)) {
		return "", "", false
	}
	return "devtop_frame=(", "), devtop_frame == 0 ? 0 : ${#" + renamed + "[@]} - (devtop_frame <= ${#BASH_SOURCE[@]})", true
}

// keepHook puts the hook first in a new value of PYTHONPATH, which starts at an offset.
func (s *scope) keepHook(offset int, isEmpty bool, value *syntax.Word) {
	first := s.script.quote(s.hookDir())
	if !isEmpty {
		first += ":"
	}
	s.script.edits = append(s.script.edits, edit{from: offset, to: offset, text: first})
	if value == nil {
		return
	}
	// With no PYTHONPATH, $PYTHONPATH:src means the current directory too, and must go on doing so.
	withoutHook := fmt.Sprintf(`$(p=${PYTHONPATH#%s}; printf %%s "${p#:}")`, text.ShellQuote(s.hookDir()))
	syntax.Walk(value, func(node syntax.Node) bool {
		p, isParameter := node.(*syntax.ParamExp)
		if isParameter && isPlain(p) && p.Param.Value == "PYTHONPATH" {
			s.script.edits = append(s.script.edits, edit{from: int(p.Pos().Offset()), to: int(p.End().Offset()), text: withoutHook})
		}
		return !isParameter
	})
}

// render returns the script with its edits.
func (s *script) render(changed map[string]bool) string {
	slices.SortStableFunc(s.edits, func(a, b edit) int { return cmp.Compare(a.from, b.from) })
	var out strings.Builder
	done := 0
	for _, e := range s.edits {
		if e.from < done || !e.applies(changed) {
			continue
		}
		if e.inner != nil {
			e.text = s.quote(e.inner.render(changed))
		} else if e.called != nil && e.called.held {
			e.text = e.ifHeld
		}
		out.WriteString(s.text[done:e.from] + e.text)
		done = e.to
	}
	return out.String() + s.text[done:]
}

func (e edit) applies(changed map[string]bool) bool {
	switch {
	case e.inner != nil:
		return e.inner.needsEdits(changed)
	case e.called != nil:
		return e.called.served
	case e.changed != "":
		return changed[e.changed]
	}
	return e.ofCopy || len(changed) > 0 // without changes there is no hook to keep
}

func (s *script) needsEdits(changed map[string]bool) bool {
	return slices.ContainsFunc(s.edits, func(e edit) bool { return !e.ofCopy && e.applies(changed) })
}
