package metrics

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/exporter-toolkit/web"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/usage/ledger"
)

const maxScrapes = 16

// Exporter answers scrapes.
type Exporter struct {
	// Look takes the snapshot for one scrape.
	Look func(context.Context) (devices.Snapshot, error)
	// Usage, if set, gives the counters of the ledger.
	Usage   *ledger.Counter
	Version string
	// WebConfig is the path of an exporter-toolkit file for TLS and authentication, or "".
	WebConfig string
	Log       *slog.Logger
}

// CheckWebConfig reports what is wrong with a file for [Exporter.WebConfig].
func CheckWebConfig(path string) error { return web.Validate(path) }

// Serve answers on listener until ctx ends.
func (e Exporter) Serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{
		Handler:           e.handler(),
		ReadHeaderTimeout: 10 * time.Second,
		WriteTimeout:      30 * time.Second,
		IdleTimeout:       5 * time.Minute,
	}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	err := web.Serve(listener, server, &web.FlagConfig{WebConfigFile: &e.WebConfig}, e.Log)
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

func (e Exporter) handler() http.Handler {
	inFlight := make(chan struct{}, maxScrapes)
	verdicts := new(judge)
	mux := http.NewServeMux()
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, r *http.Request) {
		select {
		case inFlight <- struct{}{}:
			defer func() { <-inFlight }()
			e.scrape(w, r, verdicts)
		default:
			http.Error(w, fmt.Sprintf("the limit is %d scrapes at once", maxScrapes), http.StatusServiceUnavailable)
		}
	})
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "This is devtop. Its metrics are at /metrics.\n")
	})
	return mux
}

func (e Exporter) scrape(w http.ResponseWriter, r *http.Request, verdicts *judge) {
	snapshot, err := e.Look(r.Context())
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	host := scope{page: page{}}
	collect(host, snapshot, verdicts.add(&snapshot), e.Version)
	if e.Usage != nil {
		collectUsage(host, e.Usage.ByUser())
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	_, _ = io.WriteString(w, host.page.String())
}
