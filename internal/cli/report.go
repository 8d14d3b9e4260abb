package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/devtop/devtop/internal/cli/table"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/ui/terminal"
	"github.com/devtop/devtop/internal/usage/report"
)

type reportFlags struct {
	since, until, by string
	json, csv        bool
}

func reportCommand(p *program) *cobra.Command {
	var flags reportFlags
	cmd := &cobra.Command{
		Use:   "report",
		Short: "Show who had devices for how long, and how much they used them",
		Long: "Show the hours for which devices were held, and for how many of those they were busy.\n" +
			"Time that nobody observed is unknown, and counts as neither busy nor idle.",
		Example: "  devtop report\n  devtop report --since 7d --by day\n  devtop report --since 2026-11 --until 2026-11 --host all --csv",
		Args:    arguments(0, 0),
	}
	cmd.Flags().StringVar(&flags.since, "since", "30d", "start at this `TIME`: 7d (ago), yesterday, 2026-12 or 2026-12-01")
	cmd.Flags().StringVar(&flags.until, "until", "now", "end at this `TIME`; a day or a month is included")
	cmd.Flags().StringVar(&flags.by, "by", "user", "give a row to each `user`, device or day")
	cmd.Flags().BoolVar(&flags.json, "json", false, "print JSON")
	cmd.Flags().BoolVar(&flags.csv, "csv", false, "print CSV")
	for flag, choices := range map[string][]string{"by": {"user", "device", "day"}, "since": {"today", "7d", "30d", "365d"}, "until": {"now", "yesterday"}} {
		_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
	}
	return new(where).serve(p, cmd, func(ctx context.Context, service machine.Service, _ []string) error {
		return printReport(ctx, p, service, flags)
	})
}

func (f reportFlags) query(now time.Time) (q report.Query, err error) {
	if q.Since, err = units.ParsePast(f.since, now, false); err != nil {
		return q, usagef("--since: %v", err)
	}
	if q.Until, err = units.ParsePast(f.until, now, true); err != nil {
		return q, usagef("--until: %v", err)
	} else if q.Until.After(now) {
		q.Until = now
	}
	q.By = report.By(strings.TrimSuffix(strings.ToLower(strings.TrimSpace(f.by)), "s"))
	switch {
	case f.json && f.csv:
		return q, usagef("give --json or --csv, but not both")
	case !slices.Contains(report.Groupings, q.By):
		return q, usagef("--by %q: give user, device or day", f.by)
	case !q.Since.Before(q.Until):
		return q, usagef("the report would start at %s, which is not before its end at %s: give an earlier --since", units.Date(q.Since), units.Date(q.Until))
	}
	return q, nil
}

func printReport(ctx context.Context, p *program, service machine.Service, flags reportFlags) error {
	q, err := flags.query(time.Now())
	if err != nil {
		return err
	}
	p.here.ShowNotices()
	result, failed := service.Report(ctx, q)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	} else if failed != nil {
		failed = exitStatus(machine.ExitFailed) // the warnings name those hosts
	}
	p.warn(result.Warnings()...)
	switch {
	case len(result.Hosts) == 0:
	case flags.json:
		err = printJSON(p.stdout, result)
	case flags.csv:
		if err = result.WriteCSV(p.stdout); p.demo {
			p.warn("these figures are made up")
		}
	default:
		width, _, _ := term.GetSize(syscall.Stdout) // 0 for a pipe, which gets no bars
		err = table.Report(p.stdout, p.styles(), result, table.Bars{Width: width, ASCII: p.here.Settings.ASCII || terminal.LacksUnicode()})
	}
	return cmp.Or(err, failed)
}
