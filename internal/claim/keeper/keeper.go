// Package keeper ties a hold to the life of a process. The keeper is a detached copy of this
// program that keeps the record fresh and removes it when that process exits, whatever the
// process did with its own descriptors and children. It also ends a job at its time limit, and
// records the hold in the ledger.
package keeper

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"syscall"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/host/procinfo"
	"github.com/devtop/devtop/internal/host/self"
	"github.com/devtop/devtop/internal/job/tree"
	"github.com/devtop/devtop/internal/usage/meter"
)

const (
	upkeepInterval = time.Second
	pollInterval   = 100 * time.Millisecond
)

// keeper is the state of a keeper process.
type keeper struct {
	job    tree.Tree
	handle *lockfile.Handle // nil for a job that has a time limit but no record of its own
	limit  time.Duration    // 0 for none
	locks  *lockfile.Dir
	meter  *meter.Meter
}

// Main does a keeper's work if args are those that [Start] gave. Otherwise it returns false.
func Main(args []string) (isKeeper bool, err error) {
	if len(args) != 4 && len(args) != 5 || args[0] != goBetweenName && args[0] != lockfile.KeeperName {
		return false, nil
	}
	var record *os.File
	if args[1] != noRecord {
		record = os.NewFile(recordFD, "record")
	}
	if args[0] == goBetweenName {
		return true, command(append([]string{lockfile.KeeperName}, args[1:]...), os.Stdin, record, os.Stdout).Start()
	}
	_, _ = syscall.Setsid() // it fails only where an older release has done it already
	self.Rename(lockfile.KeeperName)
	pid, pidErr := strconv.Atoi(args[2])
	birth, birthErr := strconv.ParseUint(args[3], 10, 64)
	k := keeper{job: tree.Tree{Root: tree.Local(pid, birth)}}
	var limitErr error
	if len(args) == 5 {
		k.limit, limitErr = time.ParseDuration(args[4])
	}
	if record != nil {
		k.locks = lockfile.At(args[1])
		k.handle, err = k.locks.Inherit(record)
	}
	if err := errors.Join(pidErr, birthErr, limitErr, err); err != nil {
		return true, err
	}
	if k.handle != nil {
		k.job.Mark, k.meter = mark(k.handle.ID), meter.New(k.locks, k.handle.Record)
	}
	_ = os.Stdout.Close() // the starter's markers: the handle has set its own
	return true, k.keep()
}

func (k keeper) keep() error {
	pid := k.job.Root.PID
	ended, treeEnded := make(chan struct{}, 2), make(chan struct{})
	go func() {
		awaitExit(k.job.Root)
		ended <- struct{}{}
	}()
	go func() {
		if n, _ := os.Stdin.Read(make([]byte, 1)); n > 0 { // see StartWithLine
			ended <- struct{}{}
		}
	}()
	var limit <-chan time.Time
	if k.limit > 0 {
		limit = time.After(k.limit)
	}
	var nextLook <-chan time.Time
	var look <-chan *devices.Snapshot
	if k.handle != nil {
		nextLook = time.After(meter.Pause(0))
	}
	for over, upkeep := ended, time.Tick(upkeepInterval); ; {
		select {
		case <-over:
			return k.release()
		case <-limit:
			warn(pid, "devtop: this job has run for its --time of "+units.Typed(k.limit)+", and is being ended\n")
			over = treeEnded // the lock now lasts until the whole tree has gone, and not just its root
			go func() {
				_ = k.job.End(tree.Grace) // what outlasts KILL still shows as use of the device
				close(treeEnded)
			}()
		case <-nextLook:
			_ = self.KeepDescriptors()
			look = meter.Look(k.locks)
		case snapshot := <-look:
			if snapshot != nil {
				k.meter.Observe(snapshot)
			}
			nextLook = time.After(meter.Pause(time.Since(time.Unix(0, k.handle.Since))))
			self.FreeMemory()
		case <-upkeep:
			if k.handle == nil {
				continue
			}
			if k.handle.AskedToEnd() {
				return k.release()
			}
			if restored, _ := k.handle.Keep(); restored { // a failure is tried again in a second
				warn(pid, "devtop: this job's lock was deleted and has been restored; check `devtop queue` for a second holder\n")
			}
		}
	}
}

func (k keeper) release() error {
	if k.handle == nil {
		return nil
	}
	defer k.meter.Close(time.Now()) // after the release, which the next job waits for
	return k.handle.Release()
}

func awaitExit(job tree.Process) {
	running := func() bool {
		process, found := procinfo.Find(job.PID)
		return found && process.Birth == job.Birth
	}
	exited, err := watchExit(job.PID)
	if err != nil { // an old kernel, or a process that has already gone
		exited = func(time.Duration) bool {
			time.Sleep(pollInterval)
			return false
		}
	}
	// Checked once the watch is set, since the PID could have passed on before.
	for alive := running(); alive; {
		alive = !exited(time.Hour) && running()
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
