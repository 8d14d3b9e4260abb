//go:build linux && cgo

package e2e

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/dev/testrig"
	"github.com/devtop/devtop/internal/host/sysfs"
)

func TestLingeringMemoryDoesNotCostALargeJobItsTurn(t *testing.T) {
	t.Parallel()
	m, s := idleGPUs(t, 4), newSweep(t)
	s.atExit = `sleep 0.5 2>&- & echo "PROCS=${DEVTOP_DEVICES#cuda:}:$!:20000" >> "$NVML_STANDIN_CONTROL"`
	s.add(m.As(t, userA), "small", "", 4)
	s.add(m.As(t, userA), "small", "", 10)
	s.atExit = "true"
	s.add(m.As(t, userB), "large", "-n 4", 1)
	for ended := 0; !slices.Contains(s.started(), "large"); ended++ {
		s.awaitStarted(ended + 1)
		s.endOne()
		testrig.Eventually(t, "its memory to linger", func() bool {
			control, _ := os.ReadFile(m.Getenv("NVML_STANDIN_CONTROL"))
			return strings.Count(string(control), "PROCS") > ended || slices.Contains(s.started(), "large")
		})
	}
	// The sweep's first waiter is ahead of it, and starts unless all four jobs end before it has a device.
	if place := slices.Index(s.started(), "large"); place > 4+4 {
		t.Errorf("%d small jobs went first", place)
	}
	s.finish()
}

func TestUseThatLastsEndsTheGathering(t *testing.T) {
	t.Parallel()
	m, s := idleGPUs(t, 2), newSweep(t)
	first := startJob(t, m, "-d 0", reportAndWait)
	first.line()
	s.add(m.As(t, userA), "large", "-n 2", 1)
	s.add(m.As(t, userB), "small", "", 1)
	m.Control(t, "SET=0:mem=20000")
	first.finish()
	s.awaitStarted(1)
	expectEqual(t, s.started()[0], "small")
	m.Control(t)
	s.finish()
}

func TestAWaiterFarBackLooksAtNothingYetStaysAlive(t *testing.T) {
	t.Parallel()
	m, s := idleGPUs(t, 1), newSweep(t)
	s.add(m, "first", "", 1)
	s.add(m, "next", "", 16)
	last, calls := traced(m, "calls")
	s.add(last, "last", "", 1)
	atRest := calls()
	expectEqual(t, driverIsOpen(atRest), false)
	for served := 2; served <= 5; served++ {
		s.endOne()
		s.awaitStarted(served)
	}
	queued := time.Now()
	testrig.Eventually(t, "every waiter to be listed after its record would have gone stale", func() bool {
		if time.Since(queued) < lockfile.WaiterSilence {
			return false
		}
		return strings.Contains(m.Run(t, "queue").Stdout, "waiting #13 ")
	})
	expectEqual(t, calls(), atRest)
	s.finish()
	expectEqual(t, s.started()[17], "last")
	awaitRecords(t, m, "", 0)
}

func TestOnlyAWaiterThatNeedsTheDriverKeepsItOpen(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		control, holder string
		open            bool
	}{
		"behind a lock":               {"", "lock 0", false},
		"behind use with no lock":     {"SET=0:mem=20000", "list", true},
		"where it is slow to restart": {"FAULT=no-persistence", "lock 0", true},
	} {
		m, s := idleGPUs(t, 1), newSweep(t)
		m.Control(t, c.control)
		expect(t, m.As(t, userA), 0, c.holder)
		waiter, calls := traced(m, "calls")
		s.add(waiter, "job", "", 1)
		if driverIsOpen(calls()) != c.open {
			t.Errorf("%s: want open to be %v after\n%s", name, c.open, calls())
		}
		m.Control(t)
		expect(t, m.As(t, userA), 0, "unlock --all")
		s.finish()
	}
}

func TestAWaiterThatIsNextUpStartsItsDriverBeforeItsTurn(t *testing.T) {
	t.Parallel()
	m, s := idleGPUs(t, 3), newSweep(t)
	s.add(m, "holder", "-n 3", 1)
	s.add(m.As(t, userA), "slow", "", 1)
	s.add(m.As(t, userB), "second", "", 1)
	third, thirdsCalls := traced(m.As(t, userB), "third")
	s.add(third, "third", "", 1)
	fourth, fourthsCalls := traced(m.As(t, userB), "fourth")
	s.add(fourth, "fourth", "", 1)
	starts, atRest := strings.Count(thirdsCalls(), "nvmlInit"), fourthsCalls()

	expectNoError(t, s.jobs[1].Process.Signal(syscall.SIGSTOP))
	s.endOne()
	testrig.Eventually(t, "the third to start its driver, and to close it as its turn does not come", func() bool {
		calls := thirdsCalls()
		return strings.Count(calls, "nvmlInit") > starts && !driverIsOpen(calls)
	})
	expectEqual(t, fourthsCalls(), atRest)
	expectNoError(t, s.jobs[1].Process.Signal(syscall.SIGCONT))
	s.finish()
}

func TestWaitersOnALargeServerStayWithinTheLimitOnProcesses(t *testing.T) {
	t.Parallel()
	const waiters, mostThreads, uid = 12, 14, 61077 // a uid of its own, as the limit counts all its threads
	m, s := idleGPUs(t, 32), newSweep(t)
	expect(t, m, 0, "lock -n 32")
	script := fmt.Sprintf("#!/bin/bash\nulimit -u %d\nGOMAXPROCS=128 exec %s \"$@\"\n", waiters*4096/150, testrig.Binary(t))
	s.binary = m.WriteFile(t, "limited", script)
	for range waiters - 1 {
		s.add(m.As(t, uid), "$GOMAXPROCS", "-n 32", 1)
	}
	// On a busy machine, many of a waiter's calls can still be under way when it joins the queue.
	var late []string
	for gpu := range 20 {
		late = append(late, fmt.Sprint("hang:", gpu))
	}
	m.Control(t, "FAULT="+strings.Join(late, ","))
	s.add(m.As(t, uid), "$GOMAXPROCS", "-n 32", 1)
	m.Control(t)
	for _, job := range s.jobs {
		testrig.Eventually(t, "few threads", func() bool {
			threads, err := strconv.Atoi(sysfs.Dir(fmt.Sprint("/proc/", job.Process.Pid)).Pairs("status", ":")["Threads"])
			return err == nil && threads <= mostThreads
		})
	}
	expect(t, m, 0, "unlock --all")
	s.finish()
	expectEqual(t, s.started()[0], "128")
}

func TestAWaiterForAnyDeviceIsNotSlowedByThoseForAnother(t *testing.T) {
	t.Parallel()
	m, s := idleGPUs(t, 2), newSweep(t)
	m.Control(t, "SET=1:mem=20000")
	s.add(m, "first", "-d 0", 1)
	for i := range 12 { // each unlike the others, so that they form no line
		s.add(m, "named", fmt.Sprintf("-d 0 --min-free %dM", i+1), 1)
	}
	s.add(m, "$DEVTOP_DEVICES", "", 1)
	m.Control(t)
	s.awaitStarted(2)
	expectEqual(t, s.started()[1], "cuda:1")
	s.finish()
}

func TestAColleagueIsToldTheirTruePlace(t *testing.T) {
	t.Parallel()
	m, s := idleGPUs(t, 1), newSweep(t)
	s.add(m.As(t, userA), "sweep", "", 1)
	s.add(m.As(t, userA), "sweep", "", 12)
	s.add(m.As(t, userB), "colleague", "", 1)
	if said := s.complaints[13].String(); !strings.Contains(said, "#2 in the queue") {
		t.Errorf("the colleague was told %q", said)
	}
	_, waiters := readQueue(t, m)
	expectEqual(t, [2]int{waiters[1].UID, waiters[1].Place}, [2]int{userB, 2})
	for served := 2; served <= 3; served++ {
		s.endOne()
		s.awaitStarted(served)
	}
	expectEqual(t, s.started()[2], "colleague")
	for _, job := range s.jobs {
		_ = job.Process.Kill()
	}
}

func TestAStoppedOrKilledWaiterDoesNotHoldUpItsLine(t *testing.T) {
	t.Parallel()
	m, s := idleGPUs(t, 1), newSweep(t)
	for _, label := range []string{"first", "stopped", "killed", "killed", "killed", "last"} {
		s.add(m, label, "", 1)
	}
	expectNoError(t, s.jobs[1].Process.Signal(syscall.SIGSTOP))
	for _, job := range s.jobs[2:5] {
		expectNoError(t, job.Process.Kill())
	}
	s.endOne()
	s.awaitStarted(2)
	expectNoError(t, s.jobs[1].Process.Signal(syscall.SIGCONT))
	s.endOne()
	s.awaitStarted(3)
	expectEqual(t, strings.Join(s.started(), " "), "first last stopped")
}

func TestQueueShowsIDsOwnCommandsAndEstimates(t *testing.T) {
	t.Parallel()
	root, s := idleGPUs(t, 1), newSweep(t)
	a, b := root.As(t, userA), root.As(t, userB)
	s.add(a, "secret1", "--time 2h", 1)
	s.add(a, "secret2", "--time 30m", 1)
	s.add(a, "secret3", "", 1)
	s.add(a, "secret4", "", 1)
	holders, waiters := readQueue(t, a)
	expectEqual(t, holders[0].PID, s.jobs[0].Process.Pid)
	expectEqual(t, waiters[0].PID, s.jobs[1].Process.Pid)
	expectEqual(t, waiters[0].CommandLine, "bash -c echo secret2; read -r _; true")
	expectEqual(t, time.Until(holders[0].Ends).Round(time.Hour), 2*time.Hour)
	expectEqual(t, waiters[0].EstimatedStart, holders[0].Ends)
	expectEqual(t, waiters[1].EstimatedStart, holders[0].Ends.Add(30*time.Minute))
	expectEqual(t, waiters[2].EstimatedStart.IsZero(), true)
	expect(t, a, 0, "queue", waiters[0].ShortID, "echo secret1", "starts by ")

	records := ""
	for _, path := range lockRecords(root, "") {
		content, _ := os.ReadFile(path)
		records += string(content)
	}
	expectEqual(t, strings.Contains(records+expect(t, b, 0, "queue")+expect(t, b, 0, "queue --json"), "secret"), false)

	s.endOne()
	s.awaitStarted(2)
	holders, _ = readQueue(t, a)
	expectEqual(t, holders[0].ShortID, waiters[0].ShortID)
	s.finish()
}

func TestAUserPastTheLimitOnWaitersIsRefused(t *testing.T) {
	t.Parallel()
	m := idleGPUs(t, 1)
	expect(t, m.As(t, userA), 0, "lock 0")
	locks, key := lockfile.At(m.Getenv("DEVTOP_LOCK_DIR")), testrig.GPUUUID(0)
	var handles []*lockfile.Handle
	for i := range 2000 {
		handle, err := locks.Publish(lockfile.Record{Kind: lockfile.Wait, Devices: []string{key}, Count: 1, Since: int64(i + 1)})
		expectNoError(t, err)
		defer handle.Close()
		handles = append(handles, handle)
		expectNoError(t, os.Chtimes(handle.File().Name(), time.Time{}, time.Now().Add(time.Hour)))
	}
	expect(t, m, 75, "run --wait -- true", "2000 waiters, which is the limit")
	expect(t, m.As(t, userB), 75, "run --timeout 1ms -- true", "#2 in the queue")
	expectNoError(t, handles[1000].Close())
	expect(t, m, 75, "run --timeout 1ms -- true", "timed out")
}

func TestASweepLeavesTheTerminalQuiet(t *testing.T) {
	t.Parallel()
	m := idleGPUs(t, 8).With("DEVTOP="+testrig.Binary(t), "PS1=")
	terminal := testrig.StartTerminal(t, m.Program(t, "bash", "--norc", "-i"), 200, 100)
	terminal.Type("mkfifo go; exec 9<>go; sweep() { for seed in $(seq $1); do $DEVTOP run --wait -- sh -c 'read -r _' <&9 & done; }; sweep 8\n")
	awaitRecords(t, m, ".hold", 8)
	terminal.Type("sweep 22\n")
	awaitRecords(t, m, ".wait", 22)
	terminal.WaitFor(t, "in the queue")
	terminal.Type("seq 30 >&9; wait; $DEVTOP run -n 8 --wait -- echo all ended.\n")
	terminal.WaitFor(t, "running on cuda:0-7")
	var messages []string
	for line := range strings.Lines(terminal.Screen()) {
		if strings.Contains(line, "devtop:") && !strings.Contains(line, "driver to start") { // which a busy machine makes slow
			messages = append(messages, strings.TrimSpace(line))
		}
	}
	// One that is slow to publish can go ahead of another that has spoken.
	if len(messages) > 6 || slices.ContainsFunc(messages, func(line string) bool { return len(line) > 120 }) {
		t.Errorf("got\n%s", strings.Join(messages, "\n"))
	}
}
