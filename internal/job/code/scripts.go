package code

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/devtop/devtop/internal/format/text"
)

// serveScripts puts copies of shell scripts in the folder of the run, and points the command at them.
func (r *Run) serveScripts() error {
	changed := map[string]bool{}
	for _, c := range r.changes {
		changed[c.path] = c.saved != nil
	}
	served := r.plan.chooseServed(changed)
	if err := r.writeScripts(append(served, r.plan.chooseHeld(changed)...), changed); err != nil {
		return err
	}
	if rendered := r.plan.last.render(changed); r.plan.last.isArgs {
		r.Command.Args = strings.Split(rendered, "\x00")
	} else {
		r.Command.Text = rendered
	}
	return nil
}

// chooseServed returns the scripts that must run from a copy: those that have changed, and those that need edits.
func (p *plan) chooseServed(changed map[string]bool) (served []*script) {
	for before := -1; before != len(served); {
		before = len(served)
		for _, path := range slices.Sorted(maps.Keys(p.scripts)) {
			s := p.scripts[path]
			unfit := len(s.text) >= maxScriptBytes || s.unparsed && strings.Contains(s.text, "BASH_SOURCE")
			mayBecomeOwn := p.named[path].written || p.generates && !changed[path]
			if !s.served && !unfit && !mayBecomeOwn && (changed[path] || s.needsEdits(changed) || s.readsCallers && len(served) > 0) {
				s.served = true
				served = append(served, s)
			}
		}
	}
	return served
}

// chooseHeld returns the other scripts that are run. A shell reads its file as it goes, and after an edit
// in place it would go on in the middle of the new text.
func (p *plan) chooseHeld(changed map[string]bool) (held []*script) {
	scripts := slices.Collect(maps.Values(p.scripts))
	if p.needsFiles || slices.ContainsFunc(scripts, func(s *script) bool { return s.readsCallers || seesEval.MatchString(s.text) }) {
		return nil
	}
	for _, s := range scripts {
		if p.named[s.path].run && !s.served && !changed[s.path] && !s.unparsed && len(s.text) < maxScriptBytes {
			s.served, s.held = true, true
			held = append(held, s)
		}
	}
	return held
}

// seesEval matches what works otherwise in a copy: the call stack, and a trap that eval would set off again.
var seesEval = regexp.MustCompile(`\b(FUNCNAME|BASH_LINENO|caller|ERR)\b`)

func (r *Run) writeScripts(scripts []*script, changed map[string]bool) error {
	if len(scripts) == 0 {
		return nil
	}
	var cases strings.Builder
	for _, s := range scripts {
		mark := ""
		if changed[s.path] {
			mark = markName(markGiven, slices.IndexFunc(r.changes, func(c change) bool { return c.path == s.path }))
		}
		fmt.Fprintf(&cases, "%s) copy=%s mark=%s ;;\n", text.ShellQuote(resolveFolder(s.path)), s.number, mark)
		for ending, content := range s.copies(changed) {
			if err := r.write("scripts/"+s.number+ending, []byte(content), 0o600); err != nil {
				return err
			}
		}
	}
	return r.write(pickName, fmt.Appendf(nil, pickScript, cases.String()), 0o600)
}

// copies returns what pickScript reads of a script, by the endings of the files' names.
func (s *script) copies(changed map[string]bool) map[string]string {
	run, sourced := "$0", text.ShellQuote(s.path)
	if s.readsCallers { // only bash has arrays
		run, sourced = `("$0")`, "("+sourced+` "$0")`
	}
	body := s.render(changed)
	if strings.HasSuffix(strings.TrimRight(body, "\n"), `\`) {
		body += "\n\n#" // $(...) drops the last newlines, and the backslash would become an argument
	}
	copies := map[string]string{
		".run":    s.sourceVariable() + "=" + run + "; " + body,
		".source": s.sourceVariable() + "=" + sourced + "; " + body,
	}
	if s.held {
		copies[".held"] = s.text
	}
	return copies
}

// pickScript answers "run PATH OTHERWISE" with shell text, and "source PATH" with a file's path.
// A held script that has changed since the start runs as it is, since the job may have written it.
const pickScript = `folder=$(dirname -- "$2") rest=/${2##*/}
until real=$(CDPATH= cd -P -- "$folder" 2>/dev/null && pwd -P); do
	[ "$folder" != . ] || break
	rest=/${folder##*/}$rest folder=$(dirname -- "$folder")
done
case ${real%%/}$rest in
%s*) printf %%s "${3-$2}"; exit ;;
esac
saved=${0%%/*}/scripts/$copy.held
[ ! -e "$saved" ] || [ "$(cat -- "$2")" = "$(cat "$saved")" ] || { printf %%s "${3-$2}"; exit; }
[ -z "$mark" ] || true >>"${0%%/*}/marks/$mark" || exit
if [ "$1" = run ]; then cat "${0%%/*}/scripts/$copy.run"; else printf %%s "${0%%/*}/scripts/$copy.source"; fi
`
