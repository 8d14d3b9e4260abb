package cli

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/config"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/host/shellenv"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/machine/local"
	"github.com/devtop/devtop/themes"
)

// completionTimeout keeps a hung driver from holding the prompt.
const completionTimeout = 5 * time.Second

func completionCommand(p *program) *cobra.Command {
	return &cobra.Command{
		Use:   "completion SHELL",
		Short: "Print tab completion for bash, zsh or fish",
		Long: "Print tab completion for bash, zsh or fish. The deb and rpm packages install it for you.\n" +
			"bash needs its bash-completion package, and zsh needs compinit.",
		Example: `  echo 'source <(devtop completion bash)' >> ~/.bashrc
  echo 'source <(devtop completion zsh)' >> ~/.zshrc
  devtop completion fish > ~/.config/fish/completions/devtop.fish`,
		Args:        arguments(1, 1),
		ValidArgs:   shellenv.Names(),
		Annotations: startsQuietly,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch strings.ToLower(strings.TrimSpace(args[0])) {
			case "bash":
				return cmd.Root().GenBashCompletionV2(p.stdout, true)
			case "zsh":
				return cmd.Root().GenZshCompletion(p.stdout)
			case "fish":
				return cmd.Root().GenFishCompletion(p.stdout, true)
			}
			return usagef("unknown shell %q: choose from %s", args[0], strings.Join(cmd.ValidArgs, ", "))
		},
	}
}

func addCompletions(p *program, root *cobra.Command) {
	all := completeDevices(p, func(devices.Snapshot, devices.Status) bool { return true })
	lockable := completeDevices(p, func(_ devices.Snapshot, d devices.Status) bool { return !d.Device().IsCPU() })
	byCommand := map[string]cobra.CompletionFunc{
		"query": onlyFirst(all), "default": onlyFirst(all), "stats": all, "nudge": onlyFirst(lockable), "lock": lockable, "why": lockable, "run": completeFiles,
		"exclude": completeDevices(p, func(_ devices.Snapshot, d devices.Status) bool { return !d.Excluded }),
		"include": completeDevices(p, func(_ devices.Snapshot, d devices.Status) bool { return d.Excluded }),
		"unlock":  completeDevices(p, canUnlock),
	}
	byFlag := map[string]cobra.CompletionFunc{
		"devices": all, "theme": completeThemes, "host": completeHosts, "replay": completeFiles, "web-config": completeFiles,
		"debug": completeFiles, "file": completeFiles,
		"after": completeJobs(p, anyState), "job": completeJobs(p, func(s job.State) bool { return !s.Waits() }),
		"model": completeModels(p), "share": cobra.FixedCompletions([]string{"all"}, cobra.ShellCompDirectiveNoFileComp),
		"python": completeFiles, "prefix": completeFiles,
		"shell": cobra.FixedCompletions(shellenv.Names(), cobra.ShellCompDirectiveNoFileComp),
	}
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	for _, cmd := range withDescendants(root) {
		if cmd.ValidArgsFunction == nil {
			cmd.ValidArgsFunction = byCommand[cmd.Name()]
		}
		for name, complete := range byFlag {
			if cmd.Flags().Lookup(name) != nil || cmd.PersistentFlags().Lookup(name) != nil {
				_ = cmd.RegisterFlagCompletionFunc(name, complete) // fails only for a flag that is absent or done
			}
		}
	}
}

func withDescendants(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, child := range cmd.Commands() {
		all = append(all, withDescendants(child)...)
	}
	return all
}

func canUnlock(s devices.Snapshot, d devices.Status) bool {
	return slices.ContainsFunc(d.Locks, func(c devices.Claim) bool {
		return c.Kind == devices.ClaimLease && (c.User == s.User || s.User == "root")
	})
}

// completeDevices offers the machine's suitable devices, each with its state.
func completeDevices(p *program, suitable func(devices.Snapshot, devices.Status) bool) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		system := forCompletion(p).System()
		snapshot, _ := system.Look(ctx, devices.View{}) // a prompt is no place for an error
		var choices []cobra.Completion
		for _, d := range snapshot.Devices {
			if suitable(snapshot, d) && !slices.Contains(args, d.ID) {
				about := strings.TrimSpace(cmp.Or(d.Reason, string(d.State)) + " " + p.here.Mark())
				choices = append(choices, cobra.CompletionWithDesc(d.ID, text.Clean(about)))
			}
		}
		return continueList(typed, choices)
	}
}

// completeModels offers the words with a digit in the names of the machine's devices.
func completeModels(p *program) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, _ string) (models []cobra.Completion, _ cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		snapshot, _ := forCompletion(p).System().Look(ctx, devices.View{}) // a prompt is no place for an error
		for _, d := range snapshot.Devices {
			for word := range strings.FieldsSeq(strings.ToLower(text.Clean(d.Name))) {
				if !d.Device().IsCPU() && strings.ContainsAny(word, "0123456789") && !slices.Contains(models, word) {
					models = append(models, word)
				}
			}
		}
		return models, cobra.ShellCompDirectiveNoFileComp
	}
}

func completeThemes(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	names := slices.DeleteFunc(themes.Names(config.Dir()), func(name string) bool {
		return !strings.HasPrefix(name, typed) || text.Clean(name) != name
	})
	return names, cobra.ShellCompDirectiveNoFileComp
}

func completeHosts(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	settings, _, _ := loadSettings()
	if len(settings.Hosts) > 0 && !strings.Contains(typed, ",") {
		settings.Hosts = append(settings.Hosts, "all")
	}
	return continueList(typed, settings.Hosts)
}

func completeFiles(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveDefault
}

// continueList completes the last entry of a list such as "cuda:0,cu".
func continueList(typed string, choices []cobra.Completion) ([]cobra.Completion, cobra.ShellCompDirective) {
	done := typed[:strings.LastIndex(typed, ",")+1]
	var offered []cobra.Completion
	for _, choice := range choices {
		name, _, _ := strings.Cut(choice, "\t")
		if done != "" {
			choice = name // cobra's script for bash drops a described word that has a comma
		}
		if strings.HasPrefix(done+name, typed) && !slices.Contains(strings.Split(done, ","), name) {
			offered = append(offered, done+choice)
		}
	}
	return offered, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

func onlyFirst(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, args, typed)
	}
}

// forCompletion returns this machine as the line that is being typed asks for it, with or without --demo.
func forCompletion(p *program) *local.Machine {
	options := p.here.Options
	options.Demo = p.demo
	p.here = local.New(options)
	return p.here
}

// completeJobs offers the ids and names of the jobs in a suitable state.
func completeJobs(p *program, suitable func(job.State) bool) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		var choices, names []cobra.Completion
		if !cmd.Flags().Changed("host") {
			listing, _ := machine.First(forCompletion(p).Jobs(cmd.Context(), job.Query{MaxQueued: job.RecentJobs})) // a prompt is no place for an error
			for _, j := range slices.Backward(listing.Jobs) {
				if id := strconv.Itoa(j.ID); suitable(j.State) && !slices.Contains(args, id) {
					choices = append(choices, cobra.CompletionWithDesc(id, text.Clean(j.State.Words()+" "+text.Clip(j.Command, 60))))
					if j.Name != "" && !slices.Contains(names, j.Name) {
						names = append(names, j.Name)
					}
				}
			}
		}
		return continueList(typed, append(names, choices...))
	}
}

func anyState(job.State) bool { return true }
