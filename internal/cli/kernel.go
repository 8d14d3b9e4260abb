package cli

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/cli/kernel"
	"github.com/devtop/devtop/internal/cli/shellenv"
	"github.com/devtop/devtop/internal/host/self"
	"github.com/devtop/devtop/internal/job/launch"
	"github.com/devtop/devtop/internal/naming/mask"
)

type kernelResult struct {
	Version   int    `json:"version"`
	Name      string `json:"name"`
	Path      string `json:"path"`
	Python    string `json:"python"`
	Simulated string `json:"simulated,omitempty"`
}

func (a *app) kernelCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "kernel",
		Short:   "Add a Jupyter kernel that runs on a locked GPU",
		Example: "  devtop kernel install",
		Args:    arguments(0, 0),
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(a.kernelInstallCommand(), a.kernelStartCommand())
	return cmd
}

// registerForKernel adds run's flags but those that wait, since Jupyter gives up on a kernel that is slow to start.
func (r *runFlags) registerForKernel(cmd *cobra.Command) *pflag.FlagSet {
	all, kept := &cobra.Command{}, pflag.NewFlagSet("", pflag.ContinueOnError)
	r.register(all)
	for _, name := range []string{"count", "devices", "share", "min-free", "note", "threads", "lazy-alloc"} {
		kept.AddFlag(all.Flags().Lookup(name))
	}
	cmd.Flags().AddFlagSet(kept)
	return kept
}

func (a *app) kernelInstallCommand() *cobra.Command {
	var flags runFlags
	var python, name, title, prefix string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Add the kernel, for Jupyter and VS Code",
		Long: "Add a kernel that Jupyter and VS Code list. Each notebook that uses it locks a GPU, as devtop run does,\n" +
			"until its kernel shuts down. If none is free, the kernel starts without one and its cells say why.",
		Example: "  devtop kernel install\n  devtop kernel install --name two-gpus -n 2 --python ~/envs/llm/bin/python",
		Args:    arguments(0, 0),
	}
	passed := flags.registerForKernel(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := errors.Join(flags.check(cmd), a.checkKernelRequest(cmd, flags)); err != nil {
			return err
		}
		name, err := kernel.CleanName(name)
		if err != nil {
			return usagef("--name: %w", err)
		}
		found, err := kernel.FindPython(cmd.Context(), python)
		if err != nil {
			return usagef("%w", err)
		}
		starter, err := a.kernelStarter(passed)
		if err != nil {
			return err
		}
		if prefix != "" {
			found.DataDir = filepath.Join(prefix, "share", "jupyter")
		}
		title = cmp.Or(title, strings.TrimSpace("Python on a GPU ("+name+") "+a.simulated()))
		path, err := kernel.Install(found, name, title, starter)
		if err != nil {
			return err
		}
		if asJSON {
			return printJSON(a, kernelResult{1, name, path, found.Path, a.simulated()})
		}
		a.printLine(`added the kernel "` + title + `" in ` + path)
		a.printLine("it runs " + found.Path)
		return nil
	}
	cmd.Flags().StringVar(&python, "python", "python3", "the `interpreter` to run, which needs ipykernel")
	cmd.Flags().StringVar(&name, "name", "devtop", "the kernel's name; installing a name again replaces it")
	cmd.Flags().StringVar(&title, "display-name", "", "what the list of kernels shows")
	cmd.Flags().StringVar(&prefix, "prefix", "", "add it to the environment in this `directory`, and not for your user")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

// checkKernelRequest finds a mistake now that would otherwise show in every notebook. The devices
// need not be free, or even be here: a home directory is often shared between machines.
func (a *app) checkKernelRequest(cmd *cobra.Command, flags runFlags) error {
	system := a.open()
	defer system.Close()
	flags.AllowCPU = true
	_, err := system.Choose(cmd.Context(), flags.Request)
	switch {
	case errors.Is(err, devices.ErrMalformedName) || errors.Is(err, devices.ErrInvalid):
		return err
	case errors.Is(err, devices.ErrNotFound):
		a.warn(err.Error())
	}
	return nil
}

// kernelStarter returns the command that the kernel's own is put after.
func (a *app) kernelStarter(passed *pflag.FlagSet) ([]string, error) {
	program, err := self.Path()
	words := []string{program, "kernel", "start"}
	if a.demo {
		words = append(words, "--demo")
	}
	passed.VisitAll(func(f *pflag.Flag) {
		if list, isList := f.Value.(pflag.SliceValue); isList && f.Changed {
			words = append(words, "--"+f.Name+"="+strings.Join(list.GetSlice(), ","))
		} else if f.Changed {
			words = append(words, "--"+f.Name+"="+f.Value.String())
		}
	})
	return append(words, "--"), err
}

// kernelStartCommand is what installed kernels run, so it must keep its name and its flags.
func (a *app) kernelStartCommand() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:               "start [flags] -- KERNEL...",
		Short:             "Become a kernel, on devices or with the reason why there are none",
		Hidden:            true,
		Args:              arguments(1, -1),
		PersistentPreRunE: func(*cobra.Command, []string) error { return nil }, // the notebook must show bad settings too
		RunE: func(cmd *cobra.Command, argv []string) error {
			refusal := a.prepare(cmd, argv)
			if refusal == nil {
				flags.Note = cmp.Or(flags.Note, "Jupyter kernel")
				refusal = a.run(cmd, flags, argv)
			}
			if _, interrupted := errors.AsType[interruption](refusal); interrupted {
				return refusal
			}
			return a.startKernelWithoutDevices(cmd, argv, refusal)
		},
	}
	flags.registerForKernel(cmd)
	return cmd
}

func (a *app) startKernelWithoutDevices(cmd *cobra.Command, argv []string, refusal error) error {
	command, err := launch.Find(argv)
	if err != nil {
		return withLaunchCode(err)
	}
	a.printError(refusal)
	system := a.open()
	cpu, err := system.Choose(cmd.Context(), devices.Request{Devices: []string{"cpu"}, AllowCPU: true})
	if _ = system.Close(); err != nil { // it is excluded, or the selection is damaged
		cpu.Variables = mask.Env{mask.CUDA: "", mask.HIP: "-1", mask.Level0: "-1"}
	}
	// Exported as to a shell, the masks hide every GPU without keeping a later claim from one.
	env := shellenv.Export(mask.ParseEnv(os.Environ()), cpu.Variables, "")
	return syscall.Exec(command.Path, kernel.Explain(command.Args, env, errorText(refusal)), env.List())
}
