package cli

import (
	"cmp"
	"errors"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/devtop/devtop/internal/config"
	"github.com/devtop/devtop/internal/format/text"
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

func addIntervalFlag(cmd *cobra.Command) {
	cmd.Flags().Var(new(durationFlag), "interval", "time between snapshots (default 1s, or the setting)")
}

func (a *app) interval(cmd *cobra.Command) (time.Duration, error) {
	typed := time.Duration(*cmd.Flags().Lookup("interval").Value.(*durationFlag))
	if typed == 0 {
		return a.settings.Interval, nil
	}
	if err := config.CheckInterval(typed); err != nil {
		return 0, usagef("--interval: %w", err)
	}
	return typed, nil
}

func flagError(cmd *cobra.Command, err error) error {
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		if invalid.GetFlag().Value.Type() == "int" {
			return usagef("--%s takes a whole number, not %q", invalid.GetFlag().Name, invalid.GetValue())
		}
		return usagef("--%s: %w", invalid.GetFlag().Name, invalid.Unwrap())
	}
	suggestion := ""
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedShortnames() == "" {
		var names []string
		cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, "--"+f.Name) })
		typed := "--" + unknown.GetSpecifiedName()
		suggestion = text.Suggest(cmp.Or(habits[typed], typed), names)
	}
	return usagef("%w%s; see %s --help", err, suggestion, cmd.CommandPath())
}

// arguments accepts from least to most arguments, with no upper limit for a negative most.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return usagef("something is missing; usage: %s", cmd.UseLine())
		case most >= 0 && len(args) > most:
			return usagef("unexpected argument %q; usage: %s", args[most], cmd.UseLine())
		}
		return nil
	}
}
