package sweep

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/code"
	"github.com/devtop/devtop/internal/job/store"
	"github.com/devtop/devtop/internal/naming/mask"
)

// forOlderCopies is run by a devtop that knows no Script. It would run nothing, and call the job done.
const forOlderCopies = "echo upgrade devtop; false"

// cutter cuts a file into set-up and commands, such that running each command in a shell of its
// own, after the set-up above it, does what one shell does with the file. Where it cannot, it refuses.
type cutter struct {
	source
	shell
	keys []key

	setup    []store.Step
	commands []store.Command
	// seen holds the keys that the file has had so far. The first used of them are in a job or its set-up.
	seen    []string
	used    int
	stage   int
	barrier bool
	// left holds, with the offset of each, what jobs have changed and no line has set again. Programs
	// see what is in leftAmbient. A line must name a variable to see what is in left.
	left, leftAmbient map[string]int
	// blocked refuses the file if another job follows, and idle if none does.
	blocked, idle error
	// once refuses the file if there is more than one job from the command onceFrom on.
	once     error
	onceFrom int
}

// cut reads a file of commands for a user with that environment.
func cut(content []byte, keys []key, env mask.Env) (*cutter, error) {
	src, err := decode(content)
	if err != nil {
		return nil, err
	}
	c := &cutter{
		source: src, keys: keys,
		shell: shell{functions: map[string]*syntax.Stmt{}, values: map[string]string{}, exported: map[string]bool{}},
		left:  map[string]int{}, leftAmbient: map[string]int{},
	}
	for name := range env {
		c.exported[name] = true
	}
	first, _, _ := strings.Cut(c.text, "\n")
	if program, named := strings.CutPrefix(first, "#!"); named && !slices.ContainsFunc(strings.Fields(program), code.IsShell) {
		return nil, c.refuse(0, "is for another program than bash: to run the file as one job, put it after -- in place of -f")
	}
	var line []*syntax.Stmt
	for s, err := range syntax.NewParser().StmtsSeq(strings.NewReader(c.text)) {
		if err != nil {
			return nil, c.syntaxError(err)
		}
		if len(line) > 0 && !c.sameLine(line[len(line)-1], s) {
			if err := c.addLine(line, start(s)); err != nil {
				return nil, err
			}
			line = nil
		}
		line = append(line, s)
	}
	if len(line) > 0 {
		if err := c.addLine(line, len(c.text)); err != nil {
			return nil, err
		}
	}
	if len(c.commands) == 0 {
		return nil, cmp.Or(c.idle, job.Invalidf("it has no commands"))
	}
	return c, c.idle
}

func (c *cutter) syntaxError(err error) error {
	if e, ok := errors.AsType[syntax.ParseError](err); ok {
		return c.refuse(int(e.Pos.Offset()), "has a syntax error: %s", text.Clean(text.Clip(e.Text, 200)))
	}
	if e, ok := errors.AsType[syntax.LangError](err); ok {
		return c.refuse(int(e.Pos.Offset()), "has a syntax error: bash has no %s", e.Feature)
	}
	return err
}

func (c *cutter) sameLine(s, next *syntax.Stmt) bool {
	return s.Semicolon.IsValid() && !strings.Contains(strings.ReplaceAll(c.text[s.Semicolon.Offset():start(next)], "\\\n", ""), "\n")
}

func isBarrier(s *syntax.Stmt) bool {
	return slices.Equal(wordsOf(s), []string{"wait"}) && !s.Background
}

// addLine takes the statements of one line. The next line's start at limit.
func (c *cutter) addLine(line []*syntax.Stmt, limit int) error {
	last := line[len(line)-1]
	if hasHereDocument(line...) {
		return c.add(line, withoutLastComments(c.text[start(line[0]):limit]))
	}
	if to := commandEnd(last); limit == len(c.text) && strings.HasPrefix(strings.TrimLeft(c.text[to:], " \t"), "\\\n") && strings.Trim(c.text[to:], " \t\\\n") == "" {
		return c.refuse(to, "ends with a backslash, but nothing follows")
	}
	// In "a & b & wait" each is a job. In "a & b", the two are meant to run together.
	together := !last.Background && !isBarrier(last) && slices.ContainsFunc(line, func(s *syntax.Stmt) bool { return s.Background })
	for len(line) > 0 {
		size := len(line)
		if i := slices.IndexFunc(line, func(s *syntax.Stmt) bool { return s.Background || isBarrier(s) }); i >= 0 && !together {
			size = i + 1
			if i > 0 && (isBarrier(line[i]) || !c.effectsOf(line[:i]).works) {
				size = i
			}
		}
		part := line[:size]
		if isBarrier(part[0]) && size == 1 {
			c.barrier = len(c.commands) > 0
		} else if err := c.add(part, c.text[start(part[0]):commandEnd(part[size-1])]); err != nil {
			return err
		}
		line = line[size:]
	}
	return nil
}

func withoutLastComments(script string) string {
	for {
		at := strings.LastIndexByte(script, '\n')
		if last := strings.TrimSpace(script[at+1:]); at < 0 || last != "" && last[0] != '#' {
			return script
		}
		script = script[:at]
	}
}

// add takes statements that stay together, as one job or one step of the set-up.
func (c *cutter) add(stmts []*syntax.Stmt, script string) error {
	at, last := start(stmts[0]), stmts[len(stmts)-1]
	if err := c.checkText(stmts, script); err != nil {
		return err
	}
	if words := strings.Join(wordsOf(last), " "); len(stmts) == 1 && (words == "exit" || words == "exit 0") {
		c.blocked = cmp.Or(c.blocked, c.refuse(at, "ends the file, but commands follow: delete it or them"))
		return nil
	}
	if last.Background { // its job takes the place of the subshell
		if amp := int(last.Semicolon.Offset()) - at; amp < len(script) {
			script = script[:amp] + " " + script[amp+1:]
		}
		last.Background = false
		stmts = append(slices.Clone(stmts[:len(stmts)-1]), &syntax.Stmt{Cmd: &syntax.Subshell{Stmts: []*syntax.Stmt{last}}})
	}
	e := c.effectsOf(stmts)
	c.blocked = cmp.Or(c.blocked, c.checkIndependent(e, at))
	if !e.works && (len(e.writes) > 0 || e.exits || e.checks) {
		c.addSetup(e, at, script)
		return nil
	}
	return c.addJob(e, at, script)
}

// checkText refuses what is wrong with statements whatever comes before or after them.
func (c *cutter) checkText(stmts []*syntax.Stmt, script string) error {
	for _, s := range stmts {
		for _, l := range literals(s, false) {
			if err := cmp.Or(c.checkLiteral(l), c.checkKeys(l)); err != nil {
				return err
			}
		}
		if words := wordsOf(s); len(words) > 0 && words[0] == "$" {
			return c.refuse(start(s), "starts with the $ of a prompt: delete that")
		} else if len(words) > 0 && strings.HasPrefix(words[0], "-") {
			return c.refuse(start(s), "starts with %s, which is no command: the line above must end with a backslash", text.Clean(text.Clip(words[0], 40)))
		}
		if f := chainedFunction(s); f != nil {
			return c.refuse(start(f), "joins a function to another command: give the function a line of its own")
		}
		if at, problem := c.ownDevices(s); problem != "" {
			return c.refuse(at, "%s", problem)
		}
	}
	if len(script) > maxCommandBytes {
		return c.refuse(start(stmts[0]), "is %d bytes long, and the limit is %d", len(script), maxCommandBytes)
	}
	return nil
}

func (c *cutter) checkKeys(l literal) error {
	from := l.from
	if from > 0 && c.text[from-1] == '$' {
		from--
	}
	for at, word := range places(c.text[from:l.to]) {
		switch known, err := isKey(word, c.keys); {
		case err != nil:
			return job.Invalidf("line %d: %v", c.line(from), err)
		case known && (l.quoted || endsWithBackslash(c.text[from:from+at])):
			return c.refuse(from, "has {%s} inside quotes: take it out of them, as devtop quotes each value itself", word)
		case known:
			c.seen = append(c.seen, word)
		}
	}
	return nil
}

// checkIndependent refuses a line that would see what a job above it has done to the shell.
func (c *cutter) checkIndependent(e effects, at int) error {
	const remedy = "Each job has a shell of its own: put that command in ( ), or give its set-up a line of its own"
	for _, name := range e.reads {
		if from, found := c.left[name]; found {
			return c.refuse(at, "uses %s, which line %d sets. %s", strings.TrimSuffix(name, "()"), c.line(from), remedy)
		} else if (name == lastStatus || name == "$!") && len(c.commands) > 0 {
			return c.refuse(at, "uses %s, which belongs to another job: join the commands with && or ;", name)
		}
	}
	for _, what := range e.resets {
		delete(c.left, what)
		delete(c.leftAmbient, what)
	}
	if !e.ambient || len(c.leftAmbient) == 0 {
		return nil
	}
	first := slices.Min(slices.Collect(maps.Keys(c.leftAmbient)))
	change := "runs " + text.Clean(text.Clip(first, 60))
	if first == directory || first == environment || first[0] == '$' {
		change = "changes " + first
	}
	return c.refuse(c.leftAmbient[first], "is a job, but also %s for line %d. %s", change, c.line(at), remedy)
}

func (c *cutter) addSetup(e effects, at int, script string) {
	c.setup = append(c.setup, store.Step{Line: c.line(at), Script: script})
	what := text.Clean(text.Clip(e.unsteady, 60))
	if e.sources || strings.HasPrefix(what, "$(") {
		c.idle = c.refuse(at, "is set-up, and would never run, as no command follows it: to make it a job, put it in ( )")
	}
	if what != "" && c.once == nil {
		c.onceFrom = len(c.commands)
		c.once = c.refuse(at, "is set-up, which runs again for each job, but %s is meant to happen once: do it before you submit, or in the job's own line", what)
	}
}

func (c *cutter) addJob(e effects, at int, script string) error {
	switch {
	case c.blocked != nil:
		return c.blocked
	case e.starts && !e.follows:
		return c.refuse(at, "starts commands with & inside one job, so they would share its devices and their failures would be lost: "+
			"give each a line, use --each, or wait for each by its $!")
	case e.waits && !e.starts:
		return c.refuse(at, "waits for other jobs: write wait alone on a line")
	case len(c.commands) == maxJobs:
		return job.Invalidf("it has more than %d commands, which is the limit for one submission", maxJobs)
	case e.exits:
		c.blocked = c.refuse(at, "can end the file, but the jobs below do not depend on it: join them with &&, or put the line in ( )")
	}
	for _, what := range e.writes {
		name, isVariable := strings.CutPrefix(what, "$")
		if c.left[what] = at; !isVariable || c.exported[name] || c.exportsAll {
			c.leftAmbient[what] = at
		}
	}
	if c.barrier {
		c.stage++
	}
	c.used = len(c.seen)
	c.barrier, c.idle = false, nil
	c.commands = append(c.commands, store.Command{Line: forOlderCopies, Script: script, FileLine: c.line(at), Setup: len(c.setup), Stage: c.stage})
	return nil
}
