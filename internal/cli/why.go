package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/cli/why"
	"github.com/devtop/devtop/internal/demo"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/host/procinfo"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/stream/recording"
	"github.com/devtop/devtop/sampler"
)

const (
	usualWatch = 10 * time.Second
	// A watch takes about this many looks, but at most four and at least one a second.
	watchLooks = 60
)

type whyFlags struct {
	pid         int
	length      durationFlag
	job, replay string
	asJSON      bool
}

func (a *app) whyCommand() *cobra.Command {
	var flags whyFlags
	cmd := &cobra.Command{
		Use:   "why [DEVICE...]",
		Short: "Say whether each GPU is really working, and if not, why",
		Long: "Say whether each GPU is really working, and if not, why.\n" +
			"It watches for 10 seconds. A leak needs --for 30s or more to show, and a hang --for 4m.",
		Example: "  devtop why\n  devtop why cuda:1 --for 1m\n  devtop why --replay night.jsonl.gz",
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			if wantsSlurm(cmd) && cmd.Flags().Changed("job") {
				return usagef("--job finds a job on Slurm by itself, so leave out --slurm")
			} else if id := a.runningOnSlurm(ctx, flags.job); id != "" {
				_ = cmd.Flags().Set(slurmJobFlag, id) // it takes any text
			}
			if wantsSlurm(cmd) {
				return a.whySlurm(ctx, cmd, args, flags)
			}
			report, err := a.why(ctx, cmd, &why.Question{Names: args, PID: flags.pid}, flags)
			if err == nil && flags.asJSON {
				err = printJSON(a, report)
			} else if err == nil {
				err = report.Write(a.stdout, a.styles(a.stdout))
			}
			return cmp.Or(context.Cause(ctx), err) // Ctrl-C still gives the answer so far
		},
	}
	cmd.Flags().IntVar(&flags.pid, "pid", 0, "only the devices of the job that has this `PID`")
	cmd.Flags().StringVar(&flags.job, "job", "", "only the submitted job with this `ID`; one that has ended is read from its record")
	_ = cmd.RegisterFlagCompletionFunc("job", a.completeJobs(func(s job.State) bool { return s != job.Queued })) // the flag exists
	cmd.Flags().Var(&flags.length, "for", "how long to watch (default 10s); with --replay, read only so much of its end")
	cmd.Flags().StringVar(&flags.replay, "replay", "", "read a `FILE` from devtop record, or - for standard input")
	cmd.Flags().BoolVar(&flags.asJSON, "json", false, "print JSON")
	addSlurmFlags(cmd)
	return cmd
}

func (a *app) why(ctx context.Context, cmd *cobra.Command, q *why.Question, flags whyFlags) (why.Report, error) {
	replaying := cmd.Flags().Changed("replay")
	switch {
	case cmd.Flags().Changed("pid") && flags.pid < 1:
		return why.Report{}, usagef("--pid must be 1 or more")
	case cmd.Flags().Changed("job") && (replaying || flags.pid != 0 || len(q.Names) > 0):
		return why.Report{}, usagef("--job names its own devices, so it cannot go with a device, --pid or --replay")
	case cmd.Flags().Changed("job"):
		return a.whyJob(ctx, q, flags)
	case replaying && a.demo:
		return why.Report{}, usagef("--replay explains what was recorded, so it cannot go with --demo")
	case replaying && flags.replay == "":
		return why.Report{}, usagef("--replay needs a file, or - for standard input")
	case replaying:
		recorded, err := recording.Open(flags.replay)
		if err != nil {
			return why.Report{}, err
		}
		defer recorded.Close()
		defer func() { a.warn(recorded.Warnings()...) }()
		return q.Replay(ctx, recorded, time.Duration(flags.length))
	}
	if q.PID != 0 && !a.demo {
		q.Related = relatives(q.PID)
	}
	return a.watchFor(ctx, q, time.Duration(flags.length))
}

func (a *app) whyJob(ctx context.Context, q *why.Question, flags whyFlags) (why.Report, error) {
	listing, err := a.findJobs(ctx, flags.job)
	if err != nil {
		return why.Report{}, err
	}
	if len(listing.Jobs) != 1 {
		return why.Report{}, usagef("--job %q means %s: give one id", flags.job, text.Count(len(listing.Jobs), "job"))
	}
	switch j := listing.Jobs[0]; {
	case j.Attempts == 0 || j.State == job.Queued:
		return why.Report{}, fmt.Errorf("job %d has not started: it is %s", j.ID, j.State.Words())
	case len(j.Devices) == 0 || j.Devices[0] == "cpu":
		return why.Report{}, fmt.Errorf("job %d has no GPU to explain", j.ID)
	case j.State.Ended():
		return why.FromRecord(listing, j), nil
	default:
		related := relatives(j.PID)
		q.Names, q.Owns = j.Devices, func(p devices.Process) bool { return p.PID == j.PID || related(p.PID) || p.Birth == 0 }
		return a.watchFor(ctx, q, time.Duration(flags.length))
	}
}

// watchFor takes a length of 0 as the usual one. The demo then answers at once, from its simulated past.
func (a *app) watchFor(ctx context.Context, q *why.Question, length time.Duration) (why.Report, error) {
	system := a.open()
	defer system.Close()
	view := devices.View{Detail: devices.Slow, Jobs: true}
	if a.demo && length == 0 {
		now, err := system.Look(ctx, view)
		if err != nil {
			return why.Report{}, err
		}
		for _, snapshot := range append(slices.Collect(demo.Before(now, time.Second)), now) {
			if err := q.Add(&snapshot); err != nil {
				return why.Report{}, err
			}
		}
		return q.Report()
	}
	length = cmp.Or(length, usualWatch)
	source := sampler.Local(system, watchInterval(length), view)
	defer source.Close()
	return q.Watch(ctx, source, length, func() { a.warn("watching for " + units.Typed(length)) })
}

func watchInterval(length time.Duration) time.Duration {
	return min(max(length/watchLooks, time.Second/4), time.Second)
}

// relatives returns a test for the processes that are now above or below pid.
func relatives(pid int) func(int) bool {
	family, _ := procinfo.Family() // without it, only the ranks and their parents are found
	descends := func(child, ancestor int) bool {
		for range len(family) {
			if child = family[child].Parent; child == ancestor || child == 0 {
				break
			}
		}
		return child == ancestor
	}
	return func(other int) bool { return other > 0 && (descends(other, pid) || descends(pid, other)) }
}
