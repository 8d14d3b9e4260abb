package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/claim/keeper"
	"github.com/devtop/devtop/internal/host/procinfo"
)

// jobRecordFD is far above the descriptors that shell scripts use.
const jobRecordFD = 100

type runFlags struct {
	requestFlags
	threads   int
	lazyAlloc bool
}

func (a *app) runCommand() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "run [flags] -- COMMAND...",
		Short: "Choose devices, lock them and run a command on them",
		Long: "Choose devices, lock them and become the command. The lock lasts exactly as long as it does.\n" +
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
	cmd.Flags().StringArrayVarP(&flags.Devices, "devices", "d", nil, "use these `devices`, or with -n choose among them")
	cmd.Flags().IntVar(&flags.threads, "threads", 0, "set OMP_NUM_THREADS and its kin")
	cmd.Flags().BoolVar(&flags.lazyAlloc, "lazy-alloc", false, "make TensorFlow and JAX take GPU memory on demand")
	addHostFlags(cmd)
	return cmd
}

func (a *app) run(cmd *cobra.Command, flags runFlags, argv []string) error {
	if cmd.Flags().Changed("threads") {
		if err := devices.SetThreads(flags.threads); err != nil {
			return err
		}
	}
	if flags.lazyAlloc {
		if err := devices.EnableLazyAllocation(); err != nil {
			return err
		}
	}
	// Before queueing, so that a typo does not cost a night's wait.
	path, err := exec.LookPath(argv[0])
	if err != nil && !errors.Is(err, exec.ErrDot) {
		return cannotRun(argv[0], errors.Unwrap(err))
	}

	system := a.open()
	defer system.Close()
	flags.AllowCPU, flags.Command = true, argv[0]
	lock, err := a.acquire(cmd.Context(), flags.requestFlags, system.Acquire)
	if err != nil {
		return err
	}
	if a.demo {
		a.warn("running on " + lock.Variables["DEVTOP_DEVICES"])
	}
	if record := lock.Detach(); record != nil {
		defer record.Close()
		if err := keepWithThisProcess(record); err != nil {
			return err
		}
	}
	_ = system.Close() // the job must not inherit the driver's descriptors; a failure cannot hurt it

	env := inherited()
	maps.Copy(env, lock.Variables)
	err = syscall.Exec(path, argv, env.List())
	if errors.Is(err, syscall.ENOEXEC) { // a script with no #! line, which shells run too
		err = syscall.Exec("/bin/sh", append([]string{"sh", path}, argv[1:]...), env.List())
	}
	return cannotRun(argv[0], err)
}

// keepWithThisProcess gives the record to both a keeper and the job, so that it outlives either.
func keepWithThisProcess(record *os.File) error {
	self, found := procinfo.Find(os.Getpid())
	if !found {
		return errors.New("cannot watch the job: /proc is not mounted")
	}
	if err := keeper.Start(record, os.Getpid(), self.Birth); err != nil {
		return err
	}
	_, err := unix.FcntlInt(record.Fd(), unix.F_DUPFD, jobRecordFD)
	if errors.Is(err, unix.EINVAL) { // the limit on open files is lower than that
		_, err = unix.Dup(int(record.Fd()))
	}
	return err
}

func cannotRun(name string, cause error) error {
	if errors.Is(cause, exec.ErrNotFound) || errors.Is(cause, fs.ErrNotExist) {
		hint := ""
		if strings.Contains(name, "=") {
			hint = "; put variables before devtop, or after env"
		}
		return codedError{exitNoCommand, fmt.Errorf("%s: command not found%s", name, hint)}
	}
	return codedError{exitCannotRun, fmt.Errorf("cannot run %s: %w", name, cause)}
}
