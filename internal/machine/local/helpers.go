package local

import (
	"context"
	"encoding/json"
	"os"
	"slices"
	"strconv"

	"github.com/devtop/devtop/internal/claim/lease"
	"github.com/devtop/devtop/internal/claim/limits"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/host/self"
	"github.com/devtop/devtop/internal/job/launch"
	"github.com/devtop/devtop/internal/job/onslurm"
	"github.com/devtop/devtop/internal/job/runner"
	"github.com/devtop/devtop/internal/job/store"
	"github.com/devtop/devtop/internal/job/supervisor"
	"github.com/devtop/devtop/internal/usage/ledger"
	"github.com/devtop/devtop/internal/usage/meter"
)

// demoArgument follows the store in the arguments of the demo's runner and supervisors.
const demoArgument = "--demo"

// helpers has the work of each kind of helper process, given its arguments.
var helpers = map[self.Role]func(o Options, args []string) error{
	self.Starter:    func(_ Options, args []string) error { return self.Start(args) },
	self.Limiter:    func(_ Options, args []string) error { return launch.Limit(args) },
	self.Supervisor: func(o Options, args []string) error { return supervisor.Main(helperSetting(o, args)) },
	self.Runner:     func(o Options, args []string) error { return runner.Main(helperSetting(o, args)) },
	self.Leases:     func(o Options, args []string) error { return forLocks(o, args[0]).keepLeases() },
	self.Reader:     func(o Options, args []string) error { return forLocks(o, args[0]).printSnapshot() },
}

// Help does the work of a helper process or of a Slurm job, or ends a run for another host, if args are those of one.
func Help(o Options, args []string) (isHelper bool, code int, err error) {
	if len(args) == 3 && args[1] == supervisor.EndArgument {
		return true, 0, supervisor.EndByToken(args[2])
	}
	role := self.Role(args[0])
	work := helpers[role]
	isTask := len(args) == 4 && args[1] == onslurm.TaskArgument
	if !isTask && (work == nil || len(args) < 2) {
		return false, 0, nil
	}
	if role != self.Starter && role != self.Limiter {
		o.Settings, _, _ = o.Reload() // a broken file gives the defaults, and must not stop jobs
	}
	if isTask {
		code, err = New(o).runSlurmTask(args[2], args[3])
		return true, code, err
	}
	self.Rename(string(role))
	// A submitted job's supervisor would take the notify command for a part of its job. It has a runner.
	if role == self.Runner || role == self.Leases || role == self.Supervisor && text.IsDigits(args[1]) {
		go New(o).relayNudges(context.Background())
	}
	return true, 0, work(o, args[1:])
}

func helperSetting(o Options, args []string) supervisor.Setting {
	o.Demo = slices.Contains(args[1:], demoArgument)
	return New(o).jobSetting(store.Channel(args[0]))
}

func (m *Machine) jobSetting(c store.Channel) supervisor.Setting {
	s := supervisor.Setting{Channel: c, Args: []string{string(c)}, Open: m.open, Notify: m.notifyCommand}
	if m.Demo {
		s.Args = append(s.Args, demoArgument)
	}
	s.WakeRunner = func() error { return runner.Wake(s) }
	return s
}

func (m *Machine) notifyCommand() string {
	now, _, _ := m.Reload()
	return now.Notify
}

func (m *Machine) runSlurmTask(dir, firstID string) (int, error) {
	first, err := strconv.Atoi(firstID)
	if err != nil {
		return 0, err
	}
	return (&onslurm.Cluster{Dir: dir, Client: slurmClient()}).RunTask(first, m.open, m.Settings.Notify)
}

// forLocks returns the machine that has this lock directory.
func forLocks(o Options, path string) *Machine {
	o.Demo = lockfile.At(path).IsDemo()
	m := New(o)
	m.locks = path
	return m
}

func (m *Machine) keepLeases() error {
	return lease.Keeper{Locks: ledger.Locks(m.locks), Notify: m.notifyCommand, Limits: func() limits.Limits {
		now, err := limits.Load(m.systemDir)
		if err != nil || os.Geteuid() == 0 { // root has no limit; every command names a broken file; a guess must not end a lease
			return limits.Limits{}
		}
		return now
	}}.Run()
}

func (m *Machine) printSnapshot() error {
	ctx, cancel := context.WithTimeout(context.Background(), meter.LookTimeout)
	defer cancel()
	m.Settings.NoCounters = true // they need a second sample, and may disturb a profiler
	defer m.Close()
	snapshot, err := m.System().Snapshot(ctx)
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(snapshot)
}

// StartHelpers starts those that the user's locks should have, and lack.
func (m *Machine) StartHelpers() {
	supervisor.Revive(m.Locks())
	if locks := ledger.Locks(m.locks); lease.Has(locks) {
		_ = lease.Start(locks) // no lease depends on it, and the next command tries again
	}
}
