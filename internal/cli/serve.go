package cli

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/host/clock"
	"github.com/devtop/devtop/internal/machine/local"
	"github.com/devtop/devtop/internal/metrics"
	"github.com/devtop/devtop/internal/usage/ledger"
	"github.com/devtop/devtop/internal/usage/meter"
)

func serveCommand(p *program) *cobra.Command {
	var listen, webConfig string
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve Prometheus metrics",
		Example: "  devtop serve\n" +
			"  devtop serve --listen :9835 --web-config web.yml",
		Args: arguments(0, 0),
		RunE: handler(func(ctx context.Context, _ []string) error { return serve(ctx, p, listen, webConfig) }).runE,
	}
	cmd.Flags().StringVar(&listen, "listen", "127.0.0.1:9835", "the `ADDRESS` to listen on; a bare port means loopback")
	cmd.Flags().StringVar(&webConfig, "web-config", "", "a Prometheus web configuration `FILE`, for TLS and authentication")
	return cmd
}

func serve(ctx context.Context, p *program, listen, webConfig string) error {
	address, err := listenAddress(listen)
	if err != nil {
		return err
	}
	if err := metrics.CheckWebConfig(webConfig); err != nil {
		return fmt.Errorf("--web-config %s: %w", webConfig, err)
	}
	ctx, stop := interruptible(ctx)
	defer stop()
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	defer listener.Close()
	system := p.here.System()
	// This look loads the drivers and finds any hung device, so that no scrape has to.
	first, err := system.Snapshot(ctx)
	if ctx.Err() != nil {
		return nil
	} else if err != nil {
		return err
	}

	log := slog.New(slog.NewTextHandler(p.stderr, nil))
	if p.demo {
		log = log.With("devices", local.Simulated)
	}
	if webConfig == "" && !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		log.Warn("Anyone who can reach this port can read user names and lock notes. See --web-config.")
	}
	watcher := meter.Watch(p.here.Locks())
	defer watcher.Close()
	watcher.Observe(&first)
	go watchBetweenScrapes(ctx, watcher, system)
	look := func(ctx context.Context) (devices.Snapshot, error) {
		snapshot, err := system.Look(ctx, devices.View{Detail: devices.Full, Live: true, Fresh: true, Jobs: true})
		if err == nil {
			watcher.Observe(&snapshot)
		}
		return snapshot, err
	}
	return metrics.Exporter{Look: look, Usage: ledger.At(p.here.Locks()).Counter(), Version: p.version, WebConfig: webConfig, Log: log}.Serve(ctx, listener)
}

func listenAddress(typed string) (string, error) {
	address := strings.TrimSpace(typed)
	if !strings.Contains(address, ":") {
		address = "127.0.0.1:" + address
	}
	_, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return "", usagef("--listen %q is not an address with a port: try 9835, 127.0.0.1:9835 or :9835", typed)
	}
	return address, nil
}

// unscrapedInterval is how long serve goes without a look if nobody scrapes it.
const unscrapedInterval = 30 * time.Second

// watchBetweenScrapes keeps the ledger going until ctx ends.
func watchBetweenScrapes(ctx context.Context, watcher *meter.Watcher, system *devices.System) {
	for clock.Sleep(ctx, max(time.Until(watcher.Last().Add(unscrapedInterval)), time.Second)) == nil {
		if time.Since(watcher.Last()).Abs() < unscrapedInterval {
			continue
		}
		if snapshot, err := system.Look(ctx, devices.View{Live: true, Fresh: true}); err == nil {
			watcher.Observe(&snapshot)
		}
	}
}
