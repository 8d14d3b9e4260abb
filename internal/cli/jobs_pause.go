package cli

import (
	"github.com/spf13/cobra"

	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/machine"
)

func pauseCommand(p *program) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "pause JOB...",
		Short:             "Keep queued jobs from starting",
		Long:              "Keep queued jobs from starting. They keep their order, and take no turn from anyone. Running ones go on.",
		Example:           "  devtop pause lr",
		Args:              arguments(1, -1),
		ValidArgsFunction: completeJobs(p, func(s job.State) bool { return s == job.Queued }),
	}
	return new(jobOptions).serveChange(p, cmd, "paused", machine.Service.Pause)
}

func resumeCommand(p *program) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "resume JOB...",
		Short:             "Let paused jobs start again",
		Example:           "  devtop resume lr",
		Args:              arguments(1, -1),
		ValidArgsFunction: completeJobs(p, func(s job.State) bool { return s == job.Paused }),
	}
	return new(jobOptions).serveChange(p, cmd, "resumed", machine.Service.Resume)
}
