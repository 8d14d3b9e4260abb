//go:build linux && cgo

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/dev/testrig"
	"github.com/devtop/devtop/internal/usage"
	"github.com/devtop/devtop/internal/usage/why"
)

const (
	wellUsed = "0:load=100,0:sm=88,0:tensor=55,0:dram=35,0:activity=45,0:power=690"
	withGaps = "0:load=30,0:sm=25,0:tensor=15,0:dram=10,0:activity=13,0:power=250"
)

func whyMachine(t *testing.T, gpus int) *testrig.Machine {
	testrig.NVML(t)
	return testrig.NewMachine(t, fmt.Sprint("NVML_STANDIN_GPUS=", gpus), "NVML_STANDIN_IDLE=all").Controlled(t)
}

// startRank starts a shell that sleeps while each of the commands runs below it, and returns its PID.
func startRank(t *testing.T, m *testrig.Machine, workers ...string) int {
	cmd := m.Program(t, "sh", "-c", `exec 3>>"$HOST_DEV/nvidiactl"; `+strings.Join(append(workers, "read _; kill 0"), " & "))
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	input, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { input.Close(); _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL); _ = cmd.Wait() })
	testrig.Eventually(t, "the rank to open the device", func() bool {
		target, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/3", cmd.Process.Pid))
		return strings.HasSuffix(target, "nvidiactl")
	})
	return cmd.Process.Pid
}

func askWhy(t *testing.T, m *testrig.Machine, args ...string) (report why.Report) {
	t.Helper()
	result := m.Run(t, append([]string{"why", "--json"}, args...)...)
	if err := json.Unmarshal([]byte(result.Stdout), &report); err != nil || result.Code != 0 || report.Version != 1 {
		t.Fatalf("%v: %+v", err, result)
	}
	return report
}

// expectWhy takes each device's diagnosis as "cuda:0=starved+cpu".
func expectWhy(t *testing.T, report why.Report, want ...string) {
	t.Helper()
	var got []string
	for _, d := range report.Devices {
		words := d.ID + "=" + string(d.Verdict)
		for _, f := range d.Findings {
			words += "+" + string(f.Kind)
		}
		got = append(got, words)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v\n%+v", got, want, report.Devices)
	}
}

func TestWhyFindsWorkersThatAreFlatOut(t *testing.T) {
	t.Parallel()
	m := whyMachine(t, 2)
	// They share a core, which costs the other tests less. A worker that is always ready to run is busy too.
	spin := `taskset -c "$(taskset -cp $$ | grep -oE '[0-9]+$')" sh -c 'while :; do :; done'`
	rank := startRank(t, m, spin, spin, "sleep 600")
	m.Control(t, fmt.Sprintf("PROCS=0:%d:9000:0", rank), "SET="+withGaps)
	var report why.Report
	// The kernel counts a wait for a core only once it is over. Until then, an overloaded host alone is blamed.
	testrig.Eventually(t, "the workers to be blamed", func() bool {
		report = askWhy(t, m, "--for", "3s", "--pid", strconv.Itoa(rank))
		expectWhy(t, report, "cuda:0=starved+cpu")
		return strings.Contains(report.Devices[0].Findings[0].Evidence, "workers are too busy")
	})
	if d := report.Devices[0]; d.Job.PID != rank || d.Advice == "" {
		t.Errorf("%+v", d)
	}
}

// directReader returns a command that reads a file past the page cache, again and again.
func directReader(t *testing.T, m *testrig.Machine) string {
	file := filepath.Join(m.Dir, "shard")
	if made := testrig.Finish(t, m.Program(t, "dd", "if=/dev/zero", "of="+file, "bs=1M", "count=256", "oflag=direct")); made.Code != 0 {
		t.Skip("the temporary directory is not on a disk: " + made.Stderr)
	}
	reader := filepath.Join(m.Dir, "reader.py")
	const source = "import mmap, os, sys\nfile, block = os.open(sys.argv[1], os.O_DIRECT), mmap.mmap(-1, 256 << 20)\nwhile os.preadv(file, [block], 0): pass\n"
	if err := os.WriteFile(reader, []byte(source), 0o644); err != nil {
		t.Fatal(err)
	}
	return testrig.Need(t, "python3") + " " + reader + " " + file
}

func TestWhyFindsAReaderThatWaitsForTheDisk(t *testing.T) {
	t.Parallel()
	haveTheDisk(t)
	m := whyMachine(t, 1)
	rank := startRank(t, m, directReader(t, m))
	m.Control(t, fmt.Sprintf("PROCS=0:%d:9000:0", rank), "SET="+withGaps)
	// On a crowded machine the reader may wait longer for a core than for the disk, for a while.
	testrig.Eventually(t, "the finding disk", func() bool {
		d := askWhy(t, m, "--for", "4s").Devices[0]
		t.Log(d.Diagnosis)
		return d.Verdict == usage.Starved && len(d.Findings) > 0 && d.Findings[0].Kind == usage.Disk && strings.Contains(d.Findings[0].Evidence, "reading")
	})
}

func TestWhyTellsALeakFromMemoryTakenAtOnce(t *testing.T) {
	t.Parallel()
	const mibPerSecond, total = 100, 81559
	m := whyMachine(t, 2)
	leaking, greedy := testrig.Sleeper(t, "python", "leak.py"), testrig.Sleeper(t, "vllm", "serve")
	began := time.Now()
	grow := func() {
		seconds, taken := time.Since(began).Seconds(), 2000
		if seconds > 10 {
			taken = 70000
		}
		m.Control(t, fmt.Sprintf("PROCS=0:%d:%.0f:0,1:%d:%d:0", leaking, 4000+seconds*mibPerSecond, greedy, taken),
			"SET="+strings.ReplaceAll(wellUsed, "0:", "all:"))
	}
	grow()
	var out strings.Builder
	cmd := m.Command(t, "why", "--json", "--for", "22s")
	cmd.Stdout = &out
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	var report why.Report
	for report.Version == 0 {
		select {
		case <-time.After(200 * time.Millisecond):
			grow()
		case err := <-done:
			if err != nil || json.Unmarshal([]byte(out.String()), &report) != nil {
				t.Fatal(err, out.String())
			}
		}
	}
	expectWhy(t, report, "cuda:0=working+leak", "cuda:1=working")
	want := (total - 4000 - time.Since(began).Seconds()*mibPerSecond) / mibPerSecond
	if f := report.Devices[0].Findings[0]; f.FullInSeconds < 0.8*want || f.FullInSeconds > 1.2*want || !strings.Contains(f.Evidence, "will be full in") {
		t.Errorf("want about %.0f s: %+v", want, f)
	}
}

func TestWhyFindsNothingInAPowerCapOrAnIdleLink(t *testing.T) {
	t.Parallel()
	m := whyMachine(t, 3)
	m.Control(t, fmt.Sprintf("PROCS=0:%d:9000:0,1:%d:9000:0,2:%d:9000:0", testrig.Sleeper(t), testrig.Sleeper(t), testrig.Sleeper(t)),
		"SET="+wellUsed+",0:reasons=4,1:load=0,1:gen=1,"+strings.ReplaceAll(wellUsed, "0:", "2:")+",2:reasons=64,2:gen=1")
	expectWhy(t, askWhy(t, m, "--for", "4s"), "cuda:0=working", "cuda:1=idle", "cuda:2=working+throttled+slow_link")
}

// The first release recorded the sample on the stand-in: two ranks of one job, and another job.
func TestWhyExplainsARecordingWithNoCountersOrTrees(t *testing.T) {
	t.Parallel()
	const late = "23794" // the rank on cuda:1
	m := testrig.NewMachine(t)
	file, err := filepath.Abs("testdata/no-counters.jsonl.gz")
	abortOn(t, err)
	report := askWhy(t, m, "--replay", file)
	expectWhy(t, report, "cuda:0=waiting", "cuda:1=starved+straggler", "cuda:2=working")
	if d := report.Devices[2]; !d.TrueLoadEstimated || !d.Job.Partial {
		t.Errorf("%+v", d)
	}
	expectWhy(t, askWhy(t, m, "--replay", file, "0"), "cuda:0=waiting")
	expectWhy(t, askWhy(t, m, "--replay", file, "--pid", late), "cuda:0=waiting", "cuda:1=starved+straggler")
	expectWhy(t, askWhy(t, m, "--replay", file, "--for", "100ms", "GPU:2"), "cuda:2=unknown")
	if text := m.Run(t, "why", "--replay", file).Stdout; !strings.Contains(text, "cuda:1 is starved: idle 70% of ") || !strings.Contains(text, "  next  look at cuda:1\n") {
		t.Error(text)
	}
}

func TestWhyRefusesWhatItCannotAnswer(t *testing.T) {
	t.Parallel()
	m := whyMachine(t, 1)
	for _, c := range []struct {
		args, message string
		code          int
	}{
		{"cuda:7", "there is no cuda:7", 2},
		{"cpu", "not the CPU", 2},
		{"--for 10", "has no unit", 2},
		{"--pid 0", "1 or more", 2},
		{"--pid 4194305", "process 4194305", 1},
		{"--replay none.jsonl", "none.jsonl", 1},
		{"--job 99", "99", 2},
		{"--job 1 --pid 5", "cannot go with", 2},
		{"--replay x --demo", "cannot go with", 2},
	} {
		if r := m.Run(t, append([]string{"why"}, strings.Fields(c.args)...)...); r.Code != c.code || !strings.Contains(r.Stderr, c.message) || r.Stdout != "" {
			t.Errorf("%s: %+v", c.args, r)
		}
	}
	expectWhy(t, askWhy(t, m.With("NVML_STANDIN_GPUS=0"), "--for", "1h"))
}

func TestWhyExplainsASubmittedJobWhileItRunsAndAfter(t *testing.T) {
	t.Parallel()
	testrig.Race(t)
	m := whyMachine(t, 2)
	t.Cleanup(func() { m.Run(t, "cancel", "--all") })
	script := `echo "SET=` + strings.ReplaceAll(withGaps, "0:", "1:") + `" >>"$NVML_STANDIN_CONTROL"; : >started; until [ -e stop ]; do sleep 0.2; done`
	id := strings.TrimSpace(m.Run(t, "submit", "-d", "1", "--", "sh", "-c", script).Stdout)
	testrig.Eventually(t, "the job to start", func() bool { _, err := os.Stat(m.Dir + "/started"); return err == nil })
	expectWhy(t, askWhy(t, m, "--job", id, "--for", "8s"), "cuda:1=starved")

	if err := os.WriteFile(m.Dir+"/stop", nil, 0o644); err != nil || m.Run(t, "wait", id).Code != 0 {
		t.Fatal("the job did not end well", err)
	}
	m.Control(t)
	report := askWhy(t, m, "--job", id)
	expectWhy(t, report, "cuda:1=starved")
	if d := report.Devices[0]; d.CoveredSeconds < 2.5 || d.MeanUtilizationPercent != devices.Known(30.0) {
		t.Errorf("%+v", d)
	}
}

func TestWhyExplainsAnEndedJobOfTheDemo(t *testing.T) {
	t.Parallel()
	expect(t, testrig.NewMachine(t), 0, "why --demo --job 902", "cuda:6 is working: its load was 88%")
}

func TestARecordingHasJobsWithTheirTrees(t *testing.T) {
	t.Parallel()
	m := whyMachine(t, 1)
	rank := startRank(t, m, `sh -c 'sleep 600; :'`, "sleep 600")
	m.Control(t, fmt.Sprintf("PROCS=0:%d:9000:0", rank), "SET="+wellUsed)
	last := func(m *testrig.Machine) (s devices.Snapshot) {
		lines := strings.Split(m.Run(t, "record", "--count", "2", "--interval", "300ms").Stdout, "\n")
		if len(lines) < 2 || json.Unmarshal([]byte(lines[1]), &s) != nil || len(s.Jobs) != 1 {
			t.Fatal(lines)
		}
		return s
	}
	testrig.Eventually(t, "the rank and three workers", func() bool { return last(m).Jobs[0].Tree.Processes == 4 })
	s := last(m)
	if job := s.Jobs[0]; job.Tree.Partial || job.Tree.MemoryBytes.Or(0) == 0 || job.CPUQuota.Or(0) == 0 || job.Tree.ReadBytesPerSecond.Or(-1) < 0 {
		t.Errorf("%+v", job)
	}
	if d := testrig.Device(t, s, "cuda:0"); d.TrueLoadPercent != devices.Known(88.0) || d.TrueLoadEstimated {
		t.Errorf("true load %v", d.TrueLoadPercent)
	}
	if seen := last(m.As(t, 4242)).Jobs[0].Tree; seen.Processes != 4 || !seen.Partial || seen.ReadBytesPerSecond.Or(-1) != -1 || seen.MemoryBytes.Or(0) == 0 {
		t.Errorf("another user sees %+v", seen)
	}
	if listed := m.Snapshot(t); listed.Jobs != nil || listed.HostLoad != nil {
		t.Error("list reads more than it shows")
	}
}
