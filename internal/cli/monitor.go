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

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/action"
	"github.com/devtop/devtop/internal/config"
	"github.com/devtop/devtop/internal/demo"
	"github.com/devtop/devtop/internal/host/self"
	"github.com/devtop/devtop/internal/stream/cluster"
	"github.com/devtop/devtop/internal/stream/recording"
	"github.com/devtop/devtop/internal/stream/remote"
	"github.com/devtop/devtop/internal/ui/terminal"
	"github.com/devtop/devtop/model"
	"github.com/devtop/devtop/sampler"
	"github.com/devtop/devtop/themes"
)

type monitorFlags struct {
	theme, replay   string
	ascii, readOnly bool
}

func (a *app) addMonitor(root *cobra.Command) {
	var flags monitorFlags
	addIntervalFlag(root)
	addHostFlags(root)
	addSlurmFlags(root)
	root.Flags().StringVar(&flags.theme, "theme", "", "use the colour theme of this `NAME`; the key c shows them all")
	root.Flags().BoolVar(&flags.ascii, "ascii", false, "draw with ASCII characters only")
	root.Flags().BoolVar(&flags.readOnly, "readonly", false, "turn off the keys that change something")
	root.Flags().StringVar(&flags.replay, "replay", "", "play a `FILE` from devtop record, or - for standard input")
	root.RunE = func(cmd *cobra.Command, _ []string) error { return a.monitor(cmd, flags) }
}

func (a *app) monitor(cmd *cobra.Command, flags monitorFlags) error {
	options, err := a.monitorOptions(cmd, flags)
	if err != nil {
		return err
	}
	if wantsSlurm(cmd) {
		return a.monitorSlurm(cmd, options, flags.readOnly)
	}
	hosts, err := a.hosts(cmd)
	if err != nil {
		return err
	}
	replaying := cmd.Flags().Changed("replay")
	screen, hasScreen := terminal.Open()
	switch {
	case replaying && (hosts != nil || a.demo):
		return usagef("--replay shows what was recorded, so it cannot go with --host or --demo")
	case replaying && flags.replay == "":
		return usagef("--replay needs a file, or - for standard input")
	case replaying:
		recorded, err := recording.Open(flags.replay)
		if err != nil {
			return err
		}
		defer recorded.Close()
		if options.Recording = recorded; !hasScreen {
			return usagef("--replay needs a terminal; a recording is JSON lines, which jq can read")
		}
	case !hasScreen:
		return a.list(cmd, listFlags{})
	case hosts == nil:
		system := a.open()
		defer system.Close()
		poller := sampler.Local(system, options.Interval, devices.View{Live: true, Jobs: true, HostLoad: true})
		if options.Hosts = []model.Host{{Source: a.watched(poller), Performer: a.performer(system), Jobs: a.jobService(nil), Usage: a.usageService(nil)}}; a.demo {
			options.Hosts[0].Source = demo.Source{Poller: poller}
		}
	}
	for _, host := range hosts {
		link := remote.Dial(host, options.Interval)
		options.Hosts = append(options.Hosts, model.Host{Name: host.Name, Source: link, Performer: link, Jobs: a.jobService(&host), Usage: a.usageService(&host)})
	}
	defer closeSources(options.Hosts)
	if flags.readOnly {
		for i := range options.Hosts {
			options.Hosts[i].Performer = nil
		}
	}
	return show(cmd.Context(), screen, options)
}

func (a *app) monitorSlurm(cmd *cobra.Command, options model.Options, readOnly bool) error {
	screen, hasScreen := terminal.Open()
	if !hasScreen {
		return a.listSlurm(cmd, listFlags{})
	}
	site, closeSite, err := a.site(cmd, options.Interval)
	if err != nil {
		return err
	}
	defer closeSite()
	feed := cluster.Follow(site)
	defer feed.Close()
	login := model.Host{Jobs: a.slurmJobs()}
	defer login.Jobs.Close()
	if !readOnly {
		system := a.open()
		defer system.Close()
		login.Performer = action.Local(system)
	}
	options.Hosts, options.Cluster = []model.Host{login}, feed.Updates()
	return show(cmd.Context(), screen, options)
}

func show(ctx context.Context, screen *terminal.Terminal, options model.Options) error {
	stayLight()
	ctx, stop := interruptible(ctx)
	defer stop()
	monitor := model.New(ctx, options)
	if err := screen.Run(ctx, monitor); err != nil {
		return err
	}
	return monitor.Err()
}

// stayLight keeps Go from sizing its heap and its collector for all the cores of a large server.
// The rest waits until the first frames are drawn, which a collection would delay.
func stayLight() {
	if os.Getenv("GOMAXPROCS") == "" {
		self.LimitThreads()
	}
	time.AfterFunc(500*time.Millisecond, func() {
		self.EndIdleThreads() // each GPU's first sample had its own
		if os.Getenv("GOGC") == "" {
			debug.SetGCPercent(50)
		}
	})
}

func closeSources(hosts []model.Host) {
	var closing sync.WaitGroup
	for _, host := range hosts {
		closing.Go(func() { host.Source.Close() })
		if host.Jobs != nil {
			closing.Go(func() { _ = host.Jobs.Close() })
		}
	}
	closing.Wait()
}

// monitorOptions lets flags win over the settings, and those over what the terminal seems to be.
func (a *app) monitorOptions(cmd *cobra.Command, flags monitorFlags) (model.Options, error) {
	options := model.Options{
		Lease: a.settings.Lease, Columns: a.settings.Columns, Keys: a.settings.Keys, Simulated: a.demo,
		ThemeDir: config.Dir(), Colours: terminal.Colours(), ASCII: a.settings.ASCII || terminal.LacksUnicode(),
	}
	if cmd.Flags().Changed("ascii") {
		options.ASCII = flags.ascii
	}
	var err error
	if options.Interval, err = a.interval(cmd); err != nil {
		return options, err
	}
	theme := a.themeName(options.Colours)
	if options.Theme, err = themes.Load(cmp.Or(strings.TrimSpace(flags.theme), theme), config.Dir()); err != nil && flags.theme != "" {
		return options, usagef("--theme: %w", err)
	}
	return options, err
}
