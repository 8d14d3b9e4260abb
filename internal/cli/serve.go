package cli

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/metrics"
)

func (a *app) serveCommand() *cobra.Command {
	var listen, webConfig string
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve Prometheus metrics",
		Example: "  devtop serve\n" +
			"  devtop serve --listen :9835 --web-config web.yml",
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return a.serve(cmd.Context(), listen, webConfig) },
	}
	cmd.Flags().StringVar(&listen, "listen", "127.0.0.1:9835", "the `ADDRESS` to listen on; a bare port means loopback")
	cmd.Flags().StringVar(&webConfig, "web-config", "", "a Prometheus web configuration `FILE`, for TLS and authentication")
	return cmd
}

func (a *app) serve(ctx context.Context, listen, webConfig string) error {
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
	system := a.open()
	defer system.Close()
	// This look loads the drivers and finds any hung device, so that no scrape has to.
	first, err := system.Snapshot(ctx)
	if ctx.Err() != nil {
		return nil
	} else if err != nil {
		return err
	}

	log := slog.New(slog.NewTextHandler(a.stderr, nil))
	if a.demo {
		log = log.With("devices", simulatedMark)
	}
	if webConfig == "" && !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		log.Warn("Anyone who can reach this port can read user names and lock notes. See --web-config.")
	}
	watcher := a.watcher()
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
	return metrics.Exporter{Look: look, Usage: a.ledger().Counter(), Version: a.version, WebConfig: webConfig, Log: log}.Serve(ctx, listener)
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
