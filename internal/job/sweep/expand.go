package sweep

import (
	"math/big"
	"slices"
	"strings"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/store"
)

// pattern is a text with places for values: texts[0], the value of keys[0], texts[1], and so on.
type pattern struct {
	texts []string
	keys  []int
}

// parsePattern finds each {KEY} of a declared key. ${KEY} is the shell's.
func parsePattern(s string, keys []Key) (p pattern, offsets []int) {
	from := 0
	for at := 0; at < len(s); at++ {
		if s[at] != '{' || at > 0 && s[at-1] == '$' {
			continue
		}
		if key := slices.IndexFunc(keys, func(k Key) bool { return strings.HasPrefix(s[at+1:], k.name+"}") }); key >= 0 {
			p.texts, p.keys, offsets = append(p.texts, s[from:at]), append(p.keys, key), append(offsets, at)
			from = at + len(keys[key].name) + len("{}")
		}
	}
	p.texts = append(p.texts, s[from:])
	return p, offsets
}

func (p pattern) fill(values []string) store.Raw {
	if len(p.keys) == 0 {
		return store.Raw(p.texts[0])
	}
	var b strings.Builder
	for i, key := range p.keys {
		b.WriteString(p.texts[i] + values[key])
	}
	return store.Raw(b.String() + p.texts[len(p.keys)])
}

// Args returns a command for each combination of the keys' values. The last key changes fastest.
func Args(argv []string, keys []Key) ([]store.Command, error) {
	patterns := make([]pattern, len(argv))
	for i, arg := range argv {
		patterns[i], _ = parsePattern(arg, keys)
	}
	if err := check(patterns, keys, 1); err != nil {
		return nil, err
	}
	var all collection
	err := all.addEach(keys, func(values []string) (c store.Command) {
		for _, p := range patterns {
			c.Args = append(c.Args, p.fill(values))
		}
		return c
	})
	return all.commands, err
}

// Lines returns a command for each line and each combination of the keys' values, which go in as
// quoted words.
func Lines(lines []Line, keys []Key) ([]store.Command, error) {
	patterns := make([]pattern, len(lines))
	for i, line := range lines {
		var offsets []int
		patterns[i], offsets = parsePattern(line.Text, keys)
		for n, offset := range offsets {
			if quoted(line.Text[:offset]) {
				return nil, job.Invalidf("line %d has {%s} inside quotes: take it out of them, as devtop quotes each value itself", line.Number, keys[patterns[i].keys[n]].name)
			}
		}
	}
	if err := check(patterns, keys, len(lines)); err != nil {
		return nil, err
	}
	keys = slices.Clone(keys)
	for i, key := range keys {
		keys[i].values = nil
		for _, value := range key.values {
			keys[i].values = append(keys[i].values, text.ShellQuote(value))
		}
	}
	var all collection
	for _, p := range patterns {
		if err := all.addEach(keys, func(values []string) store.Command { return store.Command{Line: p.fill(values)} }); err != nil {
			return nil, err
		}
	}
	return all.commands, nil
}

// quoted reports whether sh would be inside quotes, or after a backslash, at the end of the text.
func quoted(start string) bool {
	var open []byte // what closes each quote or $( that is open, innermost last
	for i := 0; i < len(start); i++ {
		var inside byte
		if len(open) > 0 {
			inside = open[len(open)-1]
		}
		switch c := start[i]; {
		case c == inside:
			open = open[:len(open)-1]
		case inside == '\'':
		case c == '\\':
			if i++; i == len(start) {
				return true
			}
		case c == '(' && (inside != '"' || start[i-1] == '$'):
			open = append(open, ')')
		case c == '`' || c == '"' || c == '\'' && inside != '"':
			open = append(open, c)
		}
	}
	return slices.ContainsFunc(open, func(c byte) bool { return c != ')' })
}

// check refuses a key that no pattern uses, and too many jobs.
func check(patterns []pattern, keys []Key, lines int) error {
	count := big.NewInt(int64(lines))
	for i, key := range keys {
		if !slices.ContainsFunc(patterns, func(p pattern) bool { return slices.Contains(p.keys, i) }) {
			return job.Invalidf("--each %s is not used: put {%[1]s} in the command", key.name)
		}
		count.Mul(count, big.NewInt(int64(len(key.values))))
	}
	if count.Cmp(big.NewInt(MaxJobs)) > 0 {
		return tooMany(count)
	}
	return nil
}

// collection is the commands so far.
type collection struct {
	commands []store.Command
	bytes    int
}

func (c *collection) addEach(keys []Key, build func(values []string) store.Command) error {
	count, values := 1, make([]string, len(keys))
	for _, key := range keys {
		count *= len(key.values)
	}
	for n := range count {
		for i, key := range slices.Backward(keys) {
			values[i], n = key.values[n%len(key.values)], n/len(key.values)
		}
		command := build(values)
		for _, word := range append([]store.Raw{command.Line}, command.Args...) {
			if len(word) > maxCommandBytes {
				return job.Invalidf("a line or an argument is %d bytes long, and the limit is %d", len(word), maxCommandBytes)
			}
			c.bytes += len(word)
		}
		if c.bytes > maxTotalBytes {
			return job.Invalidf("the commands are longer than %s together, which is the limit for one submission", units.Size(maxTotalBytes))
		}
		c.commands = append(c.commands, command)
	}
	return nil
}
