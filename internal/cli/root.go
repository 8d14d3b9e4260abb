// Package cli is devtop's command line, and wires its packages together.
package cli

import (
	"cmp"
	"context"
	"os"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"

	_ "github.com/devtop/devtop/devices/all" // every back end
	"github.com/devtop/devtop/internal/claim/keeper"
	"github.com/devtop/devtop/internal/config"
	"github.com/devtop/devtop/internal/host/account"
	"github.com/devtop/devtop/internal/ui/pages"
	_ "github.com/devtop/devtop/internal/ui/termquiet" // no terminal queries at start-up
)

// The groups of commands in the help.
const (
	groupWatch  = "watch"
	groupChoose = "choose"
	groupJobs   = "jobs"
)

// Main runs devtop with the program's arguments, its name included, and returns the exit code.
func Main(args []string, version string) int {
	a := &app{version: cmp.Or(version, builtVersion()), settings: config.Defaults(), stdout: os.Stdout, stderr: os.Stderr}
	if isKeeper, err := keeper.Main(args); isKeeper {
		return a.exit(err)
	}
	if isOne, err := a.keeperProcess(args); isOne {
		return a.exit(err)
	}
	if isOne, err := a.jobProcess(args); isOne {
		return a.exit(err)
	}
	root := a.rootFor(args[1:])
	root.SetArgs(args[1:])
	return a.exit(root.ExecuteContext(context.Background()))
}

func builtVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "dev"
}

// rootFor leaves the other commands out for those that start by the thousand, at every prompt, or
// stay for weeks. Building them all takes time, and memory that is never given back.
func (a *app) rootFor(args []string) *cobra.Command {
	if len(args) == 0 {
		return a.bareRoot()
	}
	build, alone := map[string]func() *cobra.Command{"run": a.runCommand, "submit": a.submitCommand, "env": a.envCommand}[args[0]]
	if !alone {
		return a.rootCommand()
	}
	root := a.bareRoot()
	root.CompletionOptions.DisableDefaultCmd = true
	root.AddCommand(build())
	return root
}

// bareRoot is the monitor, with no command under it.
func (a *app) bareRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "devtop",
		Short: "Watch, choose and lock GPUs",
		Long: "devtop shows what your devices are doing, which one you may use, and keeps it for you.\n" +
			"With no command it opens the monitor, or prints the list once if there is no terminal.",
		Example: `  devtop                          open the monitor
  devtop --demo                   try it on eight simulated GPUs
  devtop run -- python train.py   run on a free GPU, and lock it until the job ends
  devtop --host alpha,beta        watch two servers over SSH`,
		Version:           a.version,
		SilenceErrors:     true,
		SilenceUsage:      true,
		Args:              noUnknownCommand,
		PersistentPreRunE: a.prepare,
		PersistentPostRun: refreshCallingShell,
	}
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetFlagErrorFunc(flagError)
	root.PersistentFlags().BoolVar(&a.demo, "demo", false, "use eight simulated GPUs, with locks and a selection of their own")
	addDebugFlag(root)
	a.addMonitor(root)
	return root
}

// rootCommand has every command.
func (a *app) rootCommand() *cobra.Command {
	root := a.bareRoot()
	root.AddGroup(&cobra.Group{ID: groupWatch, Title: "Watching:"}, &cobra.Group{ID: groupChoose, Title: "Choosing and locking:"},
		&cobra.Group{ID: groupJobs, Title: "Jobs in the background:"})
	add := func(group string, commands ...*cobra.Command) {
		for _, cmd := range commands {
			cmd.GroupID = group
			root.AddCommand(cmd)
		}
	}
	add(groupWatch, a.listCommand(), a.whyCommand(), a.queryCommand(), a.statsCommand(), a.queueCommand(), a.reportCommand(), a.recordCommand(), a.serveCommand())
	add(groupChoose, a.runCommand(), a.lockCommand(), a.unlockCommand(), a.defaultCommand(),
		a.excludeCommand(), a.includeCommand(), a.envCommand(), a.initCommand())
	add(groupJobs, a.jobCommands()...)
	a.addSetUp(root)
	return root
}

// prepare reads the settings. The commands that help with a broken file run despite one.
func (a *app) prepare(cmd *cobra.Command, _ []string) error {
	if err := a.openDebugLog(cmd); err != nil {
		return err
	}
	settings, warnings, err := config.Load(pages.Keys())
	a.settings = settings
	a.showNotices(cmd.Name())
	top := cmd
	for top.HasParent() && top.Parent().HasParent() {
		top = top.Parent()
	}
	if slices.Contains([]string{"doctor", "help", "completion", "man", cobra.ShellCompRequestCmd}, top.Name()) || cmd.Flags().Changed(ifChangedFlag) {
		return nil
	}
	a.warn(warnings...)
	a.warnOfHome()
	a.keepLeases()
	return err
}

// warnOfHome explains why the user's settings or saved choices have no effect.
func (a *app) warnOfHome() {
	_, configErr := account.ConfigDir()
	_, stateErr := account.StateDir()
	switch {
	case configErr != nil && stateErr != nil:
		a.warn(configErr.Error() + ", so your settings, default and exclusions are not used")
	case configErr != nil:
		a.warn(configErr.Error() + ", so your settings are not used")
	case stateErr != nil:
		a.warn(stateErr.Error() + ", so your default and exclusions are not used")
	}
}
