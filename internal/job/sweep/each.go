// Package sweep turns one submission into its jobs' commands.
package sweep

import (
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/job"
)

// The limits of one submission.
const (
	MaxJobs = 200_000
	// maxCommandBytes is what Linux allows in one argument, such as the line for sh.
	maxCommandBytes = 128*units.KiB - 1
	maxTotalBytes   = 128 * units.MiB
)

// Key is one --each: a name and its values.
type Key struct {
	name   string
	values []string
}

// ParseKeys reads each KEY=A,B, where a value such as 1..5 stands for those whole numbers.
func ParseKeys(typed []string) ([]Key, error) {
	var keys []Key
	for _, each := range typed {
		name, list, found := strings.Cut(each, "=")
		key := Key{name: strings.TrimSpace(name)}
		switch {
		case !found || key.name == "" || strings.ContainsFunc(key.name, notInKey):
			return nil, job.Invalidf("--each %q: write it as lr=0.1,0.01 or seed=1..5", text.Clip(each, 80))
		case slices.ContainsFunc(keys, func(k Key) bool { return k.name == key.name }):
			return nil, job.Invalidf("--each %s is given twice: put all its values in one list", key.name)
		}
		// Line ends part values too, for lists such as "$(ls)".
		list = strings.ReplaceAll(strings.TrimSpace(list), "\n", ",")
		for value := range strings.SplitSeq(list, ",") {
			if err := key.add(strings.TrimSpace(value)); err != nil {
				return nil, err
			}
		}
		keys = append(keys, key)
	}
	return keys, nil
}

func notInKey(r rune) bool {
	return r != '_' && r != '-' && r != '.' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
}

func (k *Key) add(value string) error {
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
	if count := last - first + 1 + int64(len(k.values)); count > MaxJobs {
		return tooMany(big.NewInt(count))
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

func tooMany(count *big.Int) error {
	return job.Invalidf("that would be %v jobs, and the limit is %d in one submission", count, MaxJobs)
}
