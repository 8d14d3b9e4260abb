//go:build linux && cgo

package e2e

import (
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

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
		keepers = append(keepers, keeperOf(t, m, job.Process.Pid))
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

// leaseKeeper returns the keeper of the user's leases, once it has seen them.
func leaseKeeper(t *testing.T, m *testrig.Machine, uid int) (keeper int) {
	t.Helper()
	testrig.Eventually(t, "the keeper to look at the devices", func() bool {
		return slices.ContainsFunc(lockfile.At(m.Getenv("DEVTOP_LOCK_DIR")).Sightings(), func(s lockfile.Sighting) bool { return s.UID == uid })
	})
	pids, _ := procinfo.PIDs()
	for _, pid := range pids {
		if p, _ := procinfo.Find(pid); p.UID == uid && p.Command == "devtop-leases "+m.Getenv("DEVTOP_LOCK_DIR") {
			keeper = pid
		}
	}
	if keeper == 0 {
		t.Fatal("no process keeps the leases")
	}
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
	keeper := leaseKeeper(t, m, userA)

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

func TestAReleasedDevtopsJobKeepsItsDeviceWhenTheDirectoryIsDeleted(t *testing.T) {
	m, s := idleGPUs(t, 1), newSweep(t)
	s.binary = testrig.Released(t)
	s.add(m, "old", "", 1)
	expectNoError(t, os.RemoveAll(m.Getenv("DEVTOP_LOCK_DIR")))
	expectRefusal(t, m)
	s.finish()
}

func TestAKeeperThatIsSlowToExitKeepsNoDevice(t *testing.T) {
	m, s := idleGPUs(t, 1), newSweep(t)
	s.binary = testrig.Released(t)
	s.add(m, "old", "", 1)
	keeper := keeperOf(t, m, s.jobs[0].Process.Pid)
	expectNoError(t, syscall.Kill(keeper, syscall.SIGSTOP))
	defer killAndAwait(t, keeper)
	s.finish()
	expectNoError(t, os.RemoveAll(m.Getenv("DEVTOP_LOCK_DIR")))
	expect(t, m, 0, "run -- true")
}

// expectRefusal fails if a newcomer gets a device. It is busy or at fault, by which records are back.
func expectRefusal(t *testing.T, m *testrig.Machine) {
	t.Helper()
	if result := m.Run(t, "run", "--", "true"); result.Code != 75 && !strings.Contains(result.Stderr, "was deleted") {
		t.Errorf("a device got a second holder: %+v", result)
	}
}
