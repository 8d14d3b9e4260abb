package cli

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/devtop/devtop/internal/config"
	"github.com/devtop/devtop/internal/host/account"
	"github.com/devtop/devtop/internal/machine/local"
	"github.com/devtop/devtop/internal/ui/pages"
)

// startKey is the annotation of a command that must run although the settings are broken.
const startKey = "start"

// startsQuietly marks such a command. If it cares, it calls [program.checkStart] itself.
var startsQuietly = map[string]string{startKey: "quietly"}

func loadSettings() (config.Settings, []string, error) { return config.Load(pages.Keys()) }

func (p *program) options(debug slog.Handler) local.Options {
	var log slog.Handler = warningPrinter{p}
	if debug != nil {
		log = slog.NewMultiHandler(log, debug)
	}
	return local.Options{Demo: p.demo, Version: p.version, Reload: loadSettings, Warn: func(line string) { p.warn(line) }, Logger: slog.New(log)}
}

// start reads the settings, and sets up this machine.
func (p *program) start(command string, debugFile textFlag, how string) error {
	debug, debugErr := openDebugLog(debugFile, p.stderr)
	if debug != nil {
		slog.New(debug).Debug("started", "command", command, "version", p.version)
	}
	options := p.options(debug)
	settings, warnings, err := loadSettings()
	options.Settings, p.startWarnings = settings, warnings
	p.here, p.startErr = local.New(options), err
	if debugErr != nil || how != "" || strings.HasSuffix(command, cobra.ShellCompRequestCmd) {
		return debugErr
	}
	return p.checkStart()
}

// checkStart tells of what is wrong with the user's settings.
func (p *program) checkStart() error {
	warn := p.here.Warn
	for _, warning := range p.startWarnings {
		warn(warning)
	}
	_, configErr := account.ConfigDir()
	_, stateErr := account.StateDir()
	switch {
	case configErr != nil && stateErr != nil:
		warn(configErr.Error() + ", so your settings, default and exclusions are not used")
	case configErr != nil:
		warn(configErr.Error() + ", so your settings are not used")
	case stateErr != nil:
		warn(stateErr.Error() + ", so your default and exclusions are not used")
	}
	p.here.StartHelpers()
	return p.startErr
}

// openDebugLog returns nil without --debug. The file stays open until devtop ends.
func openDebugLog(file textFlag, stderr io.Writer) (slog.Handler, error) {
	out := stderr
	switch path := file.text; {
	case !file.given:
		return nil, nil
	case path == "-":
	case path == "" || path[0] == '-':
		return nil, usagef("--debug needs the name of a file, or - for standard error")
	default:
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
		if err != nil {
			return nil, fmt.Errorf("--debug: %w", err)
		}
		out = file
	}
	// The jobs of a sweep may share one file.
	return slog.NewTextHandler(out, &slog.HandlerOptions{Level: slog.LevelDebug}).WithAttrs([]slog.Attr{slog.Int("pid", os.Getpid())}), nil
}

// warningPrinter shows the library's warnings as this machine's own.
type warningPrinter struct{ *program }

func (warningPrinter) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn
}

func (p warningPrinter) Handle(_ context.Context, record slog.Record) error {
	if p.here != nil {
		p.here.Warn(record.Message)
	}
	return nil
}

func (p warningPrinter) WithAttrs([]slog.Attr) slog.Handler { return p }
func (p warningPrinter) WithGroup(string) slog.Handler      { return p }
