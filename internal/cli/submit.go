package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/claim/selection"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/launch"
	"github.com/devtop/devtop/internal/job/local"
	"github.com/devtop/devtop/internal/job/store"
	"github.com/devtop/devtop/internal/job/sweep"
)

const (
	fileFlag   = "file"
	maxRetries = 1000
)

type submitFlags struct {
	runFlags
	file, name           string
	each, after          []string
	maxParallel, retries int
}

func (a *app) submitCommand() *cobra.Command {
	var flags submitFlags
	cmd := &cobra.Command{
		Use:   "submit [flags] {-- COMMAND... | -f FILE}",
		Short: "Queue jobs that run in the background, and print their ids",
		Long: "Queue a job, or a sweep of them. Each runs in the background when its devices are free,\n" +
			"with this directory and environment, and goes on after you log out.",
		Example: `  devtop submit -- python train.py
  devtop submit --name lr --each lr=0.1,0.01 --each seed=1..5 -- python train.py --lr {lr} --seed {seed}
  devtop submit --after lr -- python plot.py
  devtop submit -n 2 --time 4h -f sweep.txt`,
		RunE: func(cmd *cobra.Command, argv []string) error {
			if err := flags.check(cmd, argv); err != nil {
				return err
			}
			host, err := a.oneHost(cmd)
			if err != nil {
				return err
			}
			if host == nil {
				return a.submit(cmd, flags, argv)
			}
			var input io.Reader
			if flags.file != "" {
				file, err := flags.openFile()
				if err != nil {
					return err
				}
				defer file.Close()
				input = file
			}
			return a.passOn(cmd, *host, argv, input)
		},
	}
	cmd.Flags().SetInterspersed(false)
	flags.register(cmd)
	cmd.Flags().StringVarP(&flags.file, fileFlag, "f", "", "one job for each line of this `FILE`, run by sh; - is standard input")
	cmd.Flags().StringVar(&flags.name, "name", "", "a `NAME` that stands for these jobs in other commands")
	cmd.Flags().StringArrayVar(&flags.each, "each", nil, "one job for each value in `KEY=A,B` or KEY=1..5, put in place of {KEY}")
	cmd.Flags().IntVar(&flags.maxParallel, "max-parallel", 0, "run at most `N` of these jobs at once")
	cmd.Flags().StringArrayVar(&flags.after, "after", nil, "start when this `JOB` is done, and never if it is not")
	cmd.Flags().IntVar(&flags.retries, "retries", 0, "try a job that fails up to `N` more times")
	cmd.Flags().Lookup("wait").Usage = "changes nothing: a submitted job always waits for its turn"
	cmd.Flags().Lookup("timeout").Usage = "fail a job that has no device this long after it was submitted"
	addJobFlags(cmd)
	addCwdFlag(cmd)
	cmd.Flags().Lookup(slurmFlag).Usage = "hand the jobs to Slurm, as a job array"
	cmd.Flags().StringArray(sbatchFlag, nil, "with --slurm, more `FLAGS` for sbatch, such as '-p gpu --mem=32G'")
	_ = cmd.RegisterFlagCompletionFunc("after", a.completeJobs(anyState)) // fails only for a flag that is absent
	_ = cmd.RegisterFlagCompletionFunc(fileFlag, completeFiles)
	cmd.ValidArgsFunction = completeFiles
	return cmd
}

func (f *submitFlags) check(cmd *cobra.Command, argv []string) error {
	f.name = strings.TrimSpace(f.name)
	switch {
	case f.file == "" && len(argv) == 0:
		return usagef("no command given: try devtop submit -- python train.py, or devtop submit -f sweep.txt")
	case f.file != "" && len(argv) > 0:
		return usagef("give either -f or a command, not both")
	case cmd.Flags().Changed("max-parallel") && f.maxParallel < 1:
		return usagef("--max-parallel takes 1 or more, not %d", f.maxParallel)
	case f.retries < 0 || f.retries > maxRetries:
		return usagef("--retries takes 0 to %d, not %d", maxRetries, f.retries)
	case cmd.Flags().Changed("name"):
		if err := job.CheckName(f.name); err != nil {
			return err
		}
	}
	return f.runFlags.check(cmd)
}

func (f *submitFlags) openFile() (*os.File, error) {
	if f.file == "-" {
		return os.Stdin, nil
	}
	file, err := os.Open(f.file)
	if err != nil {
		return nil, usagef("cannot read %s: %w", f.file, errors.Unwrap(err))
	}
	return file, nil
}

// commands returns the jobs' commands. Only those that need no shell can be looked for.
func (f *submitFlags) commands(argv []string) ([]store.Command, error) {
	keys, err := sweep.ParseKeys(f.each)
	if err != nil {
		return nil, err
	}
	if f.file != "" {
		file, err := f.openFile()
		if err != nil {
			return nil, err
		}
		defer file.Close()
		lines, err := sweep.ReadFile(file)
		if err != nil {
			return nil, usagef("%s: %w", file.Name(), err)
		}
		return sweep.Lines(lines, keys)
	}
	commands, err := sweep.Args(argv, keys)
	found := map[store.Raw]bool{}
	for _, command := range commands {
		if !found[command.Args[0]] {
			if _, err := launch.Find(command.Argv()); err != nil {
				return nil, withLaunchCode(err)
			}
			found[command.Args[0]] = true
		}
	}
	return commands, err
}

// order gathers all that the jobs take from this process.
func (a *app) order(cmd *cobra.Command, flags submitFlags, argv []string) (o local.Order, err error) {
	directory, err := os.Getwd()
	if err != nil {
		return o, usagef("the current directory is gone, so a job could not start in it: %w", err)
	}
	if o.Commands, err = flags.commands(argv); err != nil {
		return o, err
	}
	if err := flags.setEnviron(cmd); err != nil {
		return o, err
	}
	umask := syscall.Umask(0o077)
	syscall.Umask(umask)
	o.Submission = store.Submission{
		Name: flags.name, Note: flags.Note, Directory: store.Raw(directory), Umask: umask, Threads: flags.threads,
		MaxParallel: flags.maxParallel, Retries: flags.retries, TimeLimit: flags.TimeLimit, Timeout: time.Duration(flags.timeout),
		Want: store.Want{
			Devices: flags.Devices, Count: flags.Count, Share: flags.Share, MinFree: flags.MinFree,
			Locks: store.Raw(lockfile.At(a.places().locks).Path()),
		},
	}
	mine, everyones := a.stores()
	own, _ := mine.Load() // the check of the request reports a damaged file
	shared, _ := everyones.Load()
	saved, err := json.Marshal([]selection.Saved{own, shared})
	o.Env, o.After, o.Selection = inherited(), flags.after, string(saved)
	return o, err
}

func (a *app) submit(cmd *cobra.Command, flags submitFlags, argv []string) error {
	if wantsSlurm(cmd) {
		return a.submitToSlurm(cmd, flags, argv)
	} else if cmd.Flags().Changed(sbatchFlag) {
		return usagef("--sbatch needs --slurm")
	} else if err := refuseSrun(argv, "use submit --slurm"); err != nil {
		return err
	}
	if local.InSlurmJob() {
		return usagef("this is Slurm job %s, and submitted jobs would die with it: use submit --slurm, or devtop run --wait", os.Getenv("SLURM_JOB_ID"))
	}
	order, err := a.order(cmd, flags, argv)
	if err != nil {
		return err
	}
	jobs := a.localJobs()
	defer jobs.Close()
	receipt, err := jobs.Submit(cmd.Context(), order)
	if err != nil {
		return err
	}
	a.warn(receipt.Warnings...)
	return a.printNewJobs(cmd, jobs, receipt.IDs)
}

// printNewJobs prints one id a line, and on a terminal what to do next.
func (a *app) printNewJobs(cmd *cobra.Command, jobs *local.Jobs, ids []int) error {
	if wantsJSON(cmd) {
		return a.printChanged(jobs, ids)
	}
	var lines bytes.Buffer
	for _, id := range ids {
		fmt.Fprintln(&lines, id)
	}
	_, err := a.stdout.Write(lines.Bytes())
	if len(ids) > 0 && (audienceOfStderr() == watching && term.IsTerminal(syscall.Stdout) || a.demo) {
		a.warn(fmt.Sprintf("queued %s; see devtop jobs, and devtop logs -f %d", text.Count(len(ids), "job"), ids[0]))
	}
	return err
}
