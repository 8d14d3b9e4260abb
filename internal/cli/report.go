package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/claim/selection"
	"github.com/devtop/devtop/internal/cli/table"
	"github.com/devtop/devtop/internal/demo"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/stream/remote"
	"github.com/devtop/devtop/internal/ui/terminal"
	"github.com/devtop/devtop/internal/usage/ledger"
	"github.com/devtop/devtop/internal/usage/report"
)

type reportFlags struct {
	since, until, by string
	json, csv        bool
}

func (a *app) reportCommand() *cobra.Command {
	var flags reportFlags
	cmd := &cobra.Command{
		Use:   "report",
		Short: "Show who held devices for how long, and how much they used them",
		Long: "Show the hours for which devices were held, and for how many of those they were busy.\n" +
			"Time that nobody observed is unknown, and counts as neither busy nor idle.",
		Example: "  devtop report\n  devtop report --since 7d --by day\n  devtop report --since 2026-11 --until 2026-11 --host all --csv",
		Args:    arguments(0, 0),
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.report(cmd, flags) },
	}
	cmd.Flags().StringVar(&flags.since, "since", "30d", "start at this `TIME`: 7d (ago), yesterday, 2026-12 or 2026-12-01")
	cmd.Flags().StringVar(&flags.until, "until", "now", "end at this `TIME`; a day or a month is included")
	cmd.Flags().StringVar(&flags.by, "by", "user", "give a row to each `user`, device or day")
	cmd.Flags().BoolVar(&flags.json, "json", false, "print JSON")
	cmd.Flags().BoolVar(&flags.csv, "csv", false, "print CSV")
	for flag, choices := range map[string][]string{"by": {"user", "device", "day"}, "since": {"today", "7d", "30d", "365d"}, "until": {"now", "yesterday"}} {
		_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
	}
	addHostFlags(cmd)
	return cmd
}

func (f reportFlags) query(now time.Time) (q report.Query, err error) {
	if q.Since, err = units.ParsePast(f.since, now, false); err != nil {
		return q, usagef("--since: %w", err)
	}
	if q.Until, err = units.ParsePast(f.until, now, true); err != nil {
		return q, usagef("--until: %w", err)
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

func (a *app) report(cmd *cobra.Command, flags reportFlags) error {
	q, err := flags.query(time.Now())
	if err != nil {
		return err
	}
	hosts, err := a.hosts(cmd)
	if err != nil {
		return err
	}
	var result report.Report
	var failures []error
	if hosts == nil {
		result, _ = a.usageService(nil).Report(cmd.Context(), q) // its problems are in the report
	} else {
		ctx, stop := interruptible(cmd.Context())
		defer stop()
		if result, failures = reportOn(ctx, hosts, q); ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	a.warn(result.Warnings()...)
	switch {
	case len(result.Hosts) == 0:
	case flags.json:
		err = printJSON(a, result)
	case flags.csv:
		if err = result.WriteCSV(a.stdout); a.demo {
			a.warn("these figures are made up")
		}
	default:
		width, _, _ := term.GetSize(syscall.Stdout) // 0 for a pipe, which gets no bars
		err = table.Report(a.stdout, a.styles(a.stdout), result, table.Bars{Width: width, ASCII: a.settings.ASCII || terminal.LacksUnicode()})
	}
	if err == nil && len(failures) > 0 {
		return exitStatus(exitFailed)
	}
	return err
}

// reportOn adds up the hosts that answer. The others are among the report's problems too.
func reportOn(ctx context.Context, hosts []remote.Host, q report.Query) (report.Report, []error) {
	var parts []report.Report
	var failures []error
	args := []string{"report", "--json", "--by=" + string(q.By), "--since=" + q.Since.Format(time.RFC3339Nano), "--until=" + q.Until.Format(time.RFC3339Nano)}
	for outcome := range remote.RunAll(ctx, hosts, args) {
		part, err := decodeReport(outcome)
		if err != nil {
			failures = append(failures, onHost(outcome.Host.Name, err))
			continue
		}
		for i, problem := range part.Problems {
			part.Problems[i] = outcome.Host.Name + ": " + problem
		}
		part.Hosts = []string{outcome.Host.Name}
		parts = append(parts, part)
	}
	all := report.Merge(q, parts...)
	for _, failure := range failures {
		all.Problems = append(all.Problems, failure.Error())
	}
	return all, failures
}

func decodeReport(o remote.Outcome) (r report.Report, err error) {
	start := strings.Index(o.Stdout, `{"version":`) // a login script may print before it
	switch {
	case o.Err != nil:
		return r, o.Err
	case o.Code != 0 || start < 0 || json.NewDecoder(strings.NewReader(o.Stdout[start:])).Decode(&r) != nil:
		return r, errors.New(strings.Join(append([]string{"it gave no report"}, o.Messages...), "; "))
	case r.Version != report.Version:
		return r, fmt.Errorf("its report has format %d: upgrade this devtop", r.Version)
	}
	return r, nil
}

// usageService reports on a host, or for nil on this one.
func (a *app) usageService(host *remote.Host) report.Service { return usageOf{a, host} }

type usageOf struct {
	app  *app
	host *remote.Host
}

func (u usageOf) Report(ctx context.Context, q report.Query) (report.Report, error) {
	if u.host != nil {
		result, failures := reportOn(ctx, []remote.Host{*u.host}, q)
		return result, errors.Join(failures...)
	}
	var madeUp []ledger.Entry
	if u.app.demo {
		madeUp = demo.Usage(time.Now())
	}
	result := report.Read(u.app.ledger(), selection.Host(), q, madeUp)
	result.Simulated = u.app.simulated()
	return result, nil
}

func (a *app) ledger() ledger.Ledger { return ledger.At(lockfile.At(a.places().locks)) }
