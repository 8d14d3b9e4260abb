package local

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/claim/selection"
	"github.com/devtop/devtop/internal/demo"
	"github.com/devtop/devtop/internal/host/account"
	"github.com/devtop/devtop/internal/host/procinfo"
	"github.com/devtop/devtop/internal/host/self"
	"github.com/devtop/devtop/internal/job/supervisor"
	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/machine/doctor"
	"github.com/devtop/devtop/internal/usage/ledger"
	"github.com/devtop/devtop/internal/usage/meter"
	"github.com/devtop/devtop/internal/usage/report"
	"github.com/devtop/devtop/sampler"
)

// Snapshots implements [machine.Service].
func (m *Machine) Snapshots(ctx context.Context, view devices.View) ([]devices.Snapshot, error) {
	m.ShowNotices()
	snapshot, err := m.System().Look(ctx, view)
	if err != nil {
		return nil, err
	}
	return []devices.Snapshot{snapshot}, nil
}

// Watch implements [machine.Service]. What it sees also goes into the ledger.
func (m *Machine) Watch(r machine.WatchRequest) machine.Stream {
	poller := sampler.Local(m.System(), r.Interval, devices.View{Live: r.Live, Jobs: true, HostLoad: true})
	if m.Demo {
		return demo.Source{Poller: poller}
	}
	ctx, stop := context.WithCancel(context.Background())
	go m.relayNudges(ctx)
	return metered{poller, meter.Watch(m.Locks()), m, stop}
}

type metered struct {
	*sampler.Poller
	watcher *meter.Watcher
	machine *Machine
	stop    context.CancelFunc
}

func (s metered) Next(ctx context.Context) (devices.Snapshot, error) {
	snapshot, err := s.Poller.Next(ctx)
	if err == nil {
		s.watcher.Observe(&snapshot)
		s.machine.addNudges(&snapshot)
	}
	return snapshot, err
}

func (s metered) Close() error {
	s.stop()
	defer s.watcher.Close()
	return s.Poller.Close()
}

// Report implements [machine.Service]. Its problems are in the report.
func (m *Machine) Report(_ context.Context, q report.Query) (report.Report, error) {
	var madeUp []ledger.Entry
	if m.Demo {
		madeUp = demo.Usage(time.Now())
	}
	result := report.Read(ledger.At(m.Locks()), selection.Host(), q, madeUp)
	result.Simulated = m.Mark()
	return result, nil
}

// Doctor implements [machine.Service].
func (m *Machine) Doctor(ctx context.Context) ([]machine.Checkup, error) {
	var s devices.Snapshot
	var err error
	for range 2 { // a driver's error events are heard only from the second look on
		if s, err = m.System().Look(ctx, devices.View{Detail: devices.Full, Secondary: true}); err != nil {
			return nil, err
		}
	}
	mine, everyones := m.Selections()
	return []machine.Checkup{{
		Heading: fmt.Sprintf("devtop %s for %s/%s, run by %s on %s", m.Version, runtime.GOOS, runtime.GOARCH, s.User, s.Host),
		Sections: []machine.Section{
			doctor.Backends(s), doctor.Devices(s), doctor.Masks(s, Inherited()),
			doctor.Files(m.Locks(), mine, everyones, m.Reload), doctor.Jobs(m.jobsHere().Faults(), account.ThisLogin()),
		},
	}}, nil
}

// Queue implements [machine.Service].
func (m *Machine) Queue(ctx context.Context) ([]machine.Queue, error) {
	s, err := machine.First(m.Snapshots(ctx, devices.View{}))
	if err != nil {
		return nil, err
	}
	commands, directories := m.ownCommands()
	submitted, ids := m.jobsHere().ByClaim(), map[string]int{}
	jobCommands := map[string]string{}
	for claim, j := range submitted {
		jobCommands[claim] = strings.TrimPrefix(j.Name+": "+j.Command, ": ")
		ids[claim], commands[claim] = j.ID, j.Title()+": "+j.Command
		delete(directories, claim) // its id and name tell it apart
	}
	for _, d := range s.Devices {
		for i, c := range d.Locks {
			d.Locks[i].PID = submitted[c.ID].PID.Or(c.PID)
		}
	}
	return []machine.Queue{{Snapshot: s, Commands: commands, Jobs: ids, JobCommands: jobCommands, Directories: directories}}, nil
}

// ownCommands returns, by id, the whole command and the directory of each of the user's holds and waiters.
// They come from the processes, because a record, which everyone can read, never has a command's arguments.
func (m *Machine) ownCommands() (commands, directories map[string]string) {
	commands, directories = map[string]string{}, map[string]string{}
	entries, _ := m.Locks().Scan(lockfile.Hold, lockfile.Wait) // the snapshot has reported a fault
	for _, e := range entries {
		if _, running := supervisor.Process(e); e.UID != os.Geteuid() || !running {
			continue
		}
		process, found := procinfo.Find(e.PID)
		if !found || process.UID != e.UID {
			continue
		}
		if process.Directory != "/" { // as a helper's is
			directories[e.ID] = process.Directory
		}
		switch _, job, dashed := strings.Cut(process.Command, " -- "); {
		case self.Role(procinfo.Title(e.PID)) == self.Runner:
			commands[e.ID] = "the next of your submitted jobs"
		case dashed && e.Kind == lockfile.Wait && !e.Adopted && process.Program() != e.Command:
			commands[e.ID] = job // a waiting `devtop run` is shown as the job that it will become
		default:
			commands[e.ID] = process.Command
		}
	}
	return commands, directories
}
