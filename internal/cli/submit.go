package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/store"
	"github.com/devtop/devtop/internal/job/sweep"
	"github.com/devtop/devtop/internal/machine"
)

const maxRetries = 1000

func submitCommand(p *program) *cobra.Command {
	var r machine.SubmitRequest
	var file, name textFlag
	var dryRun bool
	var o jobOptions
	cmd := &cobra.Command{
		Use:   "submit [flags] {-- COMMAND... | -f FILE}",
		Short: "Queue jobs that run in the background, and print their ids",
		Long: "Queue a job, or a sweep of them. Each runs in the background when its devices are free,\n" +
			"with this directory, environment and code, and goes on after you log out.",
		Example: `  devtop submit -- python train.py
  devtop submit --name lr --each lr=0.1,0.01 --each seed=1..5 -- python train.py --lr {lr} --seed {seed}
  devtop submit --after lr -- python plot.py
  devtop submit -n 2 --time 4h -f sweep.txt`,
		ValidArgsFunction: completeFiles,
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	addSubmitFlags(flags, &r, &name)
	flags.VarP(&file, "file", "f", "one job for each command in this bash `FILE`; - is standard input")
	flags.StringArrayVar(&r.Each, "each", nil, "one job for each value in `KEY=A,B` or KEY=1..5, put in place of {KEY}")
	flags.BoolVar(&dryRun, "dry-run", false, "print each command, and queue nothing")
	o.addCwdFlag(flags)
	o.serve(p, cmd, func(ctx context.Context, service machine.Service, s job.Selection) (err error) {
		r.Args, r.Slurm = store.Raws(s.Jobs), s.Slurm
		r.Name = name.trimmed()
		if err := checkSubmission(r, file.text != "", name.given); err != nil {
			return err
		}
		if r.File, err = readFile(file.text); err != nil {
			return err
		} else if dryRun {
			return preview(ctx, p, service, r, o.asJSON)
		}
		return submit(ctx, p, service, r, o)
	})
	flags.Lookup("slurm").Usage = "hand the jobs to Slurm, as a job array"
	return cmd
}

// addSubmitFlags adds those that retry has too.
func addSubmitFlags(flags *pflag.FlagSet, r *machine.SubmitRequest, name *textFlag) {
	flags.AddFlagSet(runFlags(&r.RunRequest))
	flags.Var(name, "name", "a `NAME` that stands for these jobs in other commands; it may have {KEY}")
	flags.Var((*countFlag)(&r.MaxParallel), "max-parallel", "run at most `N` of these jobs at once")
	flags.Var((*countFlag)(&r.MaxFailures), "max-failures", "pause the rest after `N` of these jobs have failed")
	flags.StringArrayVar(&r.After, "after", nil, "start when this `JOB` is done, and never if it is not")
	flags.IntVar(&r.Retries, "retries", 0, "try a job that fails up to `N` more times")
	flags.BoolVar(&r.Live, "live", false, "save no code: run the files as they are when a job starts")
	flags.StringArrayVar(&r.Sbatch, "sbatch", nil, "with --slurm, more `FLAGS` for sbatch, such as '-p gpu --mem=32G'")
	flags.Lookup("wait").Usage = "changes nothing: a submitted job always waits for its turn"
	flags.Lookup("timeout").Usage = "fail a job that has no device this long after it was submitted"
}

func checkSubmission(r machine.SubmitRequest, hasFile, hasName bool) error {
	switch {
	case !hasFile && len(r.Args) == 0:
		return usagef("no command given: try devtop submit -- python train.py, or devtop submit -f sweep.txt")
	case hasFile && len(r.Args) > 0:
		return usagef("give either -f or a command, not both")
	case r.Sbatch != nil && !r.Slurm:
		return usagef("--sbatch needs --slurm")
	}
	return checkSubmitFlags(r, hasName)
}

func checkSubmitFlags(r machine.SubmitRequest, hasName bool) error {
	switch {
	case r.Retries < 0 || r.Retries > maxRetries:
		return usagef("--retries takes 0 to %d, not %d", maxRetries, r.Retries)
	case hasName:
		return job.CheckName(r.Name)
	}
	return nil
}

// readFile reads one byte more than a submission may have, so that the host refuses it.
func readFile(path string) (f machine.File, err error) {
	in := os.Stdin
	if path == "" {
		return f, nil
	} else if path != "-" {
		in, err = os.Open(path)
	}
	if err == nil {
		defer in.Close()
		f.Name = in.Name()
		f.Content, err = io.ReadAll(io.LimitReader(in, sweep.MaxFileBytes+1))
	}
	if err != nil {
		return f, usagef("cannot read %s: %v", path, errors.Unwrap(err))
	}
	return f, nil
}

func preview(ctx context.Context, p *program, service machine.Service, r machine.SubmitRequest, asJSON bool) error {
	commands, err := service.Preview(ctx, r)
	if err != nil {
		return err
	} else if asJSON {
		return printJSON(p.stdout, map[string][]string{"commands": commands})
	}
	var lines bytes.Buffer
	for _, command := range commands {
		fmt.Fprintln(&lines, text.Clean(command))
	}
	_, err = p.stdout.Write(lines.Bytes())
	return err
}

func submit(ctx context.Context, p *program, service machine.Service, r machine.SubmitRequest, o jobOptions) error {
	if r.Slurm { // so that it takes back what Slurm has by then
		var stop context.CancelFunc
		ctx, stop = interruptible(ctx)
		defer stop()
	}
	ids, err := service.Submit(ctx, r)
	if err != nil {
		return err
	}
	return printNewJobs(ctx, p, service, ids, o)
}

// printNewJobs prints one id a line, and on a terminal what to do next.
func printNewJobs(ctx context.Context, p *program, service machine.Service, ids []int, o jobOptions) error {
	if o.asJSON {
		return printChanged(ctx, p, service, ids)
	}
	var lines bytes.Buffer
	for _, id := range ids {
		fmt.Fprintln(&lines, id)
	}
	_, err := p.stdout.Write(lines.Bytes())
	if len(ids) > 0 && o.hosts == nil && (audienceOfStderr() == watching && term.IsTerminal(syscall.Stdout) || p.demo) {
		p.warn(fmt.Sprintf("queued %s; see devtop jobs, and devtop logs -f %d", text.Count(len(ids), "job"), ids[0]))
	}
	return err
}
