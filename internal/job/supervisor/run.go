package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/host/procinfo"
	"github.com/devtop/devtop/internal/job/launch"
	"github.com/devtop/devtop/internal/job/tree"
)

// graceVariable tells a job that `devtop run` started its --grace, and so tells `devtop cancel`.
const graceVariable = "DEVTOP_JOB_GRACE"

// Exec turns this process into a job, with a supervisor beside it, so it returns only an error.
// Both get the lock's record, so that the lock outlives either.
func Exec(job launch.Job, limit Limit) error {
	defer job.Record.Close()
	if limit.Grace > 0 {
		job.Env[graceVariable] = limit.Grace.String()
	}
	if job.Record != nil || limit.Time > 0 {
		root, err := tree.Find(os.Getpid())
		if err != nil {
			return errors.New("cannot watch the job: /proc is not mounted")
		}
		if err := (Beside{Job: tree.Tree{Root: root}, Limit: limit, EndsWorkers: !isInteractive(job.Args)}).Start(job.Record, nil); err != nil {
			return err
		}
	}
	return job.Exec()
}

// GraceOf returns the time to save its work that a job of `devtop run` has.
func GraceOf(job tree.Tree) time.Duration {
	grace, _ := time.ParseDuration(procinfo.Getenv(job.Root.PID, graceVariable))
	return cmp.Or(grace, tree.UsualGrace)
}

// Adopt locks devices for a process that is already running, until it ends.
// A birth other than zero must be the process's.
func Adopt(ctx context.Context, system *devices.System, request devices.Request, birth uint64) (*devices.Lock, error) {
	process, found := procinfo.Find(request.PID)
	switch {
	case !found || birth != 0 && birth != process.Birth:
		return nil, fmt.Errorf("there is no process %d", request.PID)
	case process.UID != os.Geteuid() && os.Geteuid() != 0:
		return nil, fmt.Errorf("process %d belongs to another user", request.PID)
	}
	request.Command = process.Program()
	lock, err := system.Acquire(ctx, request)
	if err != nil {
		return nil, err
	}
	record := lock.Detach()
	if record == nil { // the process has this hold already
		return lock, nil
	}
	defer record.Close()
	return lock, Beside{Job: tree.Tree{Root: tree.Local(request.PID, process.Birth)}}.Start(record, nil)
}
