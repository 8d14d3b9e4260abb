package config

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/tomlfile"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/ui/column"
	"github.com/devtop/devtop/themes"
)

// field is one top-level setting: how it is explained, read and printed.
type field struct {
	name, help string
	read       func(s *Settings, value any) error
	print      func(s Settings) string
}

func fields() []field {
	return []field{
		{"interval", "How often the monitor and record read the devices: 50ms to 1h.",
			readInterval, func(s Settings) string { return literal(units.Typed(s.Interval)) }},
		{"theme", "A built-in theme, or the name of a file in the themes directory beside this one.",
			readTheme, func(s Settings) string { return literal(s.Theme) }},
		{"ascii", "Draw with ASCII characters only.",
			func(s *Settings, v any) (err error) { s.ASCII, err = boolean(v); return err },
			func(s Settings) string { return literal(s.ASCII) }},
		{"in_use_threshold", "A device with this much memory held by compute processes is in use.",
			func(s *Settings, v any) (err error) { s.InUseThreshold, err = parsed(v, units.ParseSize); return err },
			func(s Settings) string { return literal(exactSize(s.InUseThreshold)) }},
		{"gpu_counters", "Read NVIDIA's performance counters, which give the true load. Turn it off if that disturbs DCGM.",
			func(s *Settings, v any) error { on, err := boolean(v); s.NoCounters = !on; return err },
			func(s Settings) string { return literal(!s.NoCounters) }},
		{"lease", "How long a lease lasts unless you say otherwise: at most 7d.",
			readLease, func(s Settings) string { return literal(units.Typed(s.Lease)) }},
		{shareSetting, "How much memory a run of one GPU takes unless you say otherwise, such as 8G, or all.",
			readShare, printShare},
		{"hosts", "The ssh destinations that --host all stands for.",
			func(s *Settings, v any) (err error) { s.Hosts, err = commaList(v); return err },
			func(s Settings) string { return literalList(s.Hosts) }},
		{"remote_path", "Where devtop is on those hosts.",
			func(s *Settings, v any) (err error) { s.RemotePath, err = word(v); return err },
			func(s Settings) string { return literal(s.RemotePath) }},
		{"notify", "A command for sh that is run when a job or a sweep has ended. $DEVTOP_MESSAGE says what happened.",
			func(s *Settings, v any) (err error) { s.Notify, err = scalar(v); return err },
			func(s Settings) string { return literal(s.Notify) }},
		{"columns", "The process table's columns, in order. An empty list leaves the choice to devtop.",
			readColumns, func(s Settings) string { return literalList(s.Columns) }},
	}
}

func settingNames() []string {
	var names []string
	for _, f := range fields() {
		names = append(names, f.name)
	}
	return append(names, keysTable)
}

func readInterval(s *Settings, value any) (err error) {
	if s.Interval, err = parsed(value, units.ParseDuration); err != nil {
		return err
	}
	return CheckInterval(s.Interval)
}

func readLease(s *Settings, value any) (err error) {
	if s.Lease, err = parsed(value, units.ParseDuration); err == nil && s.Lease > lockfile.MaxLease {
		return fmt.Errorf("%s is too long: a lease lasts at most 7d", units.Span(s.Lease))
	}
	return err
}

const shareSetting, wholeDevice = "share", "all"

func readShare(s *Settings, value any) (err error) {
	if typed, _ := scalar(value); !strings.EqualFold(typed, wholeDevice) {
		s.Share, err = parsed(value, units.ParseSize)
	}
	return err
}

func printShare(s Settings) string {
	if s.Share == 0 {
		return literal(wholeDevice)
	}
	return literal(exactSize(s.Share))
}

func themeNames() []string { return themes.Names(Dir()) }

func readTheme(s *Settings, value any) error {
	typed, err := word(value)
	if err == nil {
		s.Theme, err = oneOf("theme", typed, themeNames())
	}
	return err
}

func readColumns(s *Settings, value any) error {
	names, err := commaList(value)
	s.Columns = nil
	for _, typed := range names {
		name, err := oneOf("column", typed, column.Names())
		if err != nil {
			return err
		}
		if slices.Contains(s.Columns, name) {
			return fmt.Errorf("%q is listed twice", name)
		}
		s.Columns = append(s.Columns, name)
	}
	return err
}

// oneOf returns the choice that typed spells.
func oneOf(noun, typed string, choices []string) (string, error) {
	for _, choice := range choices {
		if tomlfile.Canonical(choice) == tomlfile.Canonical(typed) {
			return choice, nil
		}
	}
	return "", fmt.Errorf("unknown %s %q%s: choose from %s", noun, text.Clip(typed, 64), text.Suggest(typed, choices), strings.Join(choices, ", "))
}

// exactSize prints n in the largest unit that loses nothing.
func exactSize(n uint64) string {
	unit := 0
	for ; n%units.KiB == 0 && unit < len("KMGT"); unit++ {
		n /= units.KiB
	}
	return strconv.FormatUint(n, 10) + string("BKMGT"[unit])
}
