// Package cli is devtop's command line. A command parses its flags, calls a [machine.Service] and prints.
package cli

import (
	"cmp"
	"context"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	_ "github.com/devtop/devtop/devices/all" // the program has every back end
	"github.com/devtop/devtop/internal/machine/local"
)

// Main runs devtop with the program's arguments, its name included, and returns the exit code.
func Main(args []string, version string) int {
	stayLight()
	p := &program{version: cmp.Or(version, builtVersion()), stdout: &checkedWriter{Writer: os.Stdout}, stderr: os.Stderr}
	if isHelper, code, err := local.Help(p.options(nil), args); isHelper {
		return cmp.Or(p.exit(err), code)
	}
	root := rootCommand(p)
	root.SetArgs(args[1:])
	cmd, err := root.ExecuteContextC(context.Background())
	if p.here != nil {
		_ = p.here.Close() // nothing is at stake any more
	}
	return p.exit(cmp.Or(withNextStep(cmd.CommandPath(), cmd.Flags(), err), p.stdout.err))
}

// stayLight keeps Go from sizing itself for all the cores of a large server, where a user may have
// hundreds of devtops and a limit on threads. Children are not affected.
func stayLight() {
	runtime.GOMAXPROCS(min(runtime.GOMAXPROCS(0), 2))
}

func builtVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "dev"
}

func rootCommand(p *program) *cobra.Command {
	var debugFile textFlag
	root := &cobra.Command{
		Use:   "devtop",
		Short: "Watch GPUs, share them, and run your jobs on them",
		Long: "devtop shows GPUs, shares them fairly, runs your jobs and says why one is slow.\n" +
			"With no command it opens the monitor, or in a pipe prints the list once.",
		Example: `  devtop                            open the monitor; try it with --demo
  devtop run -- python train.py     run now, on a free GPU
  devtop submit -- python train.py  run in the background, when a GPU is free
  devtop jobs                       see how your jobs are going
  devtop why                        learn why a job is slow`,
		Version:       p.version,
		SilenceErrors: true,
		SilenceUsage:  true,
		Args:          noUnknownCommand,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			return p.start(cmd.CommandPath(), debugFile, cmd.Annotations[startKey])
		},
	}
	root.SetOut(p.stdout)
	root.SetErr(p.stderr)
	root.SetFlagErrorFunc(flagError)
	root.PersistentFlags().BoolVar(&p.demo, "demo", false, "use eight simulated GPUs, with locks and a selection of their own")
	root.PersistentFlags().Var(&debugFile, "debug", "add to `FILE` why devices were chosen or passed over, and which driver calls were slow")
	addMonitor(p, root)

	group := func(title string, commands ...func(*program) *cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, build := range commands {
			cmd := build(p)
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	const setUp = "Setting up:"
	cobra.EnableCommandSorting = false
	group("Start with these:", runCommand, submitCommand, jobsCommand, whyCommand)
	group("More for your jobs:", logsCommand, waitCommand, cancelCommand, retryCommand, setCommand, pauseCommand, resumeCommand, bumpCommand, cleanCommand)
	group("Sharing a machine:", listCommand, queueCommand, lockCommand, unlockCommand, nudgeCommand, envCommand, defaultCommand, excludeCommand, includeCommand, reportCommand)
	group("Readings for other programs:", queryCommand, statsCommand, recordCommand, serveCommand)
	group(setUp, doctorCommand, configCommand, initCommand, kernelCommand, completionCommand, manCommand, claimCommand)
	root.SetHelpCommand(helpCommand())
	root.SetHelpCommandGroupID(setUp)
	addCompletions(p, root)
	return root
}

// handler is a command's work, given its arguments.
type handler func(ctx context.Context, args []string) error

func (h handler) runE(cmd *cobra.Command, args []string) error { return h(cmd.Context(), args) }
