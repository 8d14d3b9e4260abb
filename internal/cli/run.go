package cli

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/job/store"
	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/machine/local"
	"github.com/devtop/devtop/internal/machine/remote"
	"github.com/devtop/devtop/internal/naming"
)

// addLockFlags adds the flags that every request for devices has.
func addLockFlags(flags *pflag.FlagSet, r *machine.LockRequest) {
	flags.VarP((*countFlag)(&r.Count), "count", "n", "how many devices, all or nothing (default 1, or all those named)")
	flags.BoolVar(&r.Wait, "wait", false, "join the queue if they are not free")
	flags.Var((*durationFlag)(&r.Timeout), "timeout", "wait, but give up after this long, such as 30m")
	flags.Var(&shareFlag{sizeFlag{bytes: &r.Share}, &r.Whole}, "share", "claim only this much of a device's memory, such as 20G, or all")
	flags.StringVar(&r.Model, "model", "", "only devices whose name has this `TEXT`, such as h100")
	flags.Var(&sizeFlag{bytes: &r.MinFree}, "min-free", "pass over devices with less memory free")
	flags.StringVar(&r.Note, "note", "", "tell others what it is for")
}

// runFlags returns the flags of a command that starts a job.
func runFlags(r *machine.RunRequest) *pflag.FlagSet {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	addLockFlags(flags, &r.LockRequest)
	flags.StringArrayVarP(&r.Devices, "devices", "d", nil, "use these `devices`, or with -n choose among them")
	flags.Var((*countFlag)(&r.Threads), "threads", "set OMP_NUM_THREADS and similar variables")
	flags.BoolVar(&r.LazyAlloc, "lazy-alloc", false, "make TensorFlow and JAX take GPU memory on demand")
	flags.Var((*durationFlag)(&r.TimeLimit), "time", "end the job after it has run this long, such as 2h")
	flags.Var((*durationFlag)(&r.Grace), "grace", "when the job is ended, give it this long to save its work (default 30s)")
	return flags
}

// given returns the flags that were given, as another devtop takes them.
func given(flags *pflag.FlagSet) (words []string) {
	flags.VisitAll(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			if flag.Changed {
				words = append(words, "--"+flag.Name+"="+value)
			}
		}
	})
	return words
}

func runCommand(p *program) *cobra.Command {
	var r machine.RunRequest
	var w where
	flags := runFlags(&r)
	cmd := &cobra.Command{
		Use:   "run [flags] -- COMMAND...",
		Short: "Run a command on a free GPU, which is yours until it ends",
		Long: "Choose devices, lock them and run the command on them. The lock ends when the command ends.\n" +
			"If nothing suitable is free, devtop exits with 75, or with --wait joins the queue.",
		Example: `  devtop run -- python train.py
  devtop run -n 4 --wait -- torchrun --standalone --nproc-per-node 4 train.py
  devtop run --share 20G --note eval -- python eval.py`,
		Args: arguments(1, -1),
		RunE: handler(func(ctx context.Context, args []string) error {
			r.Args, r.Wait = store.Raws(args), r.Wait || r.Timeout > 0
			r.UsualShare, r.Supervised = p.here.Settings.Share, true
			hosts, err := w.remoteHosts(p)
			if err != nil {
				return err
			} else if hosts == nil {
				return run(ctx, p, r)
			}
			return untilSignal(ctx, func(ctx context.Context) error {
				return runOnBestHost(ctx, p, hosts, r.Request, slices.Concat(given(flags), []string{"--"}, args))
			})
		}).runE,
	}
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().AddFlagSet(flags)
	w.addHostFlags(cmd.Flags())
	w.addCwdFlag(cmd.Flags())
	return cmd
}

// run turns this process into the job, so it returns only an error.
func run(ctx context.Context, p *program, r machine.RunRequest) error {
	var granted local.Granted
	line := newWaitLine(p)
	err := untilSignal(ctx, func(ctx context.Context) (err error) {
		defer line.end()
		granted, err = p.here.Acquire(ctx, r, line.show)
		return err
	})
	if err != nil {
		return err
	}
	if p.warn(granted.Warnings...); p.demo || audienceOfStderr() == watching {
		p.warn("running on " + naming.FormatList(chosenIDs(granted.Choice)))
	}
	return granted.Exec()
}

// runOnBestHost gives a refusal no second try, since it cannot be told from a command that itself exits with 75.
func runOnBestHost(ctx context.Context, p *program, hosts []remote.Host, r devices.Request, args []string) error {
	if _, err := exec.LookPath("ssh"); err != nil {
		return fmt.Errorf("--host needs OpenSSH's client: %w", err)
	}
	fleet := fleetOf(p, hosts)
	best, err := fleet.Pick(ctx, r, false)
	if _ = fleet.Close(); err != nil {
		return err
	}
	host := hosts[best]
	if len(hosts) > 1 {
		p.warn("running on " + host.Name)
	}
	code, err := host.Run(ctx, args, func() bool {
		if errors.Is(context.Cause(ctx), interruption{syscall.SIGHUP}) { // nobody asked for that
			return false
		}
		p.warn("ending the job on " + host.Name)
		return true
	})
	if err != nil && ctx.Err() != nil { // the signal will be all that the caller reports
		p.printError(err)
	}
	if err != nil {
		return &machine.Error{Code: code, Message: host.Name + ": " + err.Error()}
	}
	return exitStatus(code)
}
