package cli

import (
	"context"

	"github.com/devtop/devtop/internal/cli/table"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/machine"
)

func printHistory(ctx context.Context, p *program, service machine.Service, s job.Selection, o tableOptions) error {
	if len(s.Jobs) == 0 {
		return usagef("--history needs a job, as in: devtop jobs 17 --history")
	}
	histories, err := service.History(ctx, s)
	if err != nil {
		return err
	}
	if !o.asJSON {
		return table.HistoryCSV(p.stdout, histories)
	}
	for _, history := range histories {
		if err := printJSON(p.stdout, history); err != nil {
			return err
		}
	}
	return nil
}
