package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/devtop/devtop/internal/host/procinfo"
	"github.com/devtop/devtop/internal/host/self"
	"github.com/devtop/devtop/internal/host/shellenv"
	"github.com/devtop/devtop/internal/machine/local"
	"github.com/devtop/devtop/internal/naming/mask"
)

func envCommand(p *program) *cobra.Command {
	var shellName string
	var ifChanged, asJSON, asDotenv bool
	cmd := &cobra.Command{
		Use:   "env",
		Short: "Make this shell use the GPU that you locked or picked",
		Long: "Print the variables that make a shell use the devices that you have leased, or else your default.\n" +
			"Pass them to eval, as in the example. This locks nothing.",
		Example:     "  eval \"$(devtop env)\"\n  devtop env --shell fish | source\n  devtop env --dotenv > .env",
		Args:        arguments(0, 0),
		Annotations: startsQuietly,
		RunE: handler(func(ctx context.Context, _ []string) error {
			if !ifChanged { // the hook runs before every command
				if err := p.checkStart(); err != nil {
					return err
				}
			}
			p.here.ShowNotices()
			switch {
			case asJSON && asDotenv || (asJSON || asDotenv) && (shellName != "" || ifChanged):
				return usagef("give only one of --json, --dotenv and the flags for a shell")
			case asJSON || asDotenv:
				return printVariables(ctx, p, asJSON)
			}
			return printExports(ctx, p, shellName, ifChanged)
		}).runE,
	}
	cmd.Flags().StringVar(&shellName, "shell", "", "bash, zsh or fish (default: the calling shell)")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the devices and the variables as JSON")
	cmd.Flags().BoolVar(&asDotenv, "dotenv", false, "print NAME=value lines, for a .env file")
	cmd.Flags().BoolVar(&ifChanged, "if-changed", false, "print nothing, and load no driver, if the exports are current")
	return cmd
}

func printExports(ctx context.Context, p *program, shellName string, ifChanged bool) error {
	if shellName == "" {
		shellName = callingShell()
	}
	shell, err := shellenv.Named(shellName)
	if err != nil {
		return usagef("--shell: %v", err)
	}
	mine, everyones := p.here.Selections()
	env := mask.ParseEnv(os.Environ())
	stamp, leased := shellenv.Stamp(mine, everyones, p.here.Locks())
	if ifChanged && shellenv.Current(env, stamp) {
		return nil
	}
	system := p.here.System()
	// On failure the exports are still undone and stamped, so that a hook complains only once.
	choice, err := system.Assigned(ctx)
	if ended := shellenv.EndedLeases(env, leased); len(ended) > 0 && err == nil {
		p.warn("your lease on " + strings.Join(ended, ", ") + " has ended; this shell now uses " +
			cmp.Or(choice.Variables["DEVTOP_DEVICES"], "whichever device a program picks"))
	}
	p.warn(choice.Warnings...)
	if p.demo {
		fmt.Fprintln(p.stdout, ": "+local.Simulated+";")
	}
	fmt.Fprint(p.stdout, shellenv.Script(shell, env, choice, stamp, leased))
	if err == nil && len(choice.Devices)+len(choice.Warnings) == 0 && !ifChanged {
		p.warn(nothingAssigned)
	}
	return err
}

// remindOfEnv tells someone at a shell without the hook that a plain command would ignore their choice.
func remindOfEnv(p *program) {
	if !p.demo && term.IsTerminal(int(os.Stderr.Fd())) && !shellenv.Exported(mask.ParseEnv(os.Environ())) {
		load := `eval "$(devtop env)"`
		if callingShell() == "fish" {
			load = "devtop env | source"
		}
		p.warn("devtop run will use it; for other commands in this shell: " + load)
	}
}

// refreshCallingShell lets the rest of a command line, as in `devtop lock && python train.py`, see
// the change. The hook refreshes on SIGURG, and a shell without it ignores that signal.
func refreshCallingShell() {
	if !shellenv.Exported(mask.ParseEnv(os.Environ())) {
		return
	}
	if group, err := unix.IoctlGetInt(syscall.Stdin, unix.TIOCGPGRP); err == nil && group != syscall.Getpgrp() {
		return // from the background, the signal would cut the shell's `wait` short
	}
	if parent, _ := procinfo.Find(os.Getppid()); slices.Contains(shellenv.Names(), parent.Program()) {
		_ = syscall.Kill(os.Getppid(), syscall.SIGURG) // failing that, the next prompt refreshes
	}
}

// callingShell asks the parent process, since SHELL names the login shell and not this one.
func callingShell() string {
	if parent, _ := procinfo.Find(os.Getppid()); parent.Program() == "fish" {
		return "fish"
	}
	return "bash"
}

func initCommand(p *program) *cobra.Command {
	return &cobra.Command{
		Use:   "init SHELL",
		Short: "Print a shell hook that runs env for you before each command",
		Long:  "Print a hook for bash, zsh or fish, so that every command uses your leases or your latest default.",
		Example: `  echo 'eval "$(devtop init bash)"' >> ~/.bashrc
  echo 'eval "$(devtop init zsh)"' >> ~/.zshrc
  echo 'devtop init fish | source' >> ~/.config/fish/config.fish`,
		Args:      arguments(1, 1),
		ValidArgs: shellenv.Names(),
		RunE: handler(func(_ context.Context, args []string) error {
			shell, err := shellenv.Named(args[0])
			if err != nil {
				return usagef("%v", err)
			}
			path, err := self.Path()
			if err != nil {
				return err
			}
			var flags []string
			if p.demo {
				flags = append(flags, "--demo")
			}
			_, err = fmt.Fprint(p.stdout, shell.Hook(path, flags...))
			return err
		}).runE,
	}
}
