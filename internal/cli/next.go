package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/machine"
)

// nextStep returns what to type after a refusal, or "" if its own words say that.
func nextStep(cmd *cobra.Command, err error) string {
	words := err.Error()
	if last := words[strings.LastIndexByte(words, '\n')+1:]; strings.Contains(last, "devtop ") || strings.Contains(last, "try ") {
		return ""
	}
	busy, isBusy := errors.AsType[*devices.BusyError](err)
	switch code, flags := machine.ExitCode(err), cmd.Flags(); {
	case errors.Is(err, devices.ErrNotFound), isBusy && busy.Impossible:
		return "see devtop list"
	case code == machine.ExitBusy && hasFlag(cmd, "wait") && !flags.Changed("wait") && !flags.Changed("timeout") && !flags.Changed("from"):
		return "add --wait to take the next turn, or see devtop queue"
	case code == machine.ExitBusy:
		return "see devtop queue"
	case code == machine.ExitUsage:
		return "see " + cmd.CommandPath() + " --help"
	}
	return ""
}

// advised is a refusal with the next step.
type advised struct {
	error
	next string
}

func (a advised) Unwrap() error { return a.error }

func (a advised) Error() string {
	if strings.Contains(a.error.Error(), "\n") {
		return a.error.Error() + "\n" + a.next
	}
	return a.error.Error() + "; " + a.next
}

func withNextStep(cmd *cobra.Command, err error) error {
	if _, several := err.(machine.Failures); err == nil || several { //nolint:errorlint // as in printError
		return err
	}
	if next := nextStep(cmd, err); next != "" {
		return advised{err, next}
	}
	return err
}
