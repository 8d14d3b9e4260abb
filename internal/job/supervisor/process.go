package supervisor

import (
	"encoding/json"
	"os"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/host/self"
	"github.com/devtop/devtop/internal/job/store"
)

// The files that a supervisor is given.
const (
	commandsFile = iota
	recordFile
	markersFile // which keep the hold's markers until the supervisor has set its own
)

// Setting is what a supervisor or a runner needs from the program round it.
type Setting struct {
	Channel store.Channel
	// Args are given to each supervisor and runner, so that it can make the same Setting.
	Args []string
	Open func(...devices.Option) *devices.System
	// Notify returns the user's command for events, as the settings are now.
	Notify func() string
	// WakeRunner starts the runner if there is none, and lets one go on that was suspended.
	WakeRunner func() error
}

// Order tells a new supervisor its job, on its standard input. It has one of the two.
type Order struct {
	Attempt *Attempt
	Beside  *Beside
}

// Main is a supervisor's whole life. Until it has read its order, it does nothing.
func Main(s Setting) error {
	commands := signalCommands()
	var order Order
	if err := json.NewDecoder(os.Stdin).Decode(&order); err != nil {
		return err
	}
	if order.Attempt != nil {
		return s.runAttempt(*order.Attempt, commands)
	}
	if order.Beside.Attempt != nil {
		return s.takeOver(*order.Beside, commands)
	}
	_, err := order.Beside.supervise(commands)
	return err
}

// inheritHold takes over the record that this process was given.
func inheritHold(locks string) (*lockfile.Handle, error) {
	return lockfile.At(locks).Inherit(self.File(recordFile))
}
