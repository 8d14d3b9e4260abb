// Package limits reads the house rules: the [limits] table of the site's settings file.
// It is apart from package config, because the library obeys them too.
package limits

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/tomlfile"
	"github.com/devtop/devtop/internal/format/units"
)

// Table is the name of the table in the file.
const Table = "limits"

// The names of the rules.
const (
	MaxLease    = "max_lease"
	MaxDevices  = "max_devices_per_user"
	IdleRelease = "idle_release"
	MaxTime     = "max_time"
)

// Names lists the rules.
func Names() []string { return []string{MaxLease, MaxDevices, IdleRelease, MaxTime} }

// Limits holds the rules in force. Zero means no limit.
type Limits struct {
	MaxLease, IdleRelease, MaxTime time.Duration
	MaxDevices                     int
	// Users has the entries for single users, those that have lapsed too.
	Users []User
	// Entry names, after [Limits.For], the user's entry if that has set MaxDevices.
	Entry string
	// Path is the file that sets them, or "" if it sets none.
	Path string
}

// Line returns a rule as the file would have it, or "" if it is not set.
func (l Limits) Line(name string) string {
	length := map[string]time.Duration{MaxLease: l.MaxLease, IdleRelease: l.IdleRelease, MaxTime: l.MaxTime}[name]
	switch {
	case length > 0:
		return name + " = " + strconv.Quote(units.Typed(length))
	case name == MaxDevices && l.Entry != "":
		return userDevices + " = " + strconv.Itoa(l.MaxDevices) + " for " + l.Entry
	case name == MaxDevices && l.MaxDevices > 0:
		return name + " = " + strconv.Itoa(l.MaxDevices)
	}
	return ""
}

// Lines returns the rules that are set.
func (l Limits) Lines() (lines []string) {
	for _, name := range Names() {
		if line := l.Line(name); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// Rule names a rule and its file, for a refusal.
func (l Limits) Rule(name string) string { return l.Line(name) + " in " + l.Path }

// Limits returns the file's rules. A name that is not known is only warned of, since a newer devtop
// on the same machine may know it.
func (s Site) Limits() (l Limits, warnings []error, err error) {
	seen := map[string]bool{}
	for _, entry := range s.Entries {
		if slices.Contains(Names(), entry.Name) {
			return Limits{}, nil, entry.Errorf("%s must stand below the line [%s]", entry.Name, Table)
		} else if entry.Name != Table {
			continue
		}
		rules, err := entry.Table(`max_lease = "24h"`)
		if err != nil {
			return Limits{}, nil, err
		}
		for _, rule := range rules {
			switch {
			case rule.Name == usersTable:
				more, err := l.readUsers(rule)
				if err != nil {
					return Limits{}, nil, err
				}
				warnings, l.Path = append(warnings, more...), s.Path
			case !slices.Contains(Names(), rule.Name):
				warnings = append(warnings, rule.Errorf("unknown limit %q%s, which has no effect", rule.Typed, text.Suggest(rule.Name, append(Names(), usersTable))))
			default:
				l.Path = s.Path
				if err := readOnce(rule, seen, l.set); err != nil {
					return Limits{}, nil, err
				}
			}
		}
	}
	return l, warnings, nil
}

// readOnce gives a rule's value to set as text, unless the rule has been seen before.
func readOnce(rule tomlfile.Entry, seen map[string]bool, set func(name, typed string) error) error {
	if seen[rule.Name] {
		return rule.Errorf("%s is set twice", rule.Name)
	}
	seen[rule.Name] = true
	return rule.Read(func(value any) error {
		if bare, isDate := value.(time.Time); isDate { // it was typed without quotes
			layouts := map[string]string{"date-local": time.DateOnly, "datetime-local": time.DateTime, "time-local": time.TimeOnly}
			value = bare.Format(cmp.Or(layouts[bare.Location().String()], time.RFC3339))
		}
		if err := set(rule.Name, strings.TrimSpace(fmt.Sprint(value))); err != nil {
			return fmt.Errorf("%s: %w", rule.Name, err)
		}
		return nil
	})
}

func (l *Limits) set(name, typed string) (err error) {
	switch name {
	case MaxLease:
		l.MaxLease, err = units.ParseDuration(typed)
	case IdleRelease:
		l.IdleRelease, err = units.ParseDuration(typed)
	case MaxTime:
		l.MaxTime, err = units.ParseDuration(typed)
	case MaxDevices:
		l.MaxDevices, err = parseDevices(typed)
	}
	return err
}

func parseDevices(typed string) (int, error) {
	n, err := strconv.Atoi(typed)
	if err != nil || n < 1 {
		return 0, fmt.Errorf("%q is not a number of devices: give 1 or more, or remove the line", typed)
	}
	return n, nil
}
