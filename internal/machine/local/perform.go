package local

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/wording"
	"github.com/devtop/devtop/internal/host/procinfo"
	"github.com/devtop/devtop/internal/job/supervisor"
	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/naming"
)

// Perform implements [machine.Service].
func (m *Machine) Perform(ctx context.Context, a machine.Action) (string, error) {
	defer m.StartHelpers()
	message, err := m.perform(ctx, a)
	if busy, ok := errors.AsType[*devices.BusyError](err); ok && len(busy.Obstacles) > 0 {
		err = fmt.Errorf("%s is %s", busy.Obstacles[0].ID, busy.Obstacles[0].Reason) // one line
	}
	if err != nil {
		return "", err
	}
	return message, nil
}

func (m *Machine) perform(ctx context.Context, a machine.Action) (string, error) {
	device := naming.Key(a.Device)
	if a.Device == "" {
		device = "" // refused as naming nothing
	}
	switch a.Kind {
	case machine.MakeDefault:
		d, err := m.System().SaveDefault(ctx, device)
		return strings.Join(append([]string{wording.Default(d)}, wording.DefaultWarnings(d)...), "; "), err
	case machine.ToggleExclude:
		return m.toggleExclude(ctx, device, undo(a))
	case machine.ToggleLease:
		if ended, err := m.System().Unlock(ctx, device); err != nil || len(ended) > 0 {
			return wording.Unlocked(ended), err
		}
		fallthrough
	case machine.Lease:
		if a.Duration <= 0 {
			return "", errors.New("a lease needs a duration")
		}
		lock, err := m.System().Acquire(ctx, devices.Request{Devices: []string{device}, Lease: a.Duration, Note: a.Note})
		return locked(lock, undo(a), err)
	case machine.Adopt:
		if a.Birth == 0 {
			return "", unidentified(a.PID)
		}
		lock, err := supervisor.Adopt(ctx, m.System(), devices.Request{PID: a.PID, Note: a.Note}, a.Birth)
		return locked(lock, "", err)
	case machine.Nudge:
		nudged, err := m.Nudge(ctx, machine.NudgeRequest{Device: device, Note: a.Note})
		return nudged.String(), err
	case machine.Signal:
		return signal(a)
	}
	return "", fmt.Errorf("this devtop does not know the action %q", a.Kind)
}

// undo ends the message of a toggle, whose key is easily pressed by mistake.
func undo(a machine.Action) string {
	if a.Key == "" {
		return ""
	}
	return "; press " + a.Key + " again to undo it"
}

func locked(lock *devices.Lock, undo string, err error) (string, error) {
	if err != nil {
		return "", err
	}
	return strings.Join(append([]string{wording.Locked(lock.Claim) + undo}, lock.Warnings...), "; "), nil
}

func (m *Machine) toggleExclude(ctx context.Context, device, undo string) (string, error) {
	found, err := m.System().Find(ctx, device)
	if err != nil {
		return "", err
	}
	d, exclusion := found[0], devices.Exclusion{Devices: []string{device}}
	switch {
	case d.ExcludedForAll:
		return "", fmt.Errorf("%s is excluded for everyone, which only root can undo", d.ID)
	case d.Excluded:
		_, err = m.System().Include(ctx, exclusion)
		return wording.Included(d, false), err
	}
	_, err = m.System().Exclude(ctx, exclusion)
	return wording.Excluded(d, false) + undo, err
}

func unidentified(pid int) error {
	return fmt.Errorf("cannot tell which process %d is on this host", pid)
}

func signal(a machine.Action) (string, error) {
	sig, known := map[string]syscall.Signal{
		"TERM": syscall.SIGTERM, "KILL": syscall.SIGKILL, "INT": syscall.SIGINT, "STOP": syscall.SIGSTOP, "CONT": syscall.SIGCONT,
	}[a.Signal]
	switch {
	case !known:
		return "", fmt.Errorf("%q is not TERM, KILL, INT, STOP or CONT", a.Signal)
	case a.Birth == 0:
		return "", unidentified(a.PID)
	}
	return fmt.Sprintf("sent SIG%s to %d", a.Signal, a.PID), procinfo.Signal(a.PID, a.Birth, sig)
}
