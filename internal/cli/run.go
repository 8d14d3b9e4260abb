package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/job/launch"
)

// runFlags are the flags of a command that starts a job.
type runFlags struct {
	requestFlags
	threads   int
	lazyAlloc bool
}

func (r *runFlags) register(cmd *cobra.Command) {
	r.requestFlags.register(cmd)
	cmd.Flags().StringArrayVarP(&r.Devices, "devices", "d", nil, "use these `devices`, or with -n choose among them")
	cmd.Flags().IntVar(&r.threads, "threads", 0, "set OMP_NUM_THREADS and similar variables")
	cmd.Flags().BoolVar(&r.lazyAlloc, "lazy-alloc", false, "make TensorFlow and JAX take GPU memory on demand")
	cmd.Flags().Var((*durationFlag)(&r.TimeLimit), "time", "end the job after it has run this long, such as 2h")
}

// setEnviron sets the variables that the flags ask for in this process, for the job to inherit.
func (r *runFlags) setEnviron(cmd *cobra.Command) error {
	if cmd.Flags().Changed("threads") {
		if err := devices.SetThreads(r.threads); err != nil {
			return err
		}
	}
	if r.lazyAlloc {
		return devices.EnableLazyAllocation()
	}
	return nil
}

func (a *app) runCommand() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "run [flags] -- COMMAND...",
		Short: "Choose devices, lock them and run a command on them",
		Long: "Choose devices, lock them and run the command on them. The lock ends when the command ends.\n" +
			"If nothing suitable is free, devtop exits with 75, or with --wait joins the queue.",
		Example: `  devtop run -- python train.py
  devtop run -n 4 --wait -- torchrun --nproc-per-node 4 train.py
  devtop run --share 20G --note eval -- python eval.py`,
		Args: arguments(1, -1),
		RunE: func(cmd *cobra.Command, argv []string) error {
			if err := flags.check(cmd); err != nil {
				return err
			}
			hosts, err := a.hosts(cmd)
			if err != nil {
				return err
			}
			if hosts != nil {
				return a.runOnHosts(cmd, hosts, flags.Request, argv)
			}
			return a.run(cmd, flags, argv)
		},
	}
	cmd.Flags().SetInterspersed(false)
	flags.register(cmd)
	addHostFlags(cmd)
	addCwdFlag(cmd)
	return cmd
}

func (a *app) run(cmd *cobra.Command, flags runFlags, argv []string) error {
	if err := refuseSrun(argv, "put devtop inside, as in srun devtop run -- python train.py"); err != nil {
		return err
	}
	if err := flags.setEnviron(cmd); err != nil {
		return err
	}
	if _, err := launch.Find(argv); err != nil {
		return withLaunchCode(err)
	}

	system := a.open()
	defer system.Close()
	flags.AllowCPU, flags.Command = true, argv[0]
	lock, err := a.acquire(cmd.Context(), flags.requestFlags, system.Acquire)
	if err != nil {
		return err
	}
	if a.demo || audienceOfStderr() == watching {
		a.warn("running on " + lock.Variables["DEVTOP_DEVICES"])
	}
	command, err := launch.Find(argv) // again, as it may have moved during a long wait
	if err == nil {
		err = launch.Job{Command: command, Env: inherited(), Lock: lock, TimeLimit: flags.TimeLimit}.Exec(system)
	}
	return withLaunchCode(err)
}

// withLaunchCode gives a command that could not be started the exit code that a shell would.
func withLaunchCode(err error) error {
	if failure, ok := errors.AsType[*launch.Error](err); ok {
		return codedError{failure.ExitCode(), err}
	}
	return err
}
