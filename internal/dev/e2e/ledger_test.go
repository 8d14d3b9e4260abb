//go:build linux && cgo

package e2e

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/devtop/devtop/internal/dev/testrig"
	"github.com/devtop/devtop/internal/host/procinfo"
	"github.com/devtop/devtop/internal/host/self"
	"github.com/devtop/devtop/internal/usage/report"
)

func usageOf(t *testing.T, m *testrig.Machine, flags ...string) (map[string]report.Row, report.Report) {
	t.Helper()
	var r report.Report
	result := m.Run(t, append([]string{"report", "--json"}, flags...)...)
	if err := json.Unmarshal([]byte(result.Stdout), &r); err != nil {
		t.Fatalf("%v: %+v", err, result)
	}
	rows := map[string]report.Row{}
	for _, row := range r.Rows {
		rows[row.Name()] = row
	}
	return rows, r
}

func leaseKeepersOf(m *testrig.Machine) (pids []int) {
	all, _ := procinfo.PIDs()
	for _, pid := range all {
		if p, _ := procinfo.Find(pid); p.Command == string(self.Leases)+" "+m.Getenv("DEVTOP_LOCK_DIR") {
			pids = append(pids, pid)
		}
	}
	return pids
}

// stopwatch bounds a time from both sides, so that a slow machine widens the bounds and fails nothing.
type stopwatch struct{ before, after time.Time }

func timed(do func()) (w stopwatch) {
	w.before = time.Now()
	do()
	w.after = time.Now()
	return w
}

type bounds struct{ least, most float64 }

func between(start, end stopwatch, part float64) bounds {
	return bounds{part * end.before.Sub(start.after).Seconds(), part * end.after.Sub(start.before).Seconds()}
}

func (b bounds) plus(other bounds) bounds { return bounds{b.least + other.least, b.most + other.most} }

func (b bounds) expect(t *testing.T, what string, hours float64) {
	t.Helper()
	got := hours * 3600
	if t.Logf("%s: %.2f s; by the clock, %.2f to %.2f s", what, got, b.least, b.most); got < 0.98*b.least || got > 1.02*b.most {
		t.Errorf("%s is off by more than 2%%", what)
	}
}

func TestTheReportMatchesThreeUsersSchedule(t *testing.T) {
	t.Parallel()
	testrig.Race(t)
	m := testrig.NewMachine(t, "NVML_STANDIN_IDLE=2,3,4")
	a, b, c := m.As(t, 61001), m.As(t, 61002), m.As(t, 61003)
	start := func(m *testrig.Machine, flags string) (job runningJob, w stopwatch) {
		w = timed(func() { job = startJob(t, m, flags, reportAndWait); job.line() })
		return job, w
	}
	leased := timed(func() { a.Run(t, "lock", "0") }) // a busy GPU
	inside, _ := start(a, "-d 0")
	pair, pairBegan := start(b, "-d 1,2") // one busy, one idle
	share := fmt.Sprint("-d 3 --share ", testrig.Device(t, m.Snapshot(t), "cuda:3").MemoryTotalBytes.Or(0)/4, "b")
	first, firstBegan := start(c, share)
	second, secondBegan := start(c, share)
	var waiter runningJob
	queued := timed(func() { waiter = startJob(t, c, "-d 2 --wait", reportAndWait); awaitRecords(t, m, "wait", 1) })
	testrig.Eventually(t, "a look by each keeper", func() bool {
		rows, _ := usageOf(t, m, "--by", "device")
		return rows["cuda:0"].ObservedHours > 0 && rows["cuda:1"].ObservedHours > 0 && rows["cuda:3"].ObservedHours > 0 && time.Since(queued.after) > 6*time.Second
	})

	inside.finish()
	pairEnded := timed(func() { _ = pair.Process.Kill(); _ = pair.Wait(); waiter.line() })
	firstEnded := timed(func() { first.finish(); awaitRecords(t, m, "hold", 2) })
	secondEnded := timed(func() { // with its keeper, so only its record tells, to the second
		killAndAwait(t, keeperOf(t, second.Process.Pid))
		_ = second.Process.Kill()
		_ = second.Wait()
	})
	secondEnded.before = secondEnded.before.Add(-2 * time.Second)
	waiterEnded := timed(waiter.finish)
	unleased := timed(func() { a.Run(t, "unlock", "0") })
	testrig.Eventually(t, "the keepers to end", func() bool { return len(processesOf(m)) == 0 })
	waiterEnded.after = unleased.after
	unleased.after = time.Now() // its keeper may date the end as late as its next tick

	rows, all := usageOf(t, m)
	between(leased, unleased, 1).expect(t, "a lease with a job inside, held", rows["61001"].HeldHours)
	between(leased, unleased, 1).expect(t, "the same, busy", rows["61001"].BusyHours)
	between(leased, unleased, 70+6*95).expect(t, "the same, joules", 1000*rows["61001"].EnergyKWh.Or(0))
	between(pairBegan, pairEnded, 2).expect(t, "a killed job on two GPUs, held", rows["61002"].HeldHours)
	between(pairBegan, pairEnded, 1).expect(t, "the same, busy", rows["61002"].BusyHours)
	between(firstBegan, firstEnded, 0.25).plus(between(secondBegan, secondEnded, 0.25)).plus(between(pairEnded, waiterEnded, 1)).
		expect(t, "two shares and a short job, held", rows["61003"].HeldHours)
	between(queued, pairEnded, 1).expect(t, "its wait", rows["61003"].WaitedHours)
	if len(rows) != 3 || rows["61003"].BusyHours != 0 || all.SkippedLines != 0 || all.Total.UnlockedHours != 0 {
		t.Errorf("%+v", all)
	}
}

func TestAJobThatDiedWithItsKeeperCountsWhicheverCommandFindsThat(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"report", "env --shell bash"} {
		m := testrig.NewMachine(t, "NVML_STANDIN_IDLE=2")
		job := startJob(t, m, "-d 2", reportAndWait)
		job.line()
		killAndAwait(t, keeperOf(t, job.Process.Pid))
		job.finish()
		lastTouched := time.Now().Add(time.Minute) // so that the job need not really run for long
		abortOn(t, os.Chtimes(lockRecords(m, "hold")[0], lastTouched, lastTouched))
		expect(t, m, 0, command)
		if rows, _ := usageOf(t, m, "--by", "device"); rows["cuda:2"].HeldHours == 0 {
			t.Errorf("after %s: %+v", command, rows)
		}
	}
}

func TestSubmittedJobsAreInTheLedgerWithoutTheirArguments(t *testing.T) {
	t.Parallel()
	m := testrig.NewMachine(t, "NVML_STANDIN_IDLE=2")
	m.Run(t, "submit", "--", "sh", "-c", "sleep 1 # --token=secret")
	m.Run(t, "wait")
	files, _ := filepath.Glob(m.Getenv("DEVTOP_LOCK_DIR") + "/usage/*")
	if rows, _ := usageOf(t, m, "--by", "device"); rows["cuda:2"].HeldHours*3600 < 0.99 || len(files) != 1 {
		t.Fatalf("%+v in %q", rows, files)
	}
	if content, _ := os.ReadFile(files[0]); strings.Contains(string(content), "secret") {
		t.Errorf("%s", content)
	}
}

func TestUnlockedUseIsCountedOnceHoweverManyWatch(t *testing.T) {
	t.Parallel()
	testrig.Race(t)
	m := testrig.NewMachine(t, "NVML_STANDIN_GPUS=1", fmt.Sprint("NVML_STANDIN_PIDS=", testrig.Sleeper(t, "python")))
	began := time.Now()
	var monitors []*testrig.Terminal
	for range 3 {
		monitors = append(monitors, testrig.StartTerminal(t, m.Command(t, "--interval", "200ms"), 100, 30))
	}
	testrig.Eventually(t, "2 s of use", func() bool { _, r := usageOf(t, m); return r.Total.UnlockedHours*3600 >= 2 })
	monitors[0].Type("U")
	monitors[0].WaitFor(t, "UNLOCKED")
	monitors[0].Type("\x1b[C")
	monitors[0].WaitUntil(t, "rows of devices", func(screen string) bool {
		return hasRow(screen, "cuda:0", "100%") && strings.Contains(screen, "usage by device")
	})
	for _, monitor := range monitors {
		monitor.Type("q")
		monitor.Wait(t)
	}
	_, r := usageOf(t, m)
	if held := r.Total.HeldHours; held > time.Since(began).Hours() || math.Abs(held-r.Total.WitnessedHours) > 1e-7 || math.Abs(held-r.Total.BusyHours) > 1e-7 {
		t.Errorf("in %v: %+v", time.Since(began), r)
	}
}

func TestALedgerThatCannotBeWrittenStopsNoJob(t *testing.T) {
	t.Parallel()
	m := testrig.NewMachine(t, "NVML_STANDIN_IDLE=2")
	putFile(t, m, "locks/usage", "in the way")
	if r := m.Run(t, "run", "--", "true"); r.Code != 0 || r.Stderr != "" {
		t.Errorf("%+v", r)
	}
	awaitRecords(t, m, "hold", 0)
	if r := m.Run(t, "doctor"); !hasRow(r.Stdout, "FAULT", "ledger") {
		t.Error(r.Stdout)
	}
}

func TestOnlyAnIdleObservedLeaseGoesToAWaiter(t *testing.T) {
	t.Parallel()
	testrig.Race(t)
	notebook := testrig.Sleeper(t, "python")
	m := testrig.NewMachine(t, "NVML_STANDIN_IDLE=1,2,3,4,5", fmt.Sprintf("NVML_STANDIN_PROCS=3:%d:9000:0", notebook))
	abortOn(t, os.WriteFile(m.Dir+"/system/config.toml", []byte("[limits]\nidle_release = \"2s\"\n"), 0o644))
	owner, other := m.As(t, 61001), m.As(t, 61002)
	events := m.Dir + "/tmp/events"
	abortOn(t, os.MkdirAll(owner.Getenv("XDG_CONFIG_HOME")+"/devtop", 0o755))
	abortOn(t, os.WriteFile(owner.Getenv("XDG_CONFIG_HOME")+"/devtop/config.toml", []byte("notify = 'echo \"$DEVTOP_EVENT $DEVTOP_MESSAGE\" >> "+events+"'\n"), 0o644))
	// Busy, idle, idle but not wanted, idle with memory, unreadable, and idle but not enough for its waiter.
	if r := owner.Run(t, "lock", "0,1,2,3,4,5"); r.Code != 0 {
		t.Fatalf("%+v", r)
	}
	testrig.Eventually(t, "a keeper", func() bool { return len(leaseKeepersOf(m)) == 1 })
	killAndAwait(t, leaseKeepersOf(m)[0])
	for _, device := range []string{"0", "3", "4", "0,5"} {
		startJob(t, other, "--wait -d "+device, reportAndWait)
	}
	if r := other.Run(t, "run", "-d", "1", "--timeout", "4s", "--wait", "--", "true"); r.Code == 0 {
		t.Fatalf("a lease with no keeper was ended: %+v", r)
	}

	owner.With("NVML_STANDIN_FAULT=failing:4").Run(t, "queue") // starts the keeper again
	if r := other.Run(t, "run", "-d", "1", "--wait", "--", "true"); r.Code != 0 {
		t.Fatalf("%+v", r)
	}
	var told string
	testrig.Eventually(t, "the news", func() bool {
		content, _ := os.ReadFile(events)
		told = string(content)
		return strings.Contains(told, "lease_ended")
	})
	warnings, end, _ := strings.Cut(told, "lease_ended")
	if !hasRow(warnings, "lease_expiring", "cuda:1", "idle_release") || !hasRow(warnings, "cuda:3", "process") || !hasRow(end, "cuda:1 has ended", "61002 was waiting") {
		t.Error(told)
	}
	if r := owner.Run(t, "queue"); !hasRow(r.Stdout, "lease", "cuda:0,2-5") || !strings.Contains(r.Stderr, "was waiting") {
		t.Errorf("%+v", r)
	}
	if maps, _ := os.ReadFile(fmt.Sprintf("/proc/%d/maps", leaseKeepersOf(m)[0])); len(maps) == 0 || strings.Contains(string(maps), "libnvidia-ml") {
		t.Errorf("the keeper has loaded the driver:\n%s", maps)
	}
}

func TestIdleTimeIsRemembered(t *testing.T) {
	t.Parallel()
	m := testrig.NewMachine(t, "NVML_STANDIN_IDLE=2")
	m.Run(t, "lock", "2")
	var status string
	testrig.Eventually(t, "a sample", func() bool {
		files, _ := filepath.Glob(m.Getenv("DEVTOP_LOCK_DIR") + "/keepers/lease.*")
		status = strings.Join(files, "")
		content, _ := os.ReadFile(status)
		return strings.Contains(string(content), testrig.GPUUUID(2))
	})
	keeper := leaseKeepersOf(m)[0]
	abortOn(t, syscall.Kill(keeper, syscall.SIGSTOP))
	since := time.Now().Add(-50 * time.Hour)
	sample := `{"v":1,"seen":%q,"idle_since":{%q:%q}}`
	abortOn(t, os.WriteFile(status, fmt.Appendf(nil, sample, time.Now().Format(time.RFC3339), testrig.GPUUUID(2), since.Format(time.RFC3339)), 0o644))
	want := "idle since " + since.UTC().Format("Monday 15:04")
	m = m.With("TZ=UTC")
	for _, command := range []string{"list", "queue"} {
		if r := m.Run(t, command); !hasRow(r.Stdout, "cuda:2", want) {
			t.Errorf("%+v", r)
		}
	}
	testrig.StartTerminal(t, m.Command(t), 200, 40).WaitFor(t, want)
	killAndAwait(t, keeper)
	if r := m.Run(t, "list"); strings.Contains(r.Stdout, "idle since") {
		t.Errorf("a dead keeper's word counts: %+v", r)
	}
}

func TestReportAddsUpHosts(t *testing.T) {
	t.Parallel()
	m := sshStandIn(t)
	one, _ := usageOf(t, m, "--demo", "--until", "yesterday", "--since", time.Now().AddDate(0, 0, -9).Format(time.DateOnly))
	both, r := usageOf(t, m, "--demo", "--until", "yesterday", "--since", time.Now().AddDate(0, 0, -9).Format(time.DateOnly), "--host", "alpha,beta")
	if held := one["usera"].HeldHours; held == 0 || math.Abs(both["usera"].HeldHours-2*held) > 1e-6 || len(r.Hosts) != 2 {
		t.Errorf("one host: %+v\nboth: %+v", one, r)
	}
}
