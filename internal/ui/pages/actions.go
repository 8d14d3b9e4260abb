package pages

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/ui/keymap"
	"github.com/devtop/devtop/internal/ui/screen"
)

// subject is what is under the cursor, for the keys that change something.
type subject struct {
	// refusal says why the page has no subject.
	refusal string
	// onProcesses says that the keys are for processes, and not for the selected device.
	onProcesses bool
	processes   []screen.Row
}

// lastSeen is the subject of a page that stays after its process has ended.
func lastSeen(row screen.Row, ended bool) subject {
	if ended {
		return subject{onProcesses: true}
	}
	return subject{onProcesses: true, processes: []screen.Row{row}}
}

func deviceKeys() []key {
	return group("choose a device",
		key{action: "default", keys: "d", help: "make it your default", risk: keymap.Changes, do: onDevice(makeDefault)},
		key{action: "exclude", keys: "x", help: "exclude or include it", risk: keymap.Changes, do: onDevice(toggleExclusion)},
		key{action: "lock", keys: "l", help: "take a lease, or end yours", risk: keymap.Changes, do: onDevice(toggleLease)},
		key{action: "lock_for", keys: "L", help: "lease with length and note", risk: keymap.Changes, do: onDevice(askForLease)},
		key{action: "adopt", keys: "a", help: "lock it for your running job", risk: keymap.Changes, do: onSubject(adoptOwnJob, adoptProcess)},
		key{action: "nudge", keys: "!", help: "tell its user that you wait", risk: keymap.Changes, do: onDevice(askToNudge)},
	)
}

func processKeys() []key {
	return group("processes",
		key{action: "tree", keys: "t", help: "every process, as a tree", do: on((*devicesPage).toggleTree)},
		key{action: "terminate", keys: "T", help: "send TERM, after asking", risk: keymap.Harms, do: signal("TERM")},
		key{action: "kill", keys: "K", help: "send KILL, after asking", risk: keymap.Harms, do: signal("KILL")},
		key{action: "interrupt", keys: "I", help: "send INT, after asking", risk: keymap.Harms, do: signal("INT")},
		key{action: "stop", keys: "S", help: "pause with STOP, after asking", risk: keymap.Harms, do: signal("STOP")},
		key{action: "continue", keys: "C", help: "go on with CONT, after asking", risk: keymap.Changes, do: signal("CONT")},
	)
}

// signalHints follows the first hints with those for processes.
func signalHints(first ...keymap.Action) []screen.Hint {
	return hints(append(first, "terminate", "term", "kill", "kill", "interrupt", "int", "adopt", "adopt", "stop", "stop", "continue", "cont")...)
}

func deviceHints(s *screen.State) []screen.Hint {
	d, user := s.Device(), s.Host().Snapshot.User
	if d == nil {
		return nil
	}
	list := hints("default", "default", "exclude", "exclude")
	if d.Excluded {
		list[1].Does = "include"
	}
	switch _, runs := ownJob(d, user); {
	case screen.IsCPU(d):
		return list
	case leasedTo(d, user):
		return append(list, hints("lock", "unlock")...)
	case runs && len(d.Locks) == 0:
		return append(list, hints("lock", "lock", "adopt", "adopt")...)
	}
	return append(list, hints("lock", "lock")...)
}

type (
	deviceHandler  func(m *Monitor, d *devices.Status) tea.Cmd
	processHandler func(m *Monitor, rows []screen.Row) tea.Cmd
)

// onSubject makes a handler for what is under the cursor at the moment of the key.
func onSubject(forDevice deviceHandler, forProcesses processHandler) handler {
	return func(m *Monitor) tea.Cmd {
		switch s := m.top().subject(m.State); {
		case s.refusal != "":
			return m.warn(s.refusal)
		case m.Device() == nil:
			return m.warn("no device is known yet")
		case !s.onProcesses && forDevice == nil:
			return m.warn("choose a process first, with " + m.Keys.Key(keymap.Switch))
		case !s.onProcesses:
			return forDevice(m, m.Device())
		case forProcesses == nil:
			return m.warn("that key is for a device, and the cursor is on a process")
		case len(s.processes) == 0:
			return m.warn("there is no such process any more")
		default:
			for _, row := range s.processes {
				if row.Birth == 0 {
					return m.Notify(fmt.Sprintf("process %d cannot be identified from here, so it is left alone", row.PID), screen.Danger)
				}
			}
			return forProcesses(m, s.processes)
		}
	}
}

func onDevice(do deviceHandler) handler { return onSubject(do, nil) }

func makeDefault(m *Monitor, d *devices.Status) tea.Cmd {
	return m.Request(d.ID, machine.Action{Kind: machine.MakeDefault, Device: d.Key})
}

func toggleExclusion(m *Monitor, d *devices.Status) tea.Cmd {
	return m.Request(d.ID, machine.Action{Kind: machine.ToggleExclude, Device: d.Key, Key: m.Keys.Key("exclude")})
}

// usualLease is the setting, cut to the limit of the host in view.
func usualLease(m *Monitor) time.Duration {
	if limit := time.Duration(m.Host().Snapshot.Limits.MaxLeaseSeconds * float64(time.Second)); limit > 0 {
		return min(m.settings.Lease, limit)
	}
	return m.settings.Lease
}

func toggleLease(m *Monitor, d *devices.Status) tea.Cmd {
	return m.Request(d.ID, machine.Action{Kind: machine.ToggleLease, Device: d.Key, Duration: usualLease(m), Key: m.Keys.Key("lock")})
}

func askForLease(m *Monitor, d *devices.Status) tea.Cmd {
	id, lease := d.ID, machine.Action{Kind: machine.Lease, Device: d.Key}
	usual := units.Typed(usualLease(m))
	withNote := Question{Label: "note:", Hint: "optional; everyone sees it", Accept: func(note string) (tea.Cmd, error) {
		lease.Note = note
		return m.Request(id, lease), nil
	}}
	withLength := func(typed string) (_ tea.Cmd, err error) {
		if lease.Duration, err = units.ParseDuration(cmp.Or(typed, usual)); err != nil {
			return nil, err
		} else if lease.Duration > lockfile.MaxLease {
			return nil, fmt.Errorf("a lease lasts at most %dd", lockfile.MaxLease/(24*time.Hour))
		}
		m.Ask(withNote)
		return nil, nil
	}
	m.Ask(Question{Label: "lease " + id + " for:", Hint: "such as 90m or 2d; enter for " + usual, Accept: withLength})
	return nil
}

func askToNudge(m *Monitor, d *devices.Status) tea.Cmd {
	id, key := d.ID, d.Key
	m.Ask(Question{Label: "nudge the user of " + id + ":", Hint: "an optional note; enter sends it", Accept: func(note string) (tea.Cmd, error) {
		return m.Request(id, machine.Action{Kind: machine.Nudge, Device: key, Note: note}), nil
	}})
	return nil
}

func adoptOwnJob(m *Monitor, d *devices.Status) tea.Cmd {
	if own, found := ownJob(d, m.Host().Snapshot.User); found {
		return adopt(m, own)
	}
	return m.warn("you have no job to adopt on " + d.ID)
}

func adoptProcess(m *Monitor, rows []screen.Row) tea.Cmd {
	if slices.ContainsFunc(rows, func(r screen.Row) bool { return r.User.Or("") != m.Host().Snapshot.User }) {
		return m.warn("only your own job can be adopted")
	}
	commands := make([]tea.Cmd, len(rows))
	for i, row := range rows {
		commands[i] = adopt(m, row.Process)
	}
	return tea.Batch(commands...)
}

func adopt(m *Monitor, p *devices.Process) tea.Cmd {
	return m.Request(fmt.Sprint("process ", p.PID), machine.Action{Kind: machine.Adopt, PID: p.PID, Birth: p.Birth})
}

// signal asks first. The answer covers the processes as they were then, whatever the cursor is on by now.
func signal(name string) handler {
	return onSubject(nil, func(m *Monitor, rows []screen.Row) tea.Cmd {
		var signals []machine.Action
		var pids, owners []string
		for _, row := range rows {
			signals = append(signals, machine.Action{Kind: machine.Signal, PID: row.PID, Birth: row.Birth, Signal: name})
			pids, owners = append(pids, strconv.Itoa(row.PID)), append(owners, row.User.Or("an unknown user"))
		}
		slices.Sort(owners)
		what, whom, detail := "process "+pids[0], pids[0], rows[0].Command.Or("")
		if len(rows) > 1 {
			what = strconv.Itoa(len(rows)) + " processes"
			whom, detail = what, screen.Programs(rows)+": "+strings.Join(pids, " ")
		}
		question := fmt.Sprintf("send %s to %s of %s? %s", name, whom, strings.Join(slices.Compact(owners), ", "), detail)
		m.Confirm(question, func() tea.Cmd { return m.Request(what, signals...) })
		return nil
	})
}

// leasedTo reports whether user has a lease on d.
func leasedTo(d *devices.Status, user string) bool {
	return slices.ContainsFunc(d.Locks, func(c devices.Claim) bool { return c.Kind == devices.ClaimLease && c.User == user })
}

// ownJob returns the compute process of user's that has the most memory on d.
func ownJob(d *devices.Status, user string) (largest *devices.Process, found bool) {
	for i := range d.Processes {
		p := &d.Processes[i]
		if owner, known := p.User.Get(); known && owner == user && !p.Graphics && (largest == nil || p.MemoryBytes.Or(0) > largest.MemoryBytes.Or(0)) {
			largest = p
		}
	}
	return largest, largest != nil && !screen.IsCPU(d)
}
