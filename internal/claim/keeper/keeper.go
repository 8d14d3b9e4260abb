// Package keeper ties a hold to the life of a process. The keeper is a detached copy of this
// program that keeps the record fresh and removes it when that process exits, whatever the
// process did with its own descriptors and children.
package keeper

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/host/procinfo"
)

// The keeper is started through a go-between that exits at once, so the job has no strange child.
const (
	goBetweenName = "devtop-keeper-start"
	keeperName    = "devtop-keeper"

	recordFD       = 3
	upkeepInterval = time.Second
	pollInterval   = 100 * time.Millisecond
)

// Start hands the open record to a new keeper that watches the process.
func Start(record *os.File, pid int, birth uint64) error {
	return StartWithLine(record, pid, birth, nil)
}

// StartWithLine is Start for a process that may want to release early. It does so by writing a
// byte to the other end of line, which the keeper closes once the record is gone.
func StartWithLine(record *os.File, pid int, birth uint64, line io.Reader) error {
	cmd, err := command(record, goBetweenName, filepath.Dir(record.Name()), strconv.Itoa(pid), strconv.FormatUint(birth, 10))
	if err == nil {
		cmd.Stdin = line
		err = cmd.Run()
	}
	if err != nil {
		return fmt.Errorf("cannot start the lock's keeper: %w", err)
	}
	return nil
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
	defer record.Close()
	return lock, Start(record, request.PID, process.Birth)
}

func command(record *os.File, args ...string) (*exec.Cmd, error) {
	self, err := os.Executable()
	return &exec.Cmd{
		Path: self, Args: args, Dir: "/", ExtraFiles: []*os.File{record}, Env: append(os.Environ(), "GOMAXPROCS=1"),
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}, err
}

// Main does a keeper's work if args are those that Start gave. Otherwise it returns false.
func Main(args []string) (isKeeper bool, err error) {
	if len(args) != 4 || args[0] != goBetweenName && args[0] != keeperName {
		return false, nil
	}
	record := os.NewFile(recordFD, "record")
	if args[0] == goBetweenName {
		cmd, err := command(record, append([]string{keeperName}, args[1:]...)...)
		if err != nil {
			return true, err
		}
		cmd.Stdin = os.Stdin
		return true, cmd.Start()
	}
	pid, pidErr := strconv.Atoi(args[2])
	birth, birthErr := strconv.ParseUint(args[3], 10, 64)
	handle, err := lockfile.At(args[1]).Inherit(record)
	if err := errors.Join(pidErr, birthErr, err); err != nil {
		return true, err
	}
	return true, keep(handle, pid, birth)
}

func keep(handle *lockfile.Handle, pid int, birth uint64) error {
	running := func() bool {
		process, found := procinfo.Find(pid)
		return found && process.Birth == birth
	}
	exited, err := watchExit(pid)
	if err != nil { // an old kernel, or a process that has already gone
		exited = func(timeout time.Duration) bool {
			for end := time.Now().Add(timeout); running(); time.Sleep(pollInterval) {
				if time.Now().After(end) {
					return false
				}
			}
			return true
		}
	}
	over := make(chan struct{}, 2)
	go func() {
		// Checked once the watch is set, since the PID could have passed on before.
		for alive := running(); alive; {
			alive = !exited(time.Hour)
		}
		over <- struct{}{}
	}()
	go func() {
		if n, _ := os.Stdin.Read(make([]byte, 1)); n > 0 { // see StartWithLine
			over <- struct{}{}
		}
	}()
	for upkeep := time.Tick(upkeepInterval); ; {
		select {
		case <-over:
			return handle.Release()
		case <-upkeep:
			if restored, _ := handle.Keep(); restored { // a failure is tried again in a second
				warn(pid, "devtop: this job's lock was deleted and has been restored; check `devtop queue` for a second holder\n")
			}
		}
	}
}

// warn writes to the job's standard error if that is a terminal or a pipe. In a file, the job
// would write over it.
func warn(pid int, message string) {
	stderr, err := os.OpenFile(fmt.Sprintf("/proc/%d/fd/2", pid), os.O_WRONLY|os.O_APPEND|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return
	}
	defer stderr.Close()
	if info, err := stderr.Stat(); err == nil && info.Mode()&(fs.ModeCharDevice|fs.ModeNamedPipe) != 0 {
		_ = stderr.SetWriteDeadline(time.Now().Add(pollInterval))
		_, _ = stderr.WriteString(message)
	}
}
