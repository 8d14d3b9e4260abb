// Package sweep turns one submission into its jobs' commands.
package sweep

import (
	"slices"
	"strconv"
	"strings"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/job"
)

// The limits of one submission.
const (
	maxJobs = 200_000
	// maxCommandBytes is what Linux allows in one argument.
	maxCommandBytes = 128*units.KiB - 1
	maxTotalBytes   = 128 * units.MiB
)

// key is one --each: a name and its values.
type key struct {
	name   string
	values []string
}

// parseKeys reads each KEY=A,B, where a value such as 1..5 stands for those whole numbers.
func parseKeys(typed []string) ([]key, error) {
	var keys []key
	for _, each := range typed {
		name, list, found := strings.Cut(each, "=")
		k := key{name: strings.TrimSpace(name)}
		switch {
		case !found || k.name == "" || len(k.name) > longestKey || strings.ContainsFunc(k.name, notInKey):
			return nil, job.Invalidf("--each %q: write it as lr=0.1,0.01 or seed=1..5", text.Clip(each, 80))
		case slices.ContainsFunc(keys, func(other key) bool { return other.name == k.name }):
			return nil, job.Invalidf("--each %s is given twice: put all its values in one list", k.name)
		}
		// Line ends part values too, for lists such as "$(ls)".
		for line := range strings.SplitSeq(strings.TrimSpace(list), "\n") {
			if err := k.addList(line); err != nil {
				return nil, err
			}
		}
		keys = append(keys, k)
	}
	return keys, nil
}

func notInKey(r rune) bool {
	return r != '_' && r != '-' && r != '.' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
}

// addList parts a list at its commas. Those in brackets or quotes stay, and so does one after a backslash.
func (k *key) addList(list string) error {
	var open []byte // what closes each bracket or quote that is open, innermost last
	from := 0
	add := func(to int) error { return k.add(strings.ReplaceAll(strings.TrimSpace(list[from:to]), `\,`, ",")) }
	for i := 0; i < len(list); i++ {
		var inside byte
		if len(open) > 0 {
			inside = open[len(open)-1]
		}
		switch c := list[i]; {
		case c == '\\':
			i++
		case c == inside:
			open = open[:len(open)-1]
		case inside == '"' || inside == '\'':
		case c == '"' || c == '\'':
			if i == 0 || strings.IndexByte(",=:[({ \t", list[i-1]) >= 0 { // or it is an apostrophe, as in it's
				open = append(open, c)
			}
		case c == '(' || c == '[' || c == '{':
			open = append(open, ")]}"[strings.IndexByte("([{", c)])
		case c == ',' && inside == 0:
			if err := add(i); err != nil {
				return err
			}
			from = i + 1
		}
	}
	if rest := list[from:]; len(open) > 0 && strings.Count(rest, ",") > strings.Count(rest, `\,`) {
		return job.Invalidf("--each %s: %q lacks its closing %c, so it is unclear which commas part values: put each value on a line of its own", k.name, text.Clip(rest, 80), open[len(open)-1])
	}
	return add(len(list))
}

func (k *key) add(value string) error {
	if value == "" {
		return job.Invalidf("--each %s has an empty value", k.name)
	}
	from, to, isRange := strings.Cut(value, "..")
	from, to = strings.TrimSpace(from), strings.TrimSpace(to)
	if !isRange || !isNumber(from) || !isNumber(strings.ReplaceAll(to, "..", "")) {
		k.values = append(k.values, value)
		return nil
	}
	first, firstErr := strconv.ParseInt(from, 10, 62)
	last, lastErr := strconv.ParseInt(to, 10, 62)
	if firstErr != nil || lastErr != nil || last < first {
		return job.Invalidf("--each %s=%s: a range goes up from one whole number to another, as in 1..5", k.name, text.Clip(value, 80))
	}
	if count := last - first + 1 + int64(len(k.values)); count > maxJobs {
		return tooMany(float64(count))
	}
	for n := first; n <= last; n++ {
		digits := strconv.FormatInt(n, 10)
		if from[0] == '0' { // 01..10 keeps its width, as in a shell
			digits = strings.Repeat("0", max(len(from)-len(digits), 0)) + digits
		}
		k.values = append(k.values, digits)
	}
	return nil
}

func isNumber(s string) bool {
	_, err := strconv.ParseFloat(s, 64)
	return err == nil
}

func tooMany(count float64) error {
	return job.Invalidf("that would be %.0f jobs, and the limit is %d in one submission", count, maxJobs)
}
