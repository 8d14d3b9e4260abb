package cli

import (
	"time"

	"github.com/spf13/cobra"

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
