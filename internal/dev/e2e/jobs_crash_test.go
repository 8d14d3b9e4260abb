//go:build linux && cgo

package e2e

import (
	"bytes"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/devtop/devtop/internal/dev/testrig"
	"github.com/devtop/devtop/internal/host/procinfo"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/store"
)

var (
	crashFaults = flag.Int("faults", 40, "how many faults the crash test causes")
	crashSeed   = flag.Uint64("seed", 1, "the crash test's seed")
)

const crashSweep, crashMachines = 3, 3

// crashScript is the job {i} of a sweep. The third of each fails. The directory shows a shared GPU.
const crashScript = `echo start-%[1]d-{i} >> trace; mkdir $DEVTOP_DEVICES || echo clash >> trace; sleep 0.%02[2]d; rmdir $DEVTOP_DEVICES
[ {i} != 3 ] || exit 1; echo end-%[1]d-{i} >> trace`

// crashRun is one machine of the crash test. A job on its CPU lasts throughout, so that some devtop
// process outlives each fault, and the queue must go on with no further command.
type crashRun struct {
	*testing.T
	m            *testrig.Machine
	random       *rand.Rand
	round, sweep int
	// lasting is that job's id.
	lasting    int
	submitTook time.Duration
	// printed has the jobs that submit has promised, by id.
	printed map[int]string
	counts  map[string]int
}

// crashKinds has each fault. It makes a submission of its own, and reports whether it struck.
var crashKinds = map[string]func(*crashRun) bool{
	"kill submit":       func(r *crashRun) bool { return r.submitWith(syscall.SIGKILL) },
	"stop submit":       func(r *crashRun) bool { return r.submitWith(syscall.SIGSTOP) },
	"kill runner":       func(r *crashRun) bool { return r.signalOne("devtop-runner", syscall.SIGKILL) },
	"stop runner":       func(r *crashRun) bool { return r.signalOne("devtop-runner", syscall.SIGSTOP) },
	"kill supervisor":   func(r *crashRun) bool { return r.signalOne("devtop-job", syscall.SIGKILL) },
	"stop supervisor":   func(r *crashRun) bool { return r.signalOne("devtop-job", syscall.SIGSTOP) },
	"kill steering":     func(r *crashRun) bool { return r.steerWith(syscall.SIGKILL) },
	"stop steering":     func(r *crashRun) bool { return r.steerWith(syscall.SIGSTOP) },
	"forbid the writes": (*crashRun).cancelWhileUnwritable,
	"delete the store":  (*crashRun).deleteStore,
}

func TestNoFaultMakesAJobRunTwiceOrBeForgotten(t *testing.T) {
	t.Parallel()
	kinds := slices.Sorted(maps.Keys(crashKinds))
	for i := range uint64(crashMachines) {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			r := &crashRun{
				T: t, m: jobMachine(t, 4).Ordinary(t), random: rand.New(rand.NewPCG(*crashSeed, i)),
				submitTook: 50 * time.Millisecond, printed: map[int]string{}, counts: map[string]int{},
			}
			r.startLastingJob()
			for struck := 0; struck < *crashFaults/crashMachines; r.round++ {
				kind := kinds[(r.round+2*int(i))%len(kinds)]
				if crashKinds[kind](r) {
					r.counts[kind]++
					struck++
				}
				r.awaitTheQueue(kind)
			}
			r.check()
			letEnd(t, r.m, "all")
			awaitNoProcesses(t, r.m)
			expect(t, r.m, 0, "run -n 4 -- true")
			t.Logf("seed %d: %v", *crashSeed, r.counts)
		})
	}
}

func (r *crashRun) startLastingJob() {
	name := fmt.Sprint("lasting", r.sweep)
	r.lasting, _ = strconv.Atoi(submitScript(r.T, r.m, "-d cpu --max-parallel 1", "echo up > "+name+"; until [ -e endall ] || [ ! -e "+name+" ]; do sleep 0.2; done"))
	awaitWords(r.T, r.m, name, 1)
}

func (r *crashRun) pause(most time.Duration) {
	time.Sleep(time.Duration(r.random.Float64() * float64(most)))
}

// runWith runs a command, and sends it the signal unless that is 0.
func (r *crashRun) runWith(cmd *exec.Cmd, sig syscall.Signal) (struck bool) {
	began := time.Now()
	expectNoError(r.T, cmd.Start())
	if sig != 0 {
		r.pause(r.submitTook)
		_, struck = procinfo.Running(cmd.Process.Pid)
		_ = cmd.Process.Signal(sig)
		r.pause(300 * time.Millisecond)
		_ = cmd.Process.Signal(syscall.SIGCONT)
	}
	if err := cmd.Wait(); err != nil && cmd.ProcessState.Exited() {
		r.Fatal(cmd.Args, err)
	} else if sig == 0 {
		r.submitTook = time.Since(began)
	}
	return struck
}

// steerWith sends the signal to each command that steers a sweep. Each must then have changed all its jobs, or none.
func (r *crashRun) steerWith(sig syscall.Signal) (struck bool) {
	name := fmt.Sprint("steered", r.round)
	gate := submitScript(r.T, r.m, "-d cpu --max-parallel 1", "until [ -e "+name+" ]; do sleep 0.05; done")
	submitScript(r.T, r.m, "--name "+name+" --after "+gate+" --each i=1..3 --each v=1", "echo "+name+"-{i}-{v} >> trace; [ {v} = 2 ]")
	steer := func(command string) {
		struck = r.runWith(r.m.Command(r.T, strings.Fields(command)...), sig) || struck
	}
	for _, command := range []string{"pause " + name, "set --time 1h --max-parallel 2 --new-code " + name, "resume " + name} {
		steer(command)
		jobs := listedJobs(r.T, r.m, name)
		if slices.ContainsFunc(jobs, func(j job.Job) bool {
			return j.State != jobs[0].State || j.TimeLimitSeconds != jobs[0].TimeLimitSeconds
		}) {
			r.Errorf("%s has changed only some jobs: %+v", command, jobs)
		}
	}
	expect(r.T, r.m, 0, "resume "+name)
	putFile(r.T, r.m, name, "")
	expect(r.T, r.m, 1, "wait "+name, "3 failed")
	steer("retry --failed --set v=2 " + name)
	expect(r.T, r.m, 0, "retry --failed --set v=2 "+name)
	expect(r.T, r.m, 0, "wait "+name, "3 done")
	return struck
}

// submitWith submits a sweep, and sends the signal to submit unless it is 0.
func (r *crashRun) submitWith(sig syscall.Signal) (struck bool) {
	var ids bytes.Buffer
	r.sweep++
	submit := r.m.Command(r.T, "submit", "--each", fmt.Sprint("i=1..", crashSweep), "--", "sh", "-c", fmt.Sprintf(crashScript, r.sweep, r.random.IntN(10)))
	submit.Stdout = &ids
	struck = r.runWith(submit, sig)
	for i, word := range strings.Fields(ids.String()) {
		id, _ := strconv.Atoi(word)
		if r.printed[id] != "" {
			r.Errorf("id %d was given out twice", id)
		}
		r.printed[id] = fmt.Sprintf("%d-%d", r.sweep, i+1)
	}
	return struck
}

// submitAndPause returns at some moment in the life of a new sweep.
func (r *crashRun) submitAndPause() {
	r.submitWith(0)
	r.pause(min(4*r.submitTook, 500*time.Millisecond))
}

func (r *crashRun) signalOne(title string, sig syscall.Signal) bool {
	r.submitAndPause()
	pids := titled(r.m, title)
	return len(pids) > 0 && syscall.Kill(pids[r.random.IntN(len(pids))], sig) == nil
}

func (r *crashRun) cancelWhileUnwritable() bool {
	gate := fmt.Sprint("gate", r.round)
	first := submitScript(r.T, r.m, "-d cpu --max-parallel 1", "until [ -e "+gate+" ]; do sleep 0.05; done")
	second := submitScript(r.T, r.m, "--after "+first, "echo cancelled-job-ran >> trace")
	r.submitAndPause()
	mendStore := forbidWrites(r.T, jobStore(r.m))
	expect(r.T, r.m, 0, "cancel "+second)
	putFile(r.T, r.m, gate, "")
	r.pause(300 * time.Millisecond)
	mendStore()
	return true
}

func (r *crashRun) deleteStore() bool {
	r.check()
	r.submitAndPause()
	testrig.Eventually(r.T, "the store to go", func() bool { return os.RemoveAll(jobStore(r.m)) == nil })
	old, _ := filepath.Glob(r.m.Dir + "/lasting*")
	for _, path := range old {
		expectNoError(r.T, os.Remove(path))
	}
	clear(r.printed)
	r.startLastingJob()
	r.submitWith(0)
	return true
}

// awaitTheQueue reads the journal itself, as any command would mend the queue.
func (r *crashRun) awaitTheQueue(after string) {
	index := store.Store{Dir: jobStore(r.m)}.Index()
	defer index.Close()
	testrig.Eventually(r.T, fmt.Sprintf("the queue to go on after %q in round %d", after, r.round), func() bool {
		if index.Refresh() != nil || !slices.Equal(store.IDs(index.Unfinished()), []int{r.lasting}) {
			return false
		}
		runners, supervisors := titled(r.m, "devtop-runner"), titled(r.m, "devtop-job")
		return len(runners) == 1 && len(supervisors) == 1 && !procinfo.Stopped(runners[0]) && !procinfo.Stopped(supervisors[0])
	})
}

func (r *crashRun) check() {
	trace, sweeps := map[string]int{}, map[int]int{}
	for _, word := range strings.Fields(wordsIn(r.m, "trace")) {
		if trace[word]++; trace[word] > 1 || word == "clash" || word == "cancelled-job-ran" {
			r.Errorf("a job ran twice, shared a GPU, or ran although it was cancelled: %s", word)
		}
	}
	promised := maps.Clone(r.printed)
	for _, j := range listedJobs(r.T, r.m, "") {
		_, rest, inSweep := strings.Cut(j.Command, "start-")
		if !inSweep {
			continue
		}
		token, _, _ := strings.Cut(rest, " ")
		started, ended := trace["start-"+token] > 0, trace["end-"+token] > 0
		if truthful := j.State == job.Done && ended || j.State == job.Failed && started && strings.HasSuffix(token, "-3") || j.State == job.Lost; !truthful {
			r.Errorf("job %d started: %v, ended well: %v, but is %+v", j.ID, started, ended, j)
		}
		if promised[j.ID] == token {
			delete(promised, j.ID)
		}
		r.counts[string(j.State)]++
		sweeps[j.Submission]++
	}
	for first, size := range sweeps {
		if size != crashSweep {
			r.Errorf("the sweep from job %d has %d jobs", first, size)
		}
	}
	if len(promised) > 0 {
		r.Errorf("forgotten ids: %v", promised)
	}
}
