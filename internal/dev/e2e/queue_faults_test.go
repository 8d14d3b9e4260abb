//go:build linux && cgo

package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/dev/testrig"
	"github.com/devtop/devtop/internal/host/procinfo"
)

// fault breaks something under a queue, and returns the function that mends it.
type fault func(t *testing.T, m *testrig.Machine, s *sweep) (mend func() error)

func emptyHold(t *testing.T, m *testrig.Machine, _ *sweep) func() error {
	file, err := os.Create(m.Dir + "/empty")
	expectNoError(t, err)
	expectNoError(t, unix.Flock(int(file.Fd()), unix.LOCK_EX))
	expectNoError(t, os.Rename(file.Name(), m.Getenv("DEVTOP_LOCK_DIR")+"/"+strings.Repeat("a", 32)+".hold"))
	return file.Close
}

func halfWrittenExclusions(t *testing.T, m *testrig.Machine, _ *sweep) func() error {
	path := m.Getenv("DEVTOP_SYSTEM_DIR") + "/excluded.json"
	expectNoError(t, os.WriteFile(path, []byte(`{"version": 1, "exclu`), 0o644))
	return func() error { return os.Remove(path) }
}

func wrongMode(t *testing.T, m *testrig.Machine, _ *sweep) func() error {
	expectNoError(t, os.Chmod(m.Getenv("DEVTOP_LOCK_DIR"), 0o777))
	return func() error { return os.Chmod(m.Getenv("DEVTOP_LOCK_DIR"), 0o777|os.ModeSticky) }
}

// noRoomToWrite fails the waiters' writes as a full disk does, by their limit on the size of files.
func noRoomToWrite(t *testing.T, _ *testrig.Machine, s *sweep) func() error {
	limitTo := func(size uint64) error {
		for _, job := range s.jobs[1:] {
			if err := unix.Prlimit(job.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil); err != nil {
				return err
			}
		}
		return nil
	}
	expectNoError(t, limitTo(0))
	return func() error { return limitTo(unix.RLIM_INFINITY) }
}

func TestWaitersOutlastAFaultAndSayItOnce(t *testing.T) {
	t.Parallel()
	for words, inject := range map[string]fault{
		"it is garbled": emptyHold, "excluded.json is damaged": halfWrittenExclusions, "not 1777": wrongMode, "file too large": noRoomToWrite,
	} {
		t.Run(words, func(t *testing.T) {
			t.Parallel()
			m, s := idleGPUs(t, 1), newSweep(t)
			s.add(m, "first", "", 1)
			s.add(m, "job", "", 1)
			s.add(m, "job", "", 4)
			mend := inject(t, m, s)
			s.endOne()
			testrig.Eventually(t, "the first waiter to name the fault", func() bool { return strings.Contains(s.complaints[1].String(), words) })
			if words != "file too large" { // a newcomer has no such limit
				expect(t, m, 75, "run --timeout 1s -- true", "timed out after 1s while waiting", words)
			}
			expectEqual(t, len(s.started()), 1)
			expectNoError(t, mend())
			s.finish()
			expectEqual(t, strings.Count(s.complaints[1].String(), words), 1)
		})
	}
}

func TestAWaiterOutlastsADriverThatDoesNotStart(t *testing.T) {
	t.Parallel()
	m, s := idleGPUs(t, 1), newSweep(t)
	s.add(m, "first", "", 1)
	waiter, calls := traced(m, "calls")
	s.add(waiter, "job", "", 1)
	m.Control(t, "FAULT=mismatch")
	s.endOne()
	testrig.Eventually(t, "more tries to start the driver", func() bool { return strings.Count(calls(), "nvmlInit") > 2 })
	expectEqual(t, len(s.started()), 1)
	m.Control(t)
	s.finish()
}

// The keepers are stopped, which keeps the records missing for as long as the test needs.
func TestNothingChangesHandsWhenTheLocksAreDeleted(t *testing.T) {
	t.Parallel()
	m, s := idleGPUs(t, 8), newSweep(t)
	s.add(m, "first", "", 8)
	s.add(m, "second", "", 8)
	var keepers []int
	for _, job := range s.jobs[:8] {
		keepers = append(keepers, keeperOf(t, job.Process.Pid))
	}
	signalKeepers := func(sig syscall.Signal) {
		for _, keeper := range keepers {
			_ = syscall.Kill(keeper, sig)
		}
	}
	signalKeepers(syscall.SIGSTOP)
	resume := sync.OnceFunc(func() { signalKeepers(syscall.SIGCONT) })
	defer resume()
	testrig.Eventually(t, "the directory to be deleted", func() bool { return os.RemoveAll(m.Getenv("DEVTOP_LOCK_DIR")) == nil })

	expectRefusal(t, m)
	testrig.Eventually(t, "a waiter to say so", func() bool {
		return slices.ContainsFunc(s.complaints, func(said *sharedText) bool { return strings.Contains(said.String(), "was deleted") })
	})
	resume()
	testrig.Eventually(t, "the records to be back", func() bool {
		holders, waiters := readQueue(t, m)
		return len(holders) == 8 && len(waiters) == 8
	})
	expectEqual(t, len(s.started()), 8)
	s.finish()
}

// leaseKeeper returns the keeper of the user's leases, once it has a backup of so many records.
func leaseKeeper(t *testing.T, m *testrig.Machine, uid, records int) (keeper int) {
	t.Helper()
	locks := m.Getenv("DEVTOP_LOCK_DIR")
	testrig.Eventually(t, "the keeper to back up the records", func() bool {
		pids, _ := procinfo.PIDs()
		return slices.ContainsFunc(pids, func(pid int) bool {
			p, _ := procinfo.Find(pid)
			keeper = pid
			return p.UID == uid && p.Command == "devtop-leases "+locks && backups(pid, locks) == records
		})
	})
	return keeper
}

func TestLeasesAndBookingsComeBackWhenTheLocksAreDeleted(t *testing.T) {
	t.Parallel()
	m, s := idleGPUs(t, 3), newSweep(t)
	owner, other := m.As(t, userA), m.As(t, userB)
	expect(t, owner, 0, "lock 0 --note kept")
	expect(t, owner, 0, "lock 1 --note lost")
	expectEqual(t, owner.Run(t, "lock", "2", "--from", "in 2h", "--for", "1h").Code, 0)
	s.add(other, "waiter", "-d 0", 1)
	before, _ := readQueue(t, m)
	keeper := leaseKeeper(t, m, userA, 3)

	// The waiter is stopped too, as it gives a keeper only 2 s.
	expectNoError(t, errors.Join(syscall.Kill(keeper, syscall.SIGSTOP), s.jobs[0].Process.Signal(syscall.SIGSTOP)))
	resume := sync.OnceFunc(func() { _ = syscall.Kill(keeper, syscall.SIGCONT) })
	defer resume()
	expectNoError(t, os.RemoveAll(m.Getenv("DEVTOP_LOCK_DIR")))
	expect(t, m, 0, "lock 1 --note newcomer")
	resume()

	testrig.Eventually(t, "the owner to be told", func() bool {
		return strings.Contains(owner.Run(t, "queue").Stderr, "your lease of cuda:1 was taken before it could be put back")
	})
	awaitRecords(t, m, ".booking", 1)
	testrig.Eventually(t, "the first lease to be back", func() bool {
		after, _ := readQueue(t, m)
		return len(after) == 2 && after[0].ShortID == before[0].ShortID && after[0].Ends.Equal(before[0].Ends) && after[1].Note == "newcomer"
	})
	expectNoError(t, s.jobs[0].Process.Signal(syscall.SIGCONT))
	expect(t, other, 75, "run -d 0 -- true", "kept")
	expect(t, owner, 0, "unlock 0")
	s.finish()
}

// The keeper is stopped, so that each case has the same order of events in every run.
func TestAnUnlockedLeaseOrBookingNeverComesBack(t *testing.T) {
	t.Parallel()
	const deletion = "delete the directory"
	for name, c := range map[string]struct {
		steps []string
		left  string
	}{
		"deleted, then unlocked":          {[]string{deletion, "unlock --all"}, "booking[cuda:3]"},
		"unlocked, then deleted":          {[]string{"unlock --all", deletion}, "booking[cuda:3]"},
		"deleted, then partly unlocked":   {[]string{deletion, "unlock 0"}, "booking[cuda:3] lease[cuda:1] lease[cuda:2]"},
		"one unlocked, then deleted":      {[]string{"unlock 2", deletion}, "booking[cuda:3] lease[cuda:0 cuda:1]"},
		"deleted, then cancelled":         {[]string{deletion, "unlock BOOKING"}, "lease[cuda:0 cuda:1] lease[cuda:2]"},
		"deleted, then cancelled by name": {[]string{deletion, "unlock 3"}, "lease[cuda:0 cuda:1] lease[cuda:2]"},
		"cancelled, then deleted":         {[]string{"unlock BOOKING", deletion}, "lease[cuda:0 cuda:1] lease[cuda:2]"},
		"deleted, then ended by root":     {[]string{deletion, "unlock --force 0,1,2"}, "booking[cuda:3]"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := idleGPUs(t, 4)
			abortOn(t, os.Chmod(m.Dir, os.ModeSticky|0o777)) // like /var/tmp, so that the keeper can make the directory again
			owner, locks := m.As(t, userA), lockfile.At(m.Getenv("DEVTOP_LOCK_DIR"))
			expect(t, owner, 0, "lock 3 --from +2h --for 1h")
			expect(t, owner, 0, "lock 0,1")
			expect(t, owner, 0, "lock 2")
			bookings, err := locks.Scan(lockfile.Booking)
			abortOn(t, err)
			keeper := leaseKeeper(t, m, userA, 3)
			abortOn(t, syscall.Kill(keeper, syscall.SIGSTOP))
			resume := sync.OnceFunc(func() { _ = syscall.Kill(keeper, syscall.SIGCONT) })
			defer resume()

			for i, step := range c.steps {
				if step == deletion {
					abortOn(t, os.RemoveAll(locks.Path()))
					continue
				}
				if i > 0 { // an unlock that does not wait for the keeper is done long before this
					defer time.AfterFunc(time.Second, resume).Stop()
				}
				user := owner
				if strings.Contains(step, "--force") {
					user = m
				}
				expect(t, user, 0, strings.ReplaceAll(step, "BOOKING", lockfile.ShortID(bookings[0].ID)))
			}
			resume()
			testrig.Eventually(t, "the keeper to put back what it will", func() bool {
				files, _ := filepath.Glob(locks.Path() + "/keepers/lease.*")
				return len(files) > 0
			})
			entries, err := locks.Scan(lockfile.Lease, lockfile.Booking)
			abortOn(t, err)
			var left []string
			for _, e := range entries {
				left = append(left, fmt.Sprint(e.Kind)+fmt.Sprint(e.Names))
			}
			slices.Sort(left)
			expectEqual(t, strings.Join(left, " "), c.left)
		})
	}
}

// backups counts a keeper's backups. Each has its record open, and the directory that has its markers.
func backups(keeper int, locks string) int {
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", keeper))
	return len(slices.DeleteFunc(descriptors, func(descriptor string) bool {
		target, _ := os.Readlink(descriptor)
		return !slices.Contains([]string{".lease", ".booking"}, filepath.Ext(target)) && target != filepath.Dir(locks)
	})) / 2
}

// expectRefusal fails if a newcomer gets a device. It is busy or at fault, by which records are back.
func expectRefusal(t *testing.T, m *testrig.Machine) {
	t.Helper()
	if result := m.Run(t, "run", "--", "true"); result.Code != 75 && !strings.Contains(result.Stderr, "was deleted") {
		t.Errorf("a device got a second holder: %+v", result)
	}
}
