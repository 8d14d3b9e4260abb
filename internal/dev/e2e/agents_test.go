//go:build linux && cgo

package e2e

import (
	"bufio"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/devtop/devtop/internal/dev/testrig"
	"github.com/devtop/devtop/internal/host/procinfo"
)

var agentTests = flag.Int("agent-tests", 24, "how many tests the eight agents run")

func TestTheShareSettingAndAJobOverItsShare(t *testing.T) {
	t.Parallel()
	m := jobMachine(t, 1).Controlled(t)
	server := fmt.Sprintf("PROCS=0:%d:50000:30", testrig.Sleeper(t, "serve"))
	m.Control(t, server)
	putFile(t, m, "system/config.toml", `share = "8G"`)
	expect(t, m, 75, "run -- true", "share is ignored here", "--share 30G would fit")
	putFile(t, m, "home/.config/devtop/config.toml", `share = "8 gb"`)
	expect(t, m, 75, "run --share ALL -- true")
	expect(t, m, 75, "run --share 40G -d 0 -- true", "no room for 40.0G")
	expect(t, m, 75, "submit --share 4G --model l40s -- true", "its model is NVIDIA H100")
	expect(t, m, 0, "run --model h100 -- true")

	// The first job's limit must not reach one that it submits.
	expect(t, m, 0, "run --share 4G -- devtop submit --share 8G -- sleep 300")
	testrig.Eventually(t, "the job to start", func() bool { return listedJobs(t, m, "")[0].PID.Or(0) > 0 })
	pid := listedJobs(t, m, "")[0].PID.Or(0)
	expectEqual(t, strings.Contains(procinfo.Getenv(pid, "XLA_PYTHON_CLIENT_MEM_FRACTION"), "0.09"), true)
	m.Control(t, server, fmt.Sprintf("PROCS=0:%d:19500:30", pid))
	expect(t, m, 0, "list", "over share: ")
	expect(t, m, 0, "queue --json", `"over_share":true`)
	testrig.Eventually(t, "its log to say so", func() bool { return strings.Contains(m.Run(t, "logs", "1").Stdout, "more than its share of 8.0G") })
	expect(t, m, 0, "cancel 1")
	testrig.Eventually(t, "its record to say so", func() bool { return listedJobs(t, m, "")[0].OverShare })
}

// workstation is the witness of the agents' test. Sizes are in MiB.
type workstation struct {
	t *testing.T
	m *testrig.Machine
	// asking keeps the server from growing between a request's readings and its grant.
	asking sync.RWMutex

	mu                   sync.Mutex
	server, serverMiB    int
	capacity             int
	tests                map[int]*agentTest // by PID
	grants, mostPassed   int
	longestWait          time.Duration
	changed              time.Time
	fullness, mostOnCard float64 // the first is summed over seconds
}

type agentTest struct{ card, share, taken int }

// change edits what is on the cards, and returns what is promised or used on each.
func (w *workstation) change(edit func()) [2]int {
	w.mu.Lock()
	defer w.mu.Unlock()
	sum := func() [2]int {
		cards := [2]int{w.serverMiB}
		for _, test := range w.tests {
			cards[test.card] += test.share
		}
		return cards
	}
	before := sum()
	w.fullness += time.Since(w.changed).Seconds() * float64(before[0]+before[1]) / float64(2*w.capacity)
	w.changed = time.Now()
	edit()
	words := []string{fmt.Sprintf("PROCS=0:%d:%d:30", w.server, w.serverMiB)}
	for pid, test := range w.tests {
		if test.taken > 0 {
			words = append(words, fmt.Sprintf("PROCS=%d:%d:%d:5", test.card, pid, test.taken))
		}
	}
	w.m.Control(w.t, words...)
	return sum()
}

func (w *workstation) runTest(random *rand.Rand) {
	test := &agentTest{share: 1024 * []int{2, 4, 4, 8, 8, 12, 20, 30}[random.IntN(8)]}
	cmd := w.m.Command(w.t, "run", "--wait", fmt.Sprint("--share=", test.share, "M"), "--", "sh", "-c", reportAndWait)
	input, _ := cmd.StdinPipe()
	output, _ := cmd.StdoutPipe()
	var grantsBefore int
	w.asking.RLock()
	w.change(func() { grantsBefore = w.grants })
	began, err := time.Now(), cmd.Start()
	if err == nil {
		_, err = fmt.Fscanf(bufio.NewReader(output), "cuda:%d\n", &test.card)
	}
	if err != nil {
		w.asking.RUnlock()
		w.t.Error("a test got no GPU:", err)
		return
	}
	onCard := w.change(func() {
		w.tests[cmd.Process.Pid] = test
		w.mostPassed, w.longestWait = max(w.mostPassed, w.grants-grantsBefore), max(w.longestWait, time.Since(began))
		w.grants++
	})[test.card]
	w.asking.RUnlock()
	time.Sleep(time.Duration(random.IntN(300)) * time.Millisecond) // it imports its framework
	w.change(func() {
		test.taken = test.share * (60 + random.IntN(40)) / 100
		w.mostOnCard = max(w.mostOnCard, float64(onCard)/float64(w.capacity))
	})
	time.Sleep(time.Duration(200+random.IntN(800)) * time.Millisecond)
	w.change(func() { delete(w.tests, cmd.Process.Pid) })
	_, _ = input.Close(), cmd.Wait()
}

func TestEightAgentsShareTwoCardsWithAServerThatGrows(t *testing.T) {
	t.Parallel()
	const agents, growths = 8, 4
	m := idleGPUs(t, 2).With("NVML_STANDIN_MODEL=l40s")
	w := &workstation{t: t, m: m, server: testrig.Sleeper(t, "serve"), serverMiB: 12 << 10, tests: map[int]*agentTest{}}
	w.capacity = int(m.Snapshot(t).Devices[1].MemoryFreeBytes.Or(0) >> 20)
	began := time.Now()
	w.changed = began
	var running sync.WaitGroup
	for agent := range agents {
		running.Go(func() {
			random, count := rand.New(rand.NewPCG(1, uint64(agent))), *agentTests/agents
			for i := range count {
				if size := (12 + 4*(i*(growths+1)/count)) << 10; agent == 0 && size != w.serverMiB {
					w.asking.Lock()
					w.change(func() { w.serverMiB = size })
					w.asking.Unlock()
				}
				w.runTest(random)
			}
		})
	}
	running.Wait()
	t.Logf("%d tests in %v; the fullest card at a grant was at %.1f%%, and both were %.0f%% full on average; the longest wait was %v, and saw at most %d other grants",
		w.grants, time.Since(began).Round(time.Second), 100*w.mostOnCard, 100*w.fullness/time.Since(began).Seconds(), w.longestWait.Round(time.Second/10), w.mostPassed)
	if w.mostOnCard > 1 || w.grants != *agentTests/agents*agents {
		t.Error("a card was overbooked, or a test did not run")
	}
}

func TestAFailedRunTakesItsWorkersWithIt(t *testing.T) {
	t.Parallel()
	const onGPU = ` sleep 300 >/dev/null 2>&1 & echo "PROCS=0:$!:100" >> "$NVML_STANDIN_CONTROL"; echo $!; `
	for _, c := range []struct {
		start, end string
		ended      bool
	}{
		{onGPU, "exit 3", true}, {"setsid" + onGPU, "kill -9 $$", true},
		{onGPU, "exit 0", false}, {"nohup" + onGPU, "exit 3", false}, {"set -m;" + onGPU, "exit 3", false},
		{"sleep 300 >/dev/null 2>&1 & echo $!; ", "exit 3", false},
	} {
		t.Run("", func(t *testing.T) {
			t.Parallel() // each waits for a supervisor's first second
			m := jobMachine(t, 1).Controlled(t)
			run := startJob(t, m, "--share 1G", c.start+"read -r _; "+c.end)
			worker, err := strconv.Atoi(run.line())
			abortOn(t, err)
			testrig.Eventually(t, "the worker and the supervisor", func() bool {
				before := recordTime(m)
				time.Sleep(50 * time.Millisecond)
				return procinfo.Title(worker) == "sleep" && recordTime(m).After(before)
			})
			expect(t, m, 0, "queue", "["+filepath.Base(m.Dir)+"] bash -c")
			abortOn(t, run.input.Close())
			awaitRecords(t, m, ".hold", 0) // it is not collected yet, so any Linux tells how it ended
			if _, running := procinfo.Running(worker); running == c.ended {
				t.Errorf("after %s%s, the worker runs: %v", c.start, c.end, running)
			}
			_ = run.Wait()
		})
	}
}

// recordTime returns when a supervisor last touched the only hold.
func recordTime(m *testrig.Machine) time.Time {
	holds, _ := filepath.Glob(m.Getenv("DEVTOP_LOCK_DIR") + "/*.hold")
	if info, err := os.Stat(holds[0]); err == nil {
		return info.ModTime()
	}
	return time.Time{}
}
