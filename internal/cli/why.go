package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/devtop/devtop/internal/cli/table"
	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/recording"
	"github.com/devtop/devtop/internal/ui/screen"
	"github.com/devtop/devtop/internal/usage/why"
)

type whyOptions struct {
	machine.WhyRequest
	job, replay textFlag
	asJSON      bool
}

func whyCommand(p *program) *cobra.Command {
	var o whyOptions
	var w where
	cmd := &cobra.Command{
		Use:   "why [DEVICE...]",
		Short: "Say whether each GPU is really working, and if not, why",
		Long: "Say whether each GPU is really working, and if not, why.\n" +
			"With py-spy installed, it names the line of your Python code that a GPU waits on.\n" +
			"It watches for 10 seconds. A leak needs --for 30s or more to show, and a hang --for 4m.",
		Example: "  devtop why\n  devtop why cuda:1 --for 1m\n  devtop why --host alpha --job 17\n  devtop why --replay night.jsonl.gz",
	}
	cmd.Flags().Var((*countFlag)(&o.PID), "pid", "only the devices of the job that has this `PID`")
	cmd.Flags().Var(&o.job, "job", "only the submitted job with this `ID`; one that has ended is read from its record")
	cmd.Flags().Var((*durationFlag)(&o.Length), "for", "how long to watch (default 10s); with --replay, read only so much of its end")
	cmd.Flags().Var(&o.replay, "replay", "read a `FILE` from devtop record, or - for standard input")
	cmd.Flags().BoolVar(&o.asJSON, "json", false, "print JSON")
	w.addClusterFlags(cmd.Flags())
	return w.serve(p, cmd, func(ctx context.Context, service machine.Service, names []string) error {
		o.Devices, o.Cluster = names, w.cluster()
		o.Job = o.job.trimmed()
		if err := o.check(p.demo || w.hosts != nil); err != nil {
			return err
		}
		return untilSignal(ctx, func(ctx context.Context) error { return explain(ctx, p, service, o) }) // Ctrl-C still gives the answer so far
	})
}

func (o whyOptions) check(elsewhere bool) error {
	switch {
	case o.job.given && o.Job == "":
		return usagef("the job's id is empty")
	case o.job.given && o.Cluster != nil:
		return usagef("--job finds a job on Slurm by itself, so leave out --slurm")
	case o.job.given && (o.replay.given || o.PID != 0 || len(o.Devices) > 0):
		return usagef("--job names its own devices, so it cannot go with a device, --pid or --replay")
	case o.Cluster != nil && o.PID != 0:
		return usagef("--slurm cannot go with --pid")
	}
	return checkReplay(o.replay, elsewhere || o.Cluster != nil)
}

func checkReplay(replay textFlag, elsewhere bool) error {
	switch {
	case replay.given && elsewhere:
		return usagef("--replay reads what was recorded, so it cannot go with --host, --slurm or --demo")
	case replay.given && replay.text == "":
		return usagef("--replay needs a file, or - for standard input")
	}
	return nil
}

func explain(ctx context.Context, p *program, service machine.Service, o whyOptions) (err error) {
	var explanations []machine.Explanation
	if o.replay.given {
		explanations, err = explainRecording(ctx, p, o)
	} else {
		explanations, err = service.Why(ctx, o.WhyRequest)
	}
	for i, e := range explanations {
		if o.asJSON {
			err = cmp.Or(printJSON(p.stdout, e.Report), err)
			continue
		}
		if e.Title != "" {
			fmt.Fprint(p.stdout, strings.Repeat("\n", min(i, 1)), p.styles().Render(screen.Accent, e.Title), "\n")
		}
		err = cmp.Or(table.Why(p.stdout, p.styles(), e.Report), err)
	}
	return err
}

func explainRecording(ctx context.Context, p *program, o whyOptions) ([]machine.Explanation, error) {
	recorded, err := recording.Open(o.replay.text)
	if err != nil {
		return nil, err
	}
	defer recorded.Close()
	report, err := (&why.Question{Names: o.Devices, PID: o.PID}).Replay(ctx, recorded, o.Length)
	if p.warn(recorded.Warnings()...); err != nil {
		return nil, err
	}
	return []machine.Explanation{{Report: report}}, nil
}
