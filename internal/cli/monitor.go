package cli

import (
	"cmp"
	"context"
	"os"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/devtop/devtop/internal/config"
	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/machine/cluster"
	"github.com/devtop/devtop/internal/machine/remote"
	"github.com/devtop/devtop/internal/recording"
	"github.com/devtop/devtop/internal/ui/terminal"
	"github.com/devtop/devtop/model"
	"github.com/devtop/devtop/themes"
)

type monitorOptions struct {
	where
	theme    string
	replay   textFlag
	interval intervalFlag
	ascii    switchFlag
	readOnly bool
}

func addMonitor(p *program, root *cobra.Command) {
	var o monitorOptions
	flags := root.Flags()
	o.interval.add(flags)
	o.addHostFlags(flags)
	o.addClusterFlags(flags)
	flags.StringVar(&o.theme, "theme", "", "use the colour theme of this `NAME`; the key c shows them all")
	flags.VarPF(&o.ascii, "ascii", "", "draw with ASCII characters only").NoOptDefVal = "true"
	flags.BoolVar(&o.readOnly, "readonly", false, "turn off the keys that change something")
	flags.Var(&o.replay, "replay", "play a `FILE` from devtop record, or - for standard input")
	root.RunE = handler(func(ctx context.Context, _ []string) error { return monitor(ctx, p, o) }).runE
}

func monitor(ctx context.Context, p *program, o monitorOptions) error {
	options, optionsErr := o.forModel(p)
	hosts, hostsErr := o.remoteHosts(p)
	if err := cmp.Or(optionsErr, hostsErr, checkReplay(o.replay, p.demo || hosts != nil || o.cluster() != nil)); err != nil {
		return err
	}
	screen, hasScreen := terminal.Open()
	switch {
	case o.replay.given:
		recorded, err := recording.Open(o.replay.text)
		if err != nil {
			return err
		}
		defer recorded.Close()
		if options.Recording = recorded; !hasScreen {
			return usagef("--replay needs a terminal; a recording is JSON lines, which jq can read")
		}
	case !hasScreen:
		return o.on(p, func(ctx context.Context, service machine.Service, _ []string) error {
			return list(ctx, p, service, o.cluster(), listOptions{})
		})(ctx, nil)
	case o.cluster() != nil && hosts != nil:
		return usagef("--slurm cannot go with --host here: try ssh -t %s devtop --slurm", hosts[0].Name)
	case o.cluster() != nil:
		site, err := p.here.Site(*o.cluster(), options.Interval)
		if err != nil {
			return err
		}
		feed := cluster.Follow(site)
		defer feed.Close()
		options.Hosts, options.Cluster = []model.Host{{Service: p.here}}, feed.Updates()
	default:
		options.Hosts = watch(p, hosts, options.Interval)
		defer closeSources(options.Hosts)
	}
	p.here.Warn = func(string) {} // the screen has no room for them
	return show(ctx, screen, options)
}

// watch returns the hosts with their snapshots, or with none this machine.
func watch(p *program, hosts []remote.Host, interval time.Duration) (watched []model.Host) {
	if hosts == nil {
		return []model.Host{{Service: p.here, Source: p.here.Watch(machine.WatchRequest{Interval: interval, Live: true})}}
	}
	for _, host := range hosts {
		client := remote.New(host, func(string) {})
		watched = append(watched, model.Host{Name: host.Name, Service: client, Source: client.Watch(machine.WatchRequest{Interval: interval})})
	}
	return watched
}

func show(ctx context.Context, screen *terminal.Terminal, options model.Options) error {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50) // a monitor stays for weeks
	}
	ctx, stop := interruptible(ctx)
	defer stop()
	monitor := model.New(ctx, options)
	if err := screen.Run(ctx, monitor); err != nil {
		return err
	}
	return monitor.Err()
}

func closeSources(hosts []model.Host) {
	var closing sync.WaitGroup
	for _, host := range hosts {
		closing.Go(func() { host.Source.Close() })
	}
	closing.Wait()
}

// forModel lets flags win over the settings, and those over what the terminal seems to be.
func (o monitorOptions) forModel(p *program) (options model.Options, err error) {
	settings := p.here.Settings
	options = model.Options{
		Interval: o.interval.or(settings), Lease: settings.Lease, Columns: settings.Columns, Keys: settings.Keys,
		Simulated: p.demo, ReadOnly: o.readOnly, ParseChanges: parseChanges,
		ThemeDir: config.Dir(), Colours: terminal.Colours(), ASCII: o.ascii.Or(settings.ASCII || terminal.LacksUnicode()),
	}
	theme := cmp.Or(strings.TrimSpace(o.theme), themeName(settings, options.Colours))
	if options.Theme, err = themes.Load(theme, config.Dir()); err != nil && o.theme != "" {
		return options, usagef("--theme: %v", err)
	}
	return options, err
}
