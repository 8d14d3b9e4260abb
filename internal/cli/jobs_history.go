package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"syscall"

	"golang.org/x/term"

	"github.com/devtop/devtop/internal/cli/table"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/joblog"
	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/ui/draw"
	"github.com/devtop/devtop/internal/ui/terminal"
)

func printHistory(ctx context.Context, p *program, service machine.Service, s job.Selection, o tableOptions) error {
	if len(s.Jobs) == 0 {
		return usagef("--history needs a job, as in: devtop jobs 17 --history")
	}
	histories, err := service.History(ctx, s)
	if err != nil {
		return err
	}
	if width, _, err := term.GetSize(syscall.Stdout); err == nil && !o.asJSON && !o.asCSV {
		plotHistories(p, histories, cmp.Or(width, 80))
		return nil
	} else if !o.asJSON {
		return table.HistoryCSV(p.stdout, histories)
	}
	for _, history := range histories {
		if err := printJSON(p.stdout, history); err != nil {
			return err
		}
	}
	return nil
}

// plotHistories plots each job's main metrics.
func plotHistories(p *program, histories []job.History, width int) {
	const plots, height, widest = 3, 11, 100
	for _, history := range histories {
		var names []string
		for _, series := range history.Series {
			names = append(names, series.Name)
		}
		shown := joblog.Headline(names, plots)
		for _, series := range history.Series {
			if n := len(series.Points); n > 0 && slices.Contains(shown, series.Name) {
				fmt.Fprintf(p.stdout, "job %d: %s, last %s\n%s\n", history.ID, text.Clean(series.Name), series.Points[n-1].Value.Short(),
					draw.CurvesText(series, min(width, widest), height, p.here.Settings.ASCII || terminal.LacksUnicode()))
			}
		}
		if len(names) == 0 {
			fmt.Fprintf(p.stdout, "job %d has printed no metric\n", history.ID)
		} else if len(names) > len(shown) {
			fmt.Fprintf(p.stdout, "--csv has all its %d metrics\n", len(names))
		}
	}
}
