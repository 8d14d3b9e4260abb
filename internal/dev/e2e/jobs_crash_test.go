//go:build linux && cgo

package e2e

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/devtop/devtop/internal/dev/testrig"
	"github.com/devtop/devtop/internal/job"
)

var (
	crashKills = flag.Int("kills", 30, "how many runners, parents and submitters the crash test kills")
	crashSeed  = flag.Uint64("seed", 1, "the crash test's seed")
)

const crashSweep = 3

// crashScript is the job {i} of a sweep. The third of each fails. The directory shows a shared GPU.
const crashScript = `echo start-%[1]d-{i} >> trace; mkdir $DEVTOP_DEVICES || echo clash >> trace; sleep 0.%02[2]d; rmdir $DEVTOP_DEVICES
[ {i} != 3 ] || exit 1; echo end-%[1]d-{i} >> trace`

func TestNoKillMakesAJobRunTwiceOrBeForgotten(t *testing.T) {
	t.Parallel()
	m, random := jobMachine(t, 4), rand.New(rand.NewPCG(*crashSeed, 0))
	killed, printed := map[string]int{}, map[int]string{}
	submitTook := 50 * time.Millisecond
	for sweep := 0; killed["submit"]+killed["devtop-runner"]+killed["devtop-job"] < *crashKills; sweep++ {
		victim := []string{"submit", "devtop-runner", "devtop-job"}[random.IntN(3)]
		script, moment, choice := fmt.Sprintf(crashScript, sweep, random.IntN(10)), random.Float64(), random.IntN(1000)
		var ids bytes.Buffer
		submit := m.Command(t, "submit", "--each", fmt.Sprint("i=1..", crashSweep), "--", "sh", "-c", script)
		submit.Stdout = &ids
		began := time.Now()
		expectNoError(t, submit.Start())
		if victim == "submit" {
			time.Sleep(time.Duration(moment * float64(submitTook)))
			_ = submit.Process.Kill()
		}
		if err := submit.Wait(); err == nil {
			submitTook = time.Since(began)
		} else if submit.ProcessState.Exited() {
			t.Fatal("submit:", err)
		} else {
			killed[victim]++
		}
		for i, word := range strings.Fields(ids.String()) {
			id, _ := strconv.Atoi(word)
			if printed[id] != "" {
				t.Errorf("id %d was given out twice", id)
			}
			printed[id] = fmt.Sprintf("%d-%d", sweep, i+1)
		}
		time.Sleep(time.Duration(moment * float64(min(3*submitTook, 500*time.Millisecond))))
		if pids := titled(m, victim); len(pids) > 0 && syscall.Kill(pids[choice%len(pids)], syscall.SIGKILL) == nil {
			killed[victim]++
		}
		if sweep%20 == 19 { // keeps the queue short, so that the last wait is
			m.Run(t, "wait")
		}
	}
	m.Run(t, "wait")
	awaitNoProcesses(t, m)
	ids := len(printed)
	t.Logf("seed %d: killed %v; %d ids printed; jobs: %s", *crashSeed, killed, ids, job.Tally(checkCrashedJobs(t, m, printed)))
	expect(t, m, 0, "run -n 4 -- true")
}

func checkCrashedJobs(t *testing.T, m *testrig.Machine, printed map[int]string) map[job.State]int {
	trace, counts, sweeps := map[string]int{}, map[job.State]int{}, map[int]int{}
	for _, word := range strings.Fields(wordsIn(m, "trace")) {
		if trace[word]++; trace[word] > 1 || word == "clash" {
			t.Errorf("a job ran twice, or shared a GPU: %s", word)
		}
	}
	for _, j := range listedJobs(t, m, "") {
		_, rest, _ := strings.Cut(j.Command, "start-")
		token, _, _ := strings.Cut(rest, " ")
		started, ended, fails := trace["start-"+token] > 0, trace["end-"+token] > 0, strings.HasSuffix(token, "-3")
		if truthful := j.State == job.Done && ended || j.State == job.Failed && started && fails || j.State == job.Lost; !truthful {
			t.Errorf("job %d started: %v, ended well: %v, but is %+v", j.ID, started, ended, j)
		}
		if printed[j.ID] == token {
			delete(printed, j.ID)
		}
		delete(trace, "start-"+token)
		delete(trace, "end-"+token)
		counts[j.State]++
		sweeps[j.Submission]++
	}
	for first, size := range sweeps {
		if size != crashSweep {
			t.Errorf("the sweep from job %d has %d jobs", first, size)
		}
	}
	if len(printed)+len(trace) > 0 || counts[job.Done] == 0 {
		t.Errorf("forgotten ids: %v; ran with no record: %v; done: %d", printed, trace, counts[job.Done])
	}
	return counts
}
