package cli

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/machine/remote"
)

// where holds the flags that say which machines a command is for.
type where struct {
	hosts        []string
	program, cwd textFlag
	slurm        bool
	slurmJob     textFlag
}

func (w *where) addHostFlags(flags *pflag.FlagSet) {
	flags.StringArrayVar(&w.hosts, "host", nil, "use these `HOSTS` over ssh: a,b,c, or all for those in the settings")
	flags.Var(&w.program, "remote-path", "devtop's `PATH` on those hosts")
}

func (w *where) addCwdFlag(flags *pflag.FlagSet) {
	flags.Var(&w.cwd, "cwd", "with --host, start in this `DIR` there and not in the home; . means this same path")
}

func (w *where) addClusterFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&w.slurm, "slurm", false, "the GPUs of your Slurm jobs, from a login node")
	flags.Var(&w.slurmJob, "slurm-job", "like --slurm, for only the job with this `ID`")
}

// cluster returns nil unless the command is about the nodes of Slurm jobs.
func (w *where) cluster() *machine.ClusterRequest {
	if !w.slurm && !w.slurmJob.given {
		return nil
	}
	r := &machine.ClusterRequest{Job: w.slurmJob.trimmed()}
	if w.slurmJob.given {
		r.Job = cmp.Or(r.Job, " ") // as from an unset shell variable, which must not mean every job
	}
	if w.hosts == nil {
		r.Program = w.program.trimmed()
	}
	return r
}

// remoteHosts returns the hosts that --host names, or nil without that flag.
func (w *where) remoteHosts(p *program) ([]remote.Host, error) {
	switch {
	case w.hosts != nil:
	case w.program.given && w.cluster() == nil:
		return nil, usagef("--remote-path needs --host")
	case w.cwd.given:
		return nil, usagef("--cwd needs --host; here, use cd")
	default:
		return nil, nil
	}
	names, err := remote.HostNames(w.hosts, p.here.Settings.Hosts)
	if err != nil {
		return nil, usagef("--host: %v", err)
	}
	dir, err := remoteDir(w.cwd)
	hosts := make([]remote.Host, len(names))
	for i, name := range names {
		hosts[i] = remote.Host{Name: name, Program: cmp.Or(w.program.trimmed(), p.here.Settings.RemotePath), Demo: p.demo, Dir: dir}
	}
	return hosts, err
}

// remoteDir returns --cwd as [remote.Host.Dir] takes it.
func remoteDir(cwd textFlag) (string, error) {
	switch first, rest, _ := strings.Cut(cwd.text, "/"); {
	case cwd.text == "" && cwd.given:
		return "", usagef("--cwd needs a directory: try --cwd . for this same path")
	case first == "." || first == "..":
		return filepath.Abs(cwd.text)
	case first == "~":
		return cmp.Or(rest, "."), nil
	}
	return cwd.text, nil
}

func fleetOf(p *program, hosts []remote.Host) *machine.Fleet {
	fleet := &machine.Fleet{Warn: p.here.Warn}
	for _, host := range hosts {
		client := remote.New(host, func(line string) { p.warn(host.Name + ": " + line) })
		fleet.Members = append(fleet.Members, machine.Member{Name: host.Name, Service: client})
	}
	return fleet
}

// serviceHandler is a command's work on the machines that it is for.
type serviceHandler func(ctx context.Context, service machine.Service, args []string) error

// on returns a handler that does the work on this machine, or on the hosts that the flags name.
func (w *where) on(p *program, work serviceHandler) handler {
	return func(ctx context.Context, args []string) error {
		hosts, err := w.remoteHosts(p)
		if err != nil {
			return err
		} else if hosts == nil {
			return work(ctx, p.here, args)
		}
		return untilSignal(ctx, func(ctx context.Context) error { // each ssh has a session of its own, out of Ctrl-C's reach
			fleet := fleetOf(p, hosts)
			defer fleet.Close()
			return work(ctx, fleet, args)
		})
	}
}

// serve gives a command --host, and work as all that it does.
func (w *where) serve(p *program, cmd *cobra.Command, work serviceHandler) *cobra.Command {
	w.addHostFlags(cmd.Flags())
	cmd.RunE = w.on(p, work).runE
	return cmd
}
