package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/cli/table"
	"github.com/devtop/devtop/internal/cli/why"
	"github.com/devtop/devtop/internal/demo"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/host/self"
	"github.com/devtop/devtop/internal/host/slurm"
	"github.com/devtop/devtop/internal/stream/cluster"
	"github.com/devtop/devtop/internal/stream/remote"
)

const slurmFlag, slurmJobFlag = "slurm", "slurm-job"

func addSlurmFlags(cmd *cobra.Command) {
	cmd.Flags().Bool(slurmFlag, false, "the GPUs of your Slurm jobs, from a login node")
	cmd.Flags().String(slurmJobFlag, "", "like --slurm, for only the job with this `ID`")
}

func wantsSlurm(cmd *cobra.Command) bool {
	wanted, _ := cmd.Flags().GetBool(slurmFlag) // false for a command without that flag
	return wanted || cmd.Flags().Changed(slurmJobFlag)
}

func slurmClient() slurm.Client { return slurm.Client{Env: inherited()} }

// slurmSite is the real cluster.
type slurmSite struct {
	slurm.Client
	only, program string
	interval      time.Duration
}

func (s slurmSite) Jobs(ctx context.Context) ([]slurm.Job, error) { return s.Client.Jobs(ctx, s.only) }

func (s slurmSite) Dial(step slurm.Step) cluster.Link {
	return remote.Dial(remote.Host{Name: step.Node, Program: s.program, Step: &remote.Step{Step: step, Client: s.Client}}, s.interval)
}

// programOnNodes returns devtop's path on the nodes: this very file, as homes are shared.
func programOnNodes(cmd *cobra.Command) (string, error) {
	if typed, _ := cmd.Flags().GetString("remote-path"); strings.TrimSpace(typed) != "" {
		return strings.TrimSpace(typed), nil
	}
	return self.Path()
}

// site returns the cluster that the flags ask for, and a function that closes it.
func (a *app) site(cmd *cobra.Command, interval time.Duration) (cluster.Site, func(), error) {
	for _, other := range []string{"host", "replay", "pid", "all"} {
		if cmd.Flags().Changed(other) {
			return nil, nil, usagef("--slurm cannot go with --%s", other)
		}
	}
	only, _ := cmd.Flags().GetString(slurmJobFlag)
	if only = strings.TrimSpace(only); cmd.Flags().Changed(slurmJobFlag) && !slurm.IsJobID(only) {
		return nil, nil, usagef("--slurm-job takes an id as squeue shows it, such as 120 or 120_7, not %q", text.Clip(only, 40))
	}
	if a.demo {
		system := a.open()
		return demo.Cluster{System: system, Interval: interval, Only: only}, func() { _ = system.Close() }, nil
	}
	if _, err := exec.LookPath("squeue"); err != nil {
		return nil, nil, fmt.Errorf("%w: squeue is not on the PATH. Try this on a login node, or add --demo", slurm.ErrAbsent)
	}
	program, err := programOnNodes(cmd)
	return slurmSite{slurmClient(), only, program, interval}, func() {}, err
}

// askNodes calls ask for all nodes of the user's running jobs at once, and returns the answers in order.
// A node that fails gets a line, and makes failed an error.
func askNodes[T any](ctx context.Context, a *app, cmd *cobra.Command, interval time.Duration,
	ask func(*cluster.Narrowed) (T, error),
) (q cluster.Queue, answers []T, failed error) {
	site, closeSite, err := a.site(cmd, interval)
	if err != nil {
		return q, nil, err
	}
	defer closeSite()
	if q = cluster.Look(ctx, site); q.Err != nil {
		return q, nil, q.Err
	}
	defer q.Close()
	nodes := q.Nodes()
	all, errs := make([]T, len(nodes)), make([]error, len(nodes))
	var asking sync.WaitGroup
	for i, node := range nodes {
		asking.Go(func() { all[i], errs[i] = ask(&cluster.Narrowed{Node: node}) })
	}
	asking.Wait()
	for i, err := range errs {
		if err == nil {
			answers = append(answers, all[i])
		} else if failed = exitStatus(exitFailed); ctx.Err() == nil {
			a.warn(nodes[i].Title + ": " + err.Error())
		}
	}
	unwatched := 0
	for _, j := range q.Jobs {
		if j.Err != nil {
			a.warn("job " + j.Label + ": " + j.Err.Error())
			failed = exitStatus(exitFailed)
		} else if j.Running() {
			unwatched += len(j.Nodes) - len(j.Watched)
		}
	}
	if unwatched > 0 {
		a.warn(fmt.Sprintf("left out %s after the first %d; --slurm-job picks a job", text.Count(unwatched, "node"), cluster.MaxNodes))
	}
	if only, _ := cmd.Flags().GetString(slurmJobFlag); len(q.Jobs) == 0 && only != "" {
		return q, nil, fmt.Errorf("job %s is not in Slurm's queue: it may have ended", strings.TrimSpace(only))
	} else if len(nodes) == 0 && failed == nil {
		a.warn("none of your Slurm jobs is running")
	}
	return q, answers, failed
}

// listSlurm prints the jobs, and then the GPUs of those that run.
func (a *app) listSlurm(cmd *cobra.Command, flags listFlags) error {
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	q, snapshots, failed := askNodes(ctx, a, cmd, time.Second, func(node *cluster.Narrowed) (devices.Snapshot, error) {
		s, err := node.Next(ctx)
		if err == nil && !flags.asJSON {
			s.Host, s.Devices = node.Title, s.Devices[1:]
		}
		return s, err
	})
	var err error
	if len(q.Jobs) > 0 && !flags.asJSON {
		err = table.SlurmJobs(a.stdout, a.styles(a.stdout), q.Jobs)
	}
	if len(snapshots) > 0 {
		if !flags.asJSON {
			fmt.Fprintln(a.stdout)
		}
		err = errors.Join(err, a.printList(snapshots, flags, true))
	}
	return cmp.Or(context.Cause(ctx), err, failed)
}

// slurmReport is why's answer for one node of a job.
type slurmReport struct {
	why.Report
	SlurmJob string `json:"slurm_job"`
	title    string
}

func (a *app) whySlurm(ctx context.Context, cmd *cobra.Command, names []string, flags whyFlags) error {
	length := cmp.Or(time.Duration(flags.length), usualWatch)
	begun := sync.OnceFunc(func() { a.warn("watching for " + units.Typed(length)) })
	_, reports, failed := askNodes(ctx, a, cmd, watchInterval(length), func(node *cluster.Narrowed) (slurmReport, error) {
		report, err := (&why.Question{Names: names}).Watch(ctx, node, length, begun)
		return slurmReport{report, node.Step.Job, node.Title}, err
	})
	for i, report := range reports {
		var err error
		if styles := a.styles(a.stdout); flags.asJSON {
			err = printJSON(a, report)
		} else {
			fmt.Fprint(a.stdout, strings.Repeat("\n", min(i, 1)), styles.Accent.Render(text.Clean(report.title)), "\n")
			err = report.Write(a.stdout, styles)
		}
		if err != nil {
			return err
		}
	}
	return cmp.Or(context.Cause(ctx), failed)
}

// refuseSrun refuses a command that would lose the devices chosen for it.
func refuseSrun(argv []string, remedy string) error {
	if len(argv) > 0 && filepath.Base(argv[0]) == "srun" {
		return usagef("it cannot work this way round, as srun chooses the GPUs again: %s", remedy)
	}
	return nil
}
