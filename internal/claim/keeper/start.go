package keeper

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/host/procinfo"
	"github.com/devtop/devtop/internal/host/self"
)

const (
	// The keeper is started through a go-between that exits at once, so the job has no strange child.
	goBetweenName = lockfile.KeeperName + "-start"
	// noRecord stands in the keeper's arguments where the lock directory would.
	noRecord = "-"

	recordFD = 3

	// A job that has waited for its turn should not be lost to a brief shortage of processes or memory.
	startAttempts = 10
	startPause    = 500 * time.Millisecond
)

// Start hands the open record to a new keeper that watches the process.
func Start(record *os.File, pid int, birth uint64) error { return start(record, pid, birth, nil, 0) }

// StartWithLine is Start for a process that may want to release early. It does so by writing a
// byte to the other end of line, which the keeper closes once the record is gone.
// The caller is not that process and exits at once, so it is the go-between itself.
func StartWithLine(record *os.File, pid int, birth uint64, line io.Reader) error {
	return start(record, pid, birth, line, 0)
}

// StartWithLimit is Start for a job whose whole tree the keeper ends after limit, unless that is 0.
// The record may be nil.
func StartWithLimit(record *os.File, pid int, birth uint64, limit time.Duration) error {
	return start(record, pid, birth, nil, limit)
}

func start(record *os.File, pid int, birth uint64, line io.Reader, limit time.Duration) error {
	dir, markers := noRecord, (*os.File)(nil)
	if record != nil {
		dir = filepath.Dir(record.Name())
		handle, err := lockfile.At(dir).Inherit(record)
		if err != nil {
			return err
		}
		defer handle.Detach()
		markers = handle.Markers()
	}
	args := []string{goBetweenName, dir, strconv.Itoa(pid), strconv.FormatUint(birth, 10)}
	if limit > 0 {
		args = append(args, limit.String())
	}
	launch := (*exec.Cmd).Run
	if line != nil {
		args[0], launch = lockfile.KeeperName, (*exec.Cmd).Start
	}
	for attempt := 1; ; attempt++ {
		if err := launch(command(args, line, record, markers)); err == nil {
			return nil
		} else if attempt == startAttempts {
			return fmt.Errorf("cannot start the lock's keeper: %w", err)
		}
		time.Sleep(startPause)
	}
}

// command passes the hold's markers as standard output, which is always open: after an upgrade,
// the keeper may be started by a release that has no markers to pass.
func command(args []string, line io.Reader, record, markers *os.File) *exec.Cmd {
	cmd := self.Command(args...)
	cmd.Dir, cmd.Env = "/", append(os.Environ(), "GOMAXPROCS=1")
	// A group of its own keeps Ctrl-C from it. The keeper leaves the session only once it runs, since
	// a busy Linux schedules a new session late, and the job is waiting for the go-between.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: args[0] == goBetweenName}
	cmd.Stdin, cmd.ExtraFiles = line, []*os.File{record}
	if markers != nil {
		cmd.Stdout = markers
	}
	return cmd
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
	return lock, Start(record, request.PID, process.Birth)
}
