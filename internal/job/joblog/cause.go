package joblog

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"unicode"

	"golang.org/x/sys/unix"
)

// weight says how likely an error is to be the cause, if nothing shows that the job went on after it.
type weight int

const (
	launcher  weight = iota + 1
	complaint        // a line that says "error"
	echo
	killing // a worker was killed, or a scheduler ended the job
	fatal
)

// How much can follow an error that ended the job. Bars are drawn once more as a program exits,
// and the other processes of a launcher go on for a moment.
const (
	barWork, lineWork       = 1, 3
	workAfter, workAfterAll = 2, 60
	linesAfterComplaint     = 5
	linesAfterMessage       = 20
	linesAfterTraceback     = 1000
)

type failure struct {
	text   string
	weight weight
	traced bool
	// work and lines count what came after it.
	work, lines int
}

// causes finds the error that ended a job.
type causes struct {
	// latest has the last error of each weight.
	latest [fatal + 1]failure
	// launched says that a launcher has reported a failure since the last work.
	launched bool
	// tracing counts down the lines in which a traceback may still end. An ignored one is from
	// a thread or a destructor, and ends no program.
	tracing int
	ignored bool
	// open is an error whose message is on the next line.
	open *failure
}

// worked notes that the job has gone on.
func (c *causes) worked(amount int) {
	for i := range c.latest {
		c.latest[i].work += amount
	}
	c.launched = false
}

// Cause is the error that a log ends with. It has no text if there is none.
type Cause struct {
	Text string
	// Fatal says that such an error ends a program, and Common that Text is devtop's name for a well-known one.
	Fatal, Common bool
}

func (c *causes) cause() Cause {
	for w := fatal; w >= launcher; w-- {
		f := c.latest[w]
		work, lines := workAfter, linesAfterMessage
		switch {
		case w == complaint && !c.launched:
			lines = linesAfterComplaint
		case c.launched && w > complaint:
			work, lines = workAfterAll, linesAfterTraceback
		case f.traced:
			lines = linesAfterTraceback
		}
		if f.text != "" && f.work <= work && f.lines <= lines {
			common := slices.ContainsFunc(commonEnds, func(end commonEnd) bool { return end.cause == f.text })
			return Cause{Text: f.text, Fatal: w > complaint || common, Common: common}
		}
	}
	return Cause{}
}

// see takes a line, and reports whether it is part of an error, and so has no metrics.
func (c *causes) see(line []byte, t tokens) bool {
	if t.at(0).name == "wandb" || t.at(0).name == "frame" { // footers of any length
		return false
	}
	for i := range c.latest {
		c.latest[i].lines++
	}
	alarmed := false
	for i := range t {
		alarmed = alarmed || t[i].is(alarmWord)
	}
	if !alarmed && c.tracing == 0 && c.open == nil {
		return false
	}
	body := withoutPrefix(line)
	if open := c.open; open != nil && len(bytes.TrimSpace(body)) > 0 {
		c.open = nil
		if t.at(0).kind == name && !bytes.Contains(body, []byte("most recent call")) {
			open.text = named(open.text+" "+string(bytes.TrimSpace(body)), "")
		}
	}
	c.tracing = max(c.tracing-1, 0)
	switch text := bytes.TrimSpace(body); {
	case bytes.Contains(text, []byte("Traceback (most recent call last)")), bytes.HasPrefix(text, []byte(`File "`)):
		c.tracing = 12
		return true
	case bytes.HasPrefix(text, []byte("Exception ignored")), bytes.HasPrefix(text, []byte("Exception in thread")),
		bytes.HasPrefix(text, []byte("Error in atexit")), bytes.HasPrefix(text, []byte("--- Logging error")):
		c.ignored = true
		return true
	case c.seeException(body):
		return true
	case c.tracing > 0 && bytes.HasPrefix(body, []byte("   ")):
		return true // a line of source
	}
	return alarmed && c.seeMessage(string(bytes.TrimSpace(body)), t)
}

// withoutPrefix cuts what a launcher puts before each line: "[rank0]: ", "3: ", "(Worker pid=7) ".
func withoutPrefix(line []byte) []byte {
	for {
		end := -1
		switch first := byteAt(line, 0); {
		case first == '[':
			end = bytes.IndexByte(line, ']') + 1
		case first == '(':
			end = bytes.IndexByte(line, ')') + 1
		case isDigit(byteAt(line, skipSpaces(line, 0))):
			if digits := skipDigits(line, skipSpaces(line, 0)); byteAt(line, digits) == ':' && byteAt(line, digits+1) == ' ' {
				end = digits
			}
		}
		if end <= 0 {
			return line
		}
		line = bytes.TrimPrefix(bytes.TrimPrefix(line[end:], []byte(":")), []byte(" "))
	}
}

// seeException reads "module.SomeError: message". At the end of a traceback, the class may have any name.
func (c *causes) seeException(body []byte) bool {
	text := bytes.TrimRight(bytes.TrimLeft(bytes.TrimPrefix(body, []byte("E  ")), " \t|"), " ") // pytest marks it with E
	path, message, _ := bytes.Cut(text, []byte(":"))
	if len(path) == 0 || bytes.ContainsFunc(path, func(r rune) bool { return r > 'z' || !isAlphanumeric(byte(r)) && r != '.' && r != '_' }) {
		return false
	}
	class := string(path[bytes.LastIndexByte(path, '.')+1:])
	namedSo := class != "Error" && (strings.HasSuffix(class, "Error") || strings.HasSuffix(class, "Exception")) || class == "KeyboardInterrupt"
	endsTrace := c.tracing > 0 && body[0] != ' ' && class != "" && !strings.HasSuffix(class, "Warning") && class != strings.ToUpper(class) &&
		(unicode.IsUpper(rune(class[0])) || len(class) < len(path) && len(message) > 0) && (len(message) == 0 || message[0] == ' ')
	if !namedSo && !endsTrace {
		return false
	}
	lower := strings.ToLower(string(text))
	f := failure{text: named(string(text[len(path)-len(class):]), lower), weight: fatal, traced: c.tracing > 0}
	switch {
	case containsAny(lower, launcherPhrases):
		c.seeLauncher(f.text, lower)
		f.weight = 0
	case c.ignored:
		f.weight = complaint
	case containsAny(lower, echoPhrases):
		f.weight = echo
	}
	if f.weight != 0 {
		c.latest[f.weight] = f
		if strings.HasSuffix(f.text, ":") {
			c.open = &c.latest[f.weight]
		}
	}
	c.tracing, c.ignored = 0, false
	return true
}

func (c *causes) seeLauncher(text, lower string) {
	c.launched = true
	for _, before := range [...]string{"exitcode: -", "return code = -", "died with <signals.", "terminated with signal "} {
		_, rest, found := strings.Cut(lower, before)
		if !found {
			continue
		}
		rest = rest[:len(rest)-len(strings.TrimLeftFunc(rest, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }))]
		signal := strings.ToUpper(rest)
		if number, err := strconv.Atoi(rest); err == nil {
			signal = unix.SignalName(syscall.Signal(number))
		}
		if unix.SignalNum(signal) != 0 {
			c.latest[killing] = failure{text: "a worker was " + KilledBy(signal), weight: killing}
		}
	}
	if strings.Contains(lower, "calledprocesserror") || strings.Contains(lower, "got signal") {
		c.latest[launcher] = failure{text: text, weight: launcher, traced: true}
	}
}

// seeMessage reads an error that is not an exception.
func (c *causes) seeMessage(text string, t tokens) bool {
	lower := lowerASCII(text)
	note := func(w weight, text string) bool {
		c.latest[w] = failure{text: named(text, lower), weight: w}
		return w > complaint
	}
	if containsAny(lower, launcherPhrases) {
		c.seeLauncher(named(text, ""), lower)
		return true
	}
	if _, said, found := strings.Cut(text, "error: "); found && (strings.HasPrefix(lower, "slurmstepd") || strings.Contains(said, " CANCELLED AT ")) {
		switch _, why, cancelled := strings.Cut(said, " DUE TO "); {
		case cancelled:
			return note(fatal, "Slurm cancelled it due to "+strings.Trim(why, "* "))
		case strings.Contains(lower, "oom"):
			return note(fatal, "out of memory on the host: "+said)
		}
		return note(killing, strings.Trim(said, "* "))
	}
	if strings.Contains(lower, "warn") {
		return false
	}
	for _, phrase := range fatalPhrases {
		if at := strings.Index(lower, phrase); at >= 0 {
			w := fatal
			if f := c.latest[fatal]; containsAny(lower, echoPhrases) || f.traced && f.work == 0 {
				w = echo // programs often crash as they exit after an exception
			}
			return note(w, strings.TrimSpace(strings.TrimPrefix(text[at:], "what():")))
		}
	}
	switch {
	case lower == "killed" || strings.Contains(text, " Killed  "):
		return note(killing, KilledBy("SIGKILL"))
	case named("", lower) != "", containsAny(lower, refusalPhrases):
		return note(complaint, text)
	}
	for i := range min(len(t), 16) {
		if tok := &t[i]; (tok.name == "error" || tok.name == "fatal") && t.at(i+1).kind != number && t.at(i+2).kind != number ||
			tok.is(alarmWord) && len(tok.name) > 7 && strings.HasSuffix(tok.name, "error") && t.at(i+1).char == ':' && !tok.isMetric() {
			return note(complaint, text[max(strings.Index(lower, tok.name), 0):])
		}
	}
	return false
}
