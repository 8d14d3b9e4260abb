package cli

import (
	"context"
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/cobra"
)

const debugFlag = "debug"

func addDebugFlag(root *cobra.Command) {
	root.PersistentFlags().String(debugFlag, "", "add to `FILE` why devices were chosen or passed over, and which driver calls were slow")
}

// openDebugLog sets a.debug if the command asks for it. The file stays open until devtop ends.
func (a *app) openDebugLog(cmd *cobra.Command) error {
	flag := cmd.Flags().Lookup(debugFlag)
	if flag == nil || !flag.Changed {
		return nil
	}
	out := a.stderr
	switch path := flag.Value.String(); {
	case path == "-":
	case path == "" || path[0] == '-':
		return usagef("--debug needs the name of a file, or - for standard error")
	default:
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
		if err != nil {
			return fmt.Errorf("--debug: %w", err)
		}
		out = file
	}
	// The jobs of a sweep may share one file.
	a.debug = slog.NewTextHandler(out, &slog.HandlerOptions{Level: slog.LevelDebug}).WithAttrs([]slog.Attr{slog.Int("pid", os.Getpid())})
	slog.New(a.debug).Debug("started", "command", cmd.CommandPath(), "version", a.version)
	return nil
}

// logger shows the library's warnings to the user, and writes everything to the debug log if there is one.
func (a *app) logger() *slog.Logger {
	if a.debug == nil {
		return slog.New(warningPrinter{a})
	}
	return slog.New(slog.NewMultiHandler(warningPrinter{a}, a.debug))
}

type warningPrinter struct{ *app }

func (warningPrinter) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn
}

func (p warningPrinter) Handle(_ context.Context, record slog.Record) error {
	p.warn(record.Message)
	return nil
}

func (p warningPrinter) WithAttrs([]slog.Attr) slog.Handler { return p }
func (p warningPrinter) WithGroup(string) slog.Handler      { return p }
