package cli

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/config"
	"github.com/devtop/devtop/internal/format/units"
)

type durationFlag time.Duration

func (*durationFlag) Type() string { return "duration" }

func (d *durationFlag) String() string {
	if *d == 0 {
		return ""
	}
	return units.Typed(time.Duration(*d))
}

func (d *durationFlag) Set(typed string) error {
	parsed, err := units.ParseDuration(typed)
	*d = durationFlag(parsed)
	return err
}

// sizeFlag keeps what was typed, to pass it on to another host unrounded.
type sizeFlag struct {
	bytes *uint64
	typed string
}

func (*sizeFlag) Type() string     { return "size" }
func (s *sizeFlag) String() string { return s.typed }

func (s *sizeFlag) Set(typed string) (err error) {
	s.typed = typed
	*s.bytes, err = units.ParseSize(typed)
	return err
}

// shareFlag is a size, or "all" for whole devices.
type shareFlag struct {
	sizeFlag
	whole *bool
}

func (s *shareFlag) Set(typed string) error {
	if *s.whole = strings.EqualFold(strings.TrimSpace(typed), "all"); *s.whole {
		s.typed, *s.bytes = typed, 0
		return nil
	}
	return s.sizeFlag.Set(typed)
}

// startFlag is a time to come, in the user's own time zone.
type startFlag struct{ start *time.Time }

func (startFlag) Type() string { return "time" }

func (f startFlag) String() string {
	if f.start.IsZero() {
		return ""
	}
	return f.start.Format(time.RFC3339Nano)
}

func (f startFlag) Set(typed string) (err error) {
	*f.start, err = units.ParseStart(typed, time.Now())
	return err
}

// countFlag is a whole number from 1 up, so that 0 means that it was not given.
type countFlag int

func (*countFlag) Type() string     { return "int" }
func (c *countFlag) String() string { return strconv.Itoa(int(*c)) }

func (c *countFlag) Set(typed string) error {
	n, err := strconv.Atoi(strings.TrimSpace(typed))
	if *c = countFlag(n); err == nil && n < 1 {
		return errNotPositive
	}
	return err
}

var errNotPositive = errors.New("not positive")

// textFlag tells a flag that was given as "", as from an unset shell variable, from one that was not given.
type textFlag struct {
	text  string
	given bool
}

func (*textFlag) Type() string      { return "string" }
func (f *textFlag) String() string  { return f.text }
func (f *textFlag) trimmed() string { return strings.TrimSpace(f.text) }

func (f *textFlag) Set(typed string) error {
	f.text, f.given = typed, true
	return nil
}

// switchFlag is on, off, or left to the settings.
type switchFlag struct{ devices.Reading[bool] }

func (*switchFlag) Type() string     { return "bool" }
func (*switchFlag) IsBoolFlag() bool { return true }
func (f *switchFlag) String() string { return strconv.FormatBool(f.Or(false)) }

func (f *switchFlag) Set(typed string) error {
	on, err := strconv.ParseBool(typed)
	f.Reading = devices.Known(on)
	return err
}

// ageFlag is a duration that may also be 0.
type ageFlag struct {
	durationFlag
	given bool
}

func (f *ageFlag) String() string { return cmp.Or(f.durationFlag.String(), "0") }

func (f *ageFlag) Set(typed string) error {
	if f.durationFlag, f.given = 0, true; slices.Contains([]string{"0", "0s", "0m", "0h", "0d"}, strings.ToLower(strings.TrimSpace(typed))) {
		return nil
	}
	return f.durationFlag.Set(typed)
}

type intervalFlag struct{ durationFlag }

func (f *intervalFlag) add(flags *pflag.FlagSet) {
	flags.Var(f, "interval", "time between snapshots (default 1s, or the setting)")
}

func (f *intervalFlag) Set(typed string) error {
	if err := f.durationFlag.Set(typed); err != nil {
		return err
	}
	return config.CheckInterval(time.Duration(f.durationFlag))
}

func (f *intervalFlag) or(settings config.Settings) time.Duration {
	return cmp.Or(time.Duration(f.durationFlag), settings.Interval)
}
