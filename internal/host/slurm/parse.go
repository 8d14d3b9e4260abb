package slurm

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/devtop/devtop/internal/format/text"
)

// maxNodes is more than the largest cluster has.
const maxNodes = 100_000

// format asks squeue or sinfo for whole fields, each with a mark after it. A job's name can hold
// anything, even a new line, so the mark is one that nobody can know beforehand.
type format struct {
	fields []string
	mark   string
}

func newFormat(fields ...string) format { return format{fields, "|" + rand.Text() + "|"} }

func (f format) flags() []string {
	return []string{"--noheader", "--all", "--Format=" + strings.Join(f.fields, ":"+f.mark+",") + ":" + f.mark}
}

// rows returns the fields of each row. It skips what a site's wrapper prints before the first.
func (f format) rows(output string) ([][]string, error) {
	cells := strings.Split(output, f.mark)
	if cells = cells[:len(cells)-1]; len(cells)%len(f.fields) != 0 || len(cells) == 0 && strings.TrimSpace(output) != "" {
		return nil, fmt.Errorf("cannot read Slurm's answer %q: devtop needs Slurm 22.05 or later", text.Clip(output, 80))
	}
	rows := slices.Collect(slices.Chunk(cells, len(f.fields)))
	for _, row := range rows {
		row[0] = row[0][strings.LastIndexByte(row[0], '\n')+1:]
	}
	return rows, nil
}

// splitOutside parts a list at the commas that are not between brackets.
func splitOutside(list string) (parts []string) {
	depth, start := 0, 0
	for i, r := range list {
		switch {
		case r == '(' || r == '[':
			depth++
		case r == ')' || r == ']':
			depth--
		case r == ',' && depth == 0:
			parts, start = append(parts, list[start:i]), i+1
		}
	}
	return append(parts, list[start:])
}

// parseTRES counts the GPUs in cpu=8,gres/gpu=2,gres/gpu:h100=2. Some sites track only the types.
func parseTRES(list string) int {
	typed := 0
	for item := range strings.SplitSeq(list, ",") {
		name, value, _ := strings.Cut(item, "=")
		n, _ := strconv.ParseUint(value, 10, 24)
		if name == "gres/gpu" {
			return int(n)
		} else if strings.HasPrefix(name, "gres/gpu:") {
			typed += int(n)
		}
	}
	return typed
}

// parseNodes expands a list such as n[01-03,7],rack[1-2]-gpu[0-1].
func parseNodes(list string) (names []string, err error) {
	if list == "" || list == "(null)" {
		return nil, nil
	}
	for _, pattern := range splitOutside(list) {
		if names, err = expand(names, "", pattern); err != nil {
			return nil, fmt.Errorf("cannot read the node list %q: %w", text.Clip(list, 80), err)
		}
	}
	return names, nil
}

func expand(names []string, prefix, pattern string) ([]string, error) {
	before, rest, found := strings.Cut(pattern, "[")
	if len(names) >= maxNodes || len(prefix) > 255 {
		return nil, fmt.Errorf("it has over %d nodes, or too long a name", maxNodes)
	} else if !found {
		return append(names, prefix+pattern), nil
	}
	ranges, rest, closed := strings.Cut(rest, "]")
	for span := range strings.SplitSeq(ranges, ",") {
		from, to, isRange := strings.Cut(span, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.ParseUint(from, 10, 32)
		last, lastErr := strconv.ParseUint(to, 10, 32)
		if !closed || firstErr != nil || lastErr != nil || last < first {
			return nil, fmt.Errorf("%q is not a range", text.Clip(span, 40))
		}
		for n := first; n <= last; n++ {
			var err error
			if names, err = expand(names, fmt.Sprintf("%s%s%0*d", prefix, before, len(from), n), rest); err != nil {
				return nil, err
			}
		}
	}
	return names, nil
}

// parseTime reads [days-][hours:]minutes:seconds. It is false for UNLIMITED, NOT_SET and INVALID.
func parseTime(s string) (time.Duration, bool) {
	days, clock, found := strings.Cut(s, "-")
	if !found {
		days, clock = "0", s
	}
	parts := strings.Split(clock, ":")
	d, err := strconv.ParseUint(days, 10, 16)
	if err != nil || len(parts) < 2 || len(parts) > 3 {
		return 0, false
	}
	var seconds uint64
	for _, part := range parts {
		n, err := strconv.ParseUint(part, 10, 16)
		if err != nil {
			return 0, false
		}
		seconds = 60*seconds + n
	}
	return time.Duration(d*86400+seconds) * time.Second, true
}

// parseSettings reads slurm.conf, or what scontrol show config prints. Names are in lower case.
func parseSettings(content string) map[string]string {
	settings := map[string]string{}
	for line := range strings.Lines(content) {
		line, _, _ = strings.Cut(line, "#")
		if name, value, found := strings.Cut(line, "="); found {
			settings[strings.ToLower(strings.TrimSpace(name))] = strings.Trim(value, " \t\r\n\"")
		}
	}
	return settings
}
