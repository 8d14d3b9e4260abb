package job

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/format/text"
)

const maxNameBytes = 64

// mistake is an error in what the user asked for.
type mistake string

func (m mistake) Error() string { return string(m) }
func (mistake) Unwrap() error   { return devices.ErrInvalid }

// Invalidf returns an error that matches [devices.ErrInvalid].
func Invalidf(format string, args ...any) error { return mistake(fmt.Sprintf(format, args...)) }

// Selector is a name, or else the ids from First to Last.
type Selector struct {
	Name        string
	First, Last int
}

// IsID reports whether the selector is one id.
func (s Selector) IsID() bool { return s.Name == "" && s.First == s.Last }

// Words parts what people type to name jobs at its commas and spaces.
func Words(typed []string) []string {
	return strings.FieldsFunc(strings.Join(typed, ","), isSeparator)
}

func isSeparator(r rune) bool { return r == ',' || r == '\ufeff' || unicode.IsSpace(r) }

// ParseSelectors reads ids, ranges such as 3-7 or 3..7, and names.
func ParseSelectors(typed []string) ([]Selector, error) {
	var selectors []Selector
	for _, word := range Words(typed) {
		if !looksNumeric(word) {
			selectors = append(selectors, Selector{Name: word})
			continue
		}
		from, to, isRange := strings.Cut(strings.Replace(word, "..", "-", 1), "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.Atoi(from)
		last, lastErr := strconv.Atoi(to)
		if firstErr != nil || lastErr != nil || last < first {
			return nil, Invalidf("%q is not a job: give an id such as 17, a range such as 3-7, or a name", text.Clip(word, maxNameBytes))
		}
		selectors = append(selectors, Selector{First: first, Last: last})
	}
	if len(typed) > 0 && len(selectors) == 0 { // as from an unset shell variable, which must not mean every job
		return nil, Invalidf("the job's id is empty")
	}
	return selectors, nil
}

func looksNumeric(word string) bool { return strings.Trim(word, "0123456789-+.") == "" }

// CheckName returns an error unless a selector could find the name again.
func CheckName(name string) error {
	switch {
	case len(name) > maxNameBytes:
		return Invalidf("the name is %d bytes long, and the limit is %d", len(name), maxNameBytes)
	case name == "":
		return Invalidf("the name is empty")
	case looksNumeric(name) || lockfile.IsID(name):
		return Invalidf("the name %q looks like an id or a range of ids: try run-%s", name, name)
	case strings.ContainsFunc(name, isSeparator) || name[0] == '-' || !utf8.ValidString(name) || text.Clean(name) != name:
		return Invalidf("the name %q must be one word, with no comma and no - at its start", name)
	}
	return nil
}
