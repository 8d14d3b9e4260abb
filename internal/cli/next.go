package cli

import (
	"errors"
	"strings"

	"github.com/spf13/pflag"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/machine"
)

// nextStep returns what to type after a refusal, or "" if its own words say that.
func nextStep(command string, flags *pflag.FlagSet, err error) string {
	words := err.Error()
	if last := words[strings.LastIndexByte(words, '\n')+1:]; strings.Contains(last, "devtop ") || strings.Contains(last, "try ") {
		return ""
	}
	busy, isBusy := errors.AsType[*devices.BusyError](err)
	switch code := machine.ExitCode(err); {
	case errors.Is(err, devices.ErrNotFound), isBusy && busy.Impossible:
		return "see devtop list"
	case code == machine.ExitBusy && flags.Lookup("wait") != nil && !flags.Changed("wait") && !flags.Changed("timeout") && !flags.Changed("from"):
		return "add --wait to take the next turn, or see devtop queue"
	case code == machine.ExitBusy:
		return "see devtop queue"
	case code == machine.ExitUsage:
		return "see " + command + " --help"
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

func withNextStep(command string, flags *pflag.FlagSet, err error) error {
	if _, several := err.(machine.Failures); err == nil || several { //nolint:errorlint // as in printError
		return err
	}
	if next := nextStep(command, flags, err); next != "" {
		return advised{err, next}
	}
	return err
}
