package cli

import (
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/devtop/devtop/internal/config"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/channel"
	"github.com/devtop/devtop/internal/job/local"
	"github.com/devtop/devtop/internal/job/onslurm"
	"github.com/devtop/devtop/internal/job/overssh"
	"github.com/devtop/devtop/internal/job/parent"
	"github.com/devtop/devtop/internal/job/runner"
	"github.com/devtop/devtop/internal/job/tree"
	"github.com/devtop/devtop/internal/stream/remote"
	"github.com/devtop/devtop/internal/ui/pages"
)

const demoArgument = "--demo"

func (a *app) jobCommands() []*cobra.Command {
	return []*cobra.Command{
		a.submitCommand(), a.jobsCommand(), a.logsCommand(), a.waitCommand(),
		a.cancelCommand(), a.retryCommand(), a.bumpCommand(), a.cleanCommand(),
	}
}

// jobProcess does the work of a runner or a job's parent, if args are those of one.
func (a *app) jobProcess(args []string) (isOne bool, err error) {
	if len(args) == 4 && args[1] == onslurm.TaskArgument {
		return true, a.slurmTask(args[2], args[3])
	}
	if len(args) < 2 || args[0] != tree.RunnerTitle && args[0] != parent.Title {
		return false, nil
	}
	a.demo = slices.Contains(args[2:], demoArgument)
	a.settings, _, _ = config.Load(pages.Keys()) // a broken file gives the defaults, and must not stop jobs
	if args[0] == parent.Title {
		return true, parent.Main(a.jobSetting(channel.Channel(args[1])))
	}
	return true, runner.Main(a.jobSetting(channel.Channel(args[1])))
}

func (a *app) jobSetting(c channel.Channel) parent.Setting {
	s := parent.Setting{Channel: c, Args: []string{string(c)}, Open: a.open, Notify: func() string {
		now, _, _ := config.Load(pages.Keys())
		return now.Notify
	}}
	if a.demo {
		s.Args = append(s.Args, demoArgument)
	}
	return s
}

func (a *app) localJobs() *local.Jobs {
	return local.New(a.jobSetting(local.ChannelIn(a.places().state)), a.simulated())
}

// jobService returns the jobs of a host, or for nil of this one. It opens nothing until it is used.
func (a *app) jobService(host *remote.Host) job.Service {
	if host == nil {
		return a.jobStores()[0]
	}
	return overssh.New(*host)
}

// jobCommand gives a command the flags that all job commands have. Without --host, it calls run.
func (a *app) jobCommand(cmd *cobra.Command, run func(*cobra.Command, *local.Jobs, []string) error) *cobra.Command {
	addJobFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if host, err := a.oneHost(cmd); err != nil {
			return err
		} else if host != nil {
			return a.passOn(cmd, *host, args, nil)
		}
		return a.eachStore(cmd, args, func(jobs *local.Jobs, named []string) error { return run(cmd, jobs, named) })
	}
	return cmd
}

func addJobFlags(cmd *cobra.Command) {
	cmd.Flags().Bool("json", false, "print JSON")
	cmd.Flags().Bool(slurmFlag, false, "only the jobs that were submitted with --slurm")
	addHostFlags(cmd)
}

func wantsJSON(cmd *cobra.Command) bool {
	wanted, _ := cmd.Flags().GetBool("json")
	return wanted
}

// completeJobs offers the ids and names of the jobs in a suitable state.
func (a *app) completeJobs(suitable func(job.State) bool) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		var choices, names []cobra.Completion
		if !cmd.Flags().Changed("host") {
			jobs := a.jobService(nil)
			defer jobs.Close()
			listing, _ := jobs.List(cmd.Context(), job.Query{MaxQueued: job.RecentJobs}) // a prompt is no place for an error
			for _, j := range slices.Backward(listing.Jobs) {
				if id := strconv.Itoa(j.ID); suitable(j.State) && !slices.Contains(args, id) {
					choices = append(choices, cobra.CompletionWithDesc(id, text.Clean(j.State.Words()+" "+text.Clip(j.Command, 60))))
					if j.Name != "" && !slices.Contains(names, j.Name) {
						names = append(names, j.Name)
					}
				}
			}
		}
		return continueList(typed, append(names, choices...))
	}
}

func anyState(job.State) bool { return true }
