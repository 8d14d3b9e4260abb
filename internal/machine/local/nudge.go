package local

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/claim/selection"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/host/account"
	"github.com/devtop/devtop/internal/host/clock"
	"github.com/devtop/devtop/internal/job/notify"
	"github.com/devtop/devtop/internal/machine"
)

// nudgeInterval is how often a process that lasts looks for nudges.
const nudgeInterval = 5 * time.Second

// Nudge implements [machine.Service].
func (m *Machine) Nudge(ctx context.Context, r machine.NudgeRequest) (machine.Nudged, error) {
	nudged := machine.Nudged{Version: 1, Host: selection.Host(), Simulated: m.Mark()}
	if r.Note = strings.TrimSpace(r.Note); len(r.Note) > lockfile.MaxNudgeNote {
		return nudged, machine.Invalidf("the note is %d bytes long, and the limit is %d", len(r.Note), lockfile.MaxNudgeNote)
	}
	found, err := m.System().Find(ctx, r.Device)
	if err != nil {
		return nudged, err
	} else if len(found) != 1 || found[0].Device().IsCPU() {
		return nudged, machine.Invalidf("name one GPU, as in devtop nudge cuda:0")
	}
	d := found[0]
	nudged.Device = d.ID
	users := m.othersOn(d)
	if len(users) == 0 {
		return nudged, fmt.Errorf("no other user is known to have %s, so there is nobody to nudge", d.ID)
	}
	var tooSoon []string
	for _, name := range slices.Sorted(maps.Keys(users)) {
		var earlier time.Time
		if !m.Demo { // its users are made up
			if earlier, err = m.Locks().SendNudge(users[name], d.ID, r.Note); err != nil {
				return nudged, err
			}
		}
		if earlier.IsZero() {
			nudged.Users = append(nudged.Users, name)
		} else {
			tooSoon = append(tooSoon, fmt.Sprintf("you nudged %s at %s, and can again at %s",
				name, units.Clock(earlier, time.Now()), units.Clock(earlier.Add(lockfile.NudgePause), time.Now())))
		}
	}
	if nudged.Users == nil {
		return nudged, &machine.Error{Code: machine.ExitBusy, Message: strings.Join(tooSoon, "; ")}
	}
	m.warn(tooSoon...)
	return nudged, nil
}

// othersOn returns, by name, the uids of the other users who have locked the device or compute on it.
func (m *Machine) othersOn(d devices.Status) map[string]int {
	users := map[string]int{}
	for _, p := range d.Processes {
		if name, known := p.User.Get(); known && !p.Graphics {
			if uid, found := account.UID(name); found || m.Demo {
				users[name] = uid
			}
		}
	}
	for _, c := range d.Locks {
		users[c.User] = c.UID
	}
	delete(users, account.Name(os.Geteuid()))
	return users
}

// NudgeMessage puts a nudge into words.
func NudgeMessage(n lockfile.Nudge) string {
	message := account.Name(n.From) + " is waiting for " + n.Device
	if n.Note != "" {
		message += `: "` + n.Note + `"`
	}
	return message + " (" + units.Clock(n.Time, time.Now()) + ")"
}

func describeNudge(n lockfile.Nudge) devices.Nudge {
	return devices.Nudge{User: account.Name(n.From), Device: n.Device, Note: n.Note, Time: n.Time.UTC()}
}

// relayNudges runs the user's notify command for each new nudge, until ctx ends.
func (m *Machine) relayNudges(ctx context.Context) {
	for locks := m.Locks(); clock.Sleep(ctx, nudgeInterval) == nil; {
		for _, n := range locks.TakeNudges("notify") {
			encoded, _ := json.Marshal(describeNudge(n)) // it has nothing that cannot be encoded
			event := notify.Event{Kind: notify.Nudged, Message: selection.Host() + ": " + NudgeMessage(n), JSON: encoded}
			if err := notify.Send(context.WithoutCancel(ctx), m.notifyCommand(), event); err != nil {
				_ = locks.Tell(os.Geteuid(), err.Error()) // there is nobody else to tell
			}
		}
	}
}

// addNudges puts the user's nudges on the devices that they have had since before the nudge.
func (m *Machine) addNudges(s *devices.Snapshot) {
	for _, n := range m.Locks().Nudges() {
		i := slices.IndexFunc(s.Devices, func(d devices.Status) bool {
			return d.ID == n.Device &&
				(slices.ContainsFunc(d.Locks, func(c devices.Claim) bool { return c.User == s.User && c.Since.Before(n.Time) }) ||
					slices.ContainsFunc(d.Processes, func(p devices.Process) bool { return p.User.Or("") == s.User && p.Started.Before(n.Time) }))
		})
		if i >= 0 {
			s.Devices = slices.Clone(s.Devices)
			s.Devices[i].Nudges = append(s.Devices[i].Nudges, describeNudge(n))
		}
	}
}
