package local

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/host/procinfo"
	"github.com/devtop/devtop/internal/job/launch"
	"github.com/devtop/devtop/internal/job/store"
	"github.com/devtop/devtop/internal/job/supervisor"
	"github.com/devtop/devtop/internal/job/sweep"
	"github.com/devtop/devtop/internal/job/tree"
	"github.com/devtop/devtop/internal/machine"
)

// orphanCheck is how often a waiting claim looks whether the process that asked is still there.
const orphanCheck = 250 * time.Millisecond

// Granted is devices for a command that is about to start in this process.
type Granted struct {
	*devices.Lock
	machine *Machine
	request machine.RunRequest
}

// Acquire takes devices for a command. [Granted.Exec] then runs it.
func (m *Machine) Acquire(ctx context.Context, r machine.RunRequest, waiting func(machine.Waiting)) (Granted, error) {
	args := store.Strings(r.Args)
	if err := cmp.Or(refuseSrun(args, "put devtop inside, as in srun devtop run -- python train.py"), sweep.CheckDevices(args), setEnviron(r)); err != nil {
		return Granted{}, err
	}
	if _, err := launch.Find(args); err != nil {
		return Granted{}, err
	}
	r.AllowCPU, r.Command = true, args[0]
	lock, err := m.acquire(ctx, r.LockRequest, waiting, m.System().Acquire)
	return Granted{lock, m, r}, err
}

// Exec turns this process into the command, so it returns only an error.
func (g Granted) Exec() error {
	command, err := launch.Find(store.Strings(g.request.Args)) // again, as it may have moved during a long wait
	if err != nil {
		return err
	}
	job := launch.Job{Command: command, Env: Inherited(), Variables: g.Variables, Record: g.Detach()}
	limit := supervisor.Limit{Time: g.request.TimeLimit, Since: time.Now(), Grace: g.request.Grace}
	_ = g.machine.Close() // the job must not inherit the driver's descriptors; a failure cannot hurt it
	return supervisor.Exec(job, limit)
}

// setEnviron sets the variables that a request asks for in this process, for the job to inherit.
func setEnviron(r machine.RunRequest) error {
	if r.Threads != 0 {
		if err := devices.SetThreads(r.Threads); err != nil {
			return err
		}
	}
	if r.LazyAlloc {
		return devices.EnableLazyAllocation()
	}
	return nil
}

// refuseSrun refuses a command that would lose the devices chosen for it.
func refuseSrun(args []string, remedy string) error {
	if len(args) > 0 && filepath.Base(args[0]) == "srun" {
		return machine.Invalidf("it cannot work this way round, as srun chooses the GPUs again: %s", remedy)
	}
	return nil
}

// ClaimForParent takes devices for the process r.PID, which must have started this one. They stay
// locked until it ends, or sends [supervisor.Release] on line. The record is nil if there is no new hold.
func (m *Machine) ClaimForParent(ctx context.Context, r machine.LockRequest, line *os.File, waiting func(machine.Waiting)) (_ devices.Choice, record *os.File, _ error) {
	parent, found := procinfo.Find(r.PID)
	if !found || r.PID != os.Getppid() {
		return devices.Choice{}, nil, errors.New("cannot watch the process that asked: devtop must be its child, and /proc must be mounted")
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		for os.Getppid() == r.PID {
			time.Sleep(orphanCheck)
		}
		stop()
	}()
	r.Unstarted, r.AllowCPU = true, true
	r.Command = parent.Program()
	lock, err := m.acquire(ctx, r, waiting, m.System().Acquire)
	if err != nil {
		return devices.Choice{}, nil, err
	}
	if record = lock.Detach(); record != nil {
		err = supervisor.Beside{Job: tree.Tree{Root: tree.Local(r.PID, parent.Birth)}}.Start(record, line)
	}
	return lock.Choice, record, err
}
