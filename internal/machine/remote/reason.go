package remote

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/devtop/devtop/internal/recording"
)

// Exit codes of ssh and of the remote shell.
const (
	cannotExecute = 126
	notFound      = 127
	sshFailed     = 255
)

// errDropped is what a busy sshd does to some of the logins beyond its MaxStartups, 10 by default.
var errDropped = errors.New("its sshd closed the connection before the login, as it does when too many come at once")

// loginError is a refusal that only the user can mend. Retrying it quickly gets an address banned.
type loginError string

func (e loginError) Error() string { return string(e) }

// explainExit turns the way ssh ended into one line that says what to do.
func explainExit(host Host, status int, stderr string, started bool) error {
	lines := strings.FieldsFunc(stderr, func(r rune) bool { return r == '\n' || r == '\r' })
	// Banners come first, so the cause is the last line with a telling phrase.
	said := func(phrases ...string) string {
		for _, line := range slices.Backward(lines) {
			if slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(line, phrase) }) {
				return recording.InertLine(line)
			}
		}
		return ""
	}
	program, last := recording.InertLine(host.program()), said("")
	switch {
	case started && (status == sshFailed || status <= 0):
		return errors.New("connection lost")
	case status == notFound:
		return fmt.Errorf("%s not found there: install it, or use --remote-path", program)
	case status == cannotExecute:
		return fmt.Errorf("%s cannot be run there: %s", program, last)
	case status == sshFailed && said("IDENTIFICATION HAS CHANGED") != "":
		return loginError("its host key has changed: run `ssh " + host.Name + "` to see more")
	case status == sshFailed && said("Host key verification failed") != "":
		return loginError("unknown host key: run `ssh " + host.Name + "` once to check it")
	case status == sshFailed && said("Permission denied (", "Too many authentication failures") != "":
		return loginError("no key was accepted: try ssh-add or ssh-copy-id (devtop asks for no password)")
	case status == sshFailed && said("ssh: ") != "":
		return errors.New(said("ssh: "))
	case status == sshFailed && said("open failed") != "": // a jump host cannot reach it
		return errors.New(said("open failed"))
	case status == sshFailed && (said("_exchange_identification: ") != "" || hungUp(last)):
		return errDropped
	case status != 0 && last != "":
		return errors.New(last)
	case started:
		return fmt.Errorf("its devtop ended with status %d", status)
	}
	return fmt.Errorf("%s ended with status %d and did not answer", program, status)
}

// hungUp knows the line "Connection closed by 10.0.0.1 port 22".
func hungUp(line string) bool {
	return (strings.HasPrefix(line, "Connection closed by ") || strings.HasPrefix(line, "Connection reset by ")) && strings.Contains(line, " port ")
}
