package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/cli/kernel"
	"github.com/devtop/devtop/internal/host/self"
	"github.com/devtop/devtop/internal/host/shellenv"
	"github.com/devtop/devtop/internal/job/launch"
	"github.com/devtop/devtop/internal/job/store"
	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/machine/local"
	"github.com/devtop/devtop/internal/naming/mask"
)

type kernelResult struct {
	Version   int    `json:"version"`
	Name      string `json:"name"`
	Path      string `json:"path"`
	Python    string `json:"python"`
	Simulated string `json:"simulated,omitempty"`
}

func kernelCommand(p *program) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "kernel",
		Short:   "Add a Jupyter kernel that runs on a locked GPU",
		Example: "  devtop kernel install",
		Args:    arguments(0, 0),
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(kernelInstallCommand(p), kernelStartCommand(p), kernelNudgesCommand(p))
	return cmd
}

// kernelFlags returns run's flags but those that wait or end a job, since Jupyter gives up on a kernel that is slow to start.
func kernelFlags(r *machine.RunRequest) *pflag.FlagSet {
	kept := pflag.NewFlagSet("", pflag.ContinueOnError)
	runFlags(r).VisitAll(func(flag *pflag.Flag) {
		if !slices.Contains([]string{"wait", "timeout", "time", "grace"}, flag.Name) {
			kept.AddFlag(flag)
		}
	})
	return kept
}

type kernelOptions struct {
	machine.RunRequest
	python, name, title, prefix string
	asJSON                      bool
}

func kernelInstallCommand(p *program) *cobra.Command {
	var o kernelOptions
	passed := kernelFlags(&o.RunRequest)
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Add the kernel, for Jupyter and VS Code",
		Long: "Add a kernel that Jupyter and VS Code list. Each notebook that uses it locks a GPU, as devtop run does,\n" +
			"until its kernel shuts down. If none is free, the kernel starts without one and its cells say why.",
		Example: "  devtop kernel install\n  devtop kernel install --name two-gpus -n 2 --python ~/envs/llm/bin/python",
		Args:    arguments(0, 0),
		RunE:    handler(func(ctx context.Context, _ []string) error { return installKernel(ctx, p, o, given(passed)) }).runE,
	}
	cmd.Flags().AddFlagSet(passed)
	cmd.Flags().StringVar(&o.python, "python", "python3", "the `interpreter` to run, which needs ipykernel")
	cmd.Flags().StringVar(&o.name, "name", "devtop", "the kernel's name; installing a name again replaces it")
	cmd.Flags().StringVar(&o.title, "display-name", "", "what the list of kernels shows")
	cmd.Flags().StringVar(&o.prefix, "prefix", "", "add it to the environment in this `directory`, and not for your user")
	cmd.Flags().BoolVar(&o.asJSON, "json", false, "print JSON")
	return cmd
}

// installKernel adds a kernel that is started with these flags.
func installKernel(ctx context.Context, p *program, o kernelOptions, flags []string) error {
	if err := checkKernelRequest(ctx, p, o.Request); err != nil {
		return err
	}
	if p.demo {
		flags = slices.Insert(flags, 0, "--demo")
	}
	name, err := kernel.CleanName(o.name)
	if err != nil {
		return usagef("--name: %v", err)
	}
	found, err := kernel.FindPython(ctx, o.python)
	if err != nil {
		return usagef("%v", err)
	}
	program, err := self.Path()
	if err != nil {
		return err
	}
	if o.prefix != "" {
		found.DataDir = filepath.Join(o.prefix, "share", "jupyter")
	}
	title := cmp.Or(o.title, strings.TrimSpace("Python on a GPU ("+name+") "+p.here.Mark()))
	path, err := kernel.Install(found, name, title, slices.Concat([]string{program, "kernel", "start"}, flags, []string{"--"}))
	if err != nil {
		return err
	}
	if o.asJSON {
		return printJSON(p.stdout, kernelResult{1, name, path, found.Path, p.here.Mark()})
	}
	p.printLines(`added the kernel "` + title + `" in ` + path)
	p.printLines("it runs " + found.Path)
	return nil
}

// checkKernelRequest finds a mistake now that would otherwise show in every notebook. The devices
// need not be free, or even be here: a home directory is often shared between machines.
func checkKernelRequest(ctx context.Context, p *program, r devices.Request) error {
	r.AllowCPU = true
	_, err := p.here.System().Choose(ctx, r)
	switch {
	case errors.Is(err, devices.ErrMalformedName) || errors.Is(err, devices.ErrInvalid):
		return err
	case errors.Is(err, devices.ErrNotFound):
		p.warn(err.Error())
	}
	return nil
}

// kernelStartCommand is what installed kernels run, so it must keep its name and its flags.
func kernelStartCommand(p *program) *cobra.Command {
	var r machine.RunRequest
	cmd := &cobra.Command{
		Use:         "start [flags] -- KERNEL...",
		Short:       "Become a kernel, on devices or with the reason why there are none",
		Hidden:      true,
		Args:        arguments(1, -1),
		Annotations: startsQuietly, // the notebook must show bad settings too
		RunE: handler(func(ctx context.Context, args []string) error {
			r.Args, r.Note = store.Raws(args), cmp.Or(r.Note, "Jupyter kernel")
			refusal := p.checkStart()
			if refusal == nil && slices.Contains(args, "ipykernel_launcher") {
				r.Args, refusal = store.Raws(kernel.RunningCode(args)), os.Setenv(kernel.CodeVariable, nudgeCode(p))
			}
			if refusal == nil {
				refusal = run(ctx, p, r)
			}
			if _, interrupted := errors.AsType[interruption](refusal); interrupted {
				return refusal
			}
			return startKernelWithoutDevices(ctx, p, args, refusal)
		}).runE,
	}
	cmd.Flags().AddFlagSet(kernelFlags(&r))
	return cmd
}

// nudgeCode returns Python that makes a notebook's cells show the user's nudges.
func nudgeCode(p *program) string {
	program, _ := self.Path() // without it, the cells show none
	return kernel.NudgeCode(p.here.Locks().NudgePath(), []string{program, "kernel", "nudges", "--", p.here.Locks().Path()})
}

// kernelNudgesCommand is what running notebooks call, so it must keep its name and its arguments.
func kernelNudgesCommand(p *program) *cobra.Command {
	return &cobra.Command{
		Use:         "nudges LOCKS NAME...",
		Short:       "Print the nudges with these file names",
		Hidden:      true,
		Args:        arguments(2, -1),
		Annotations: startsQuietly,
		RunE: handler(func(_ context.Context, args []string) error {
			for _, n := range lockfile.At(args[0]).Nudges() {
				if slices.Contains(args[1:], n.Name) {
					p.printLines("devtop: " + local.NudgeMessage(n))
				}
			}
			return nil
		}).runE,
	}
}

func startKernelWithoutDevices(ctx context.Context, p *program, args []string, refusal error) error {
	command, err := launch.Find(args)
	if err != nil {
		return err
	}
	p.printError(refusal)
	cpu, err := p.here.System().Choose(ctx, devices.Request{Devices: []string{"cpu"}, AllowCPU: true})
	if _ = p.here.Close(); err != nil { // it is excluded, or the selection is damaged
		cpu.Variables = mask.Env{mask.CUDA: "", mask.HIP: "-1", mask.Level0: "-1"}
	}
	// Exported as to a shell, the masks hide every GPU without keeping a later claim from one.
	env := shellenv.Export(mask.ParseEnv(os.Environ()), cpu.Variables, "")
	return syscall.Exec(command.Path, kernel.Explain(command.Args, env, errorText(refusal)), env.List())
}
