// Package remote is the [machine.Service] of another host, through ssh or Slurm, and the server
// that answers it there. docs/dev/ssh-protocol.md describes what they send.
package remote

import (
	"encoding/json"
	"errors"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/machine"
)

const (
	// version rises when an older side would get a call wrong, as when it would ignore a new field.
	// Version 1 was snapshots alone, in the format of recordings.
	version = 2
	// maxMessageBytes leaves room for the largest submission, and for the listing of its jobs.
	maxMessageBytes = 512 * units.MiB
)

// The calls that are not a method of the service.
const (
	callWatch = "watch"
	callFocus = "focus"
)

// message is one line, in either direction.
type message struct {
	Version int `json:"version"`
	// Devtop is the server's own version. Its first line has only this.
	Devtop string `json:"devtop,omitempty"`
	// ID joins a call to its events, its cancellation and its reply.
	ID      uint64          `json:"id,omitempty"`
	Call    string          `json:"call,omitempty"`
	Request json.RawMessage `json:"request,omitempty"`
	Cancel  bool            `json:"cancel,omitempty"`
	Event   json.RawMessage `json:"event,omitempty"`
	// A reply has Result, and may have Errors too.
	Result  json.RawMessage  `json:"result,omitempty"`
	Errors  []*machine.Error `json:"errors,omitempty"`
	Warning string           `json:"warning,omitempty"`
}

// otherVersion says which side to upgrade.
func otherVersion(theirs int) error {
	if theirs > version {
		return errors.New("its devtop is newer than this one: upgrade devtop here")
	}
	return errors.New("its devtop is too old: upgrade devtop there")
}

func encodeError(err error) (encoded []*machine.Error) {
	failures, several := errors.AsType[machine.Failures](err)
	if !several && err != nil {
		failures = machine.Failures{err}
	}
	for _, failure := range failures {
		encoded = append(encoded, &machine.Error{Code: machine.ExitCode(failure), Message: failure.Error()})
	}
	return encoded
}

func decodeError(encoded []*machine.Error) error {
	const maxBytes = 64 * units.KiB
	var failures machine.Failures
	for _, e := range encoded {
		if e != nil {
			failures = append(failures, &machine.Error{Code: max(e.Code, machine.ExitFailed), Message: text.Clip(e.Message, maxBytes)})
		}
	}
	return failures.Err()
}
