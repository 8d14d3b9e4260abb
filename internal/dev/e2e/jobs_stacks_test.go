//go:build linux && cgo

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/devtop/devtop/internal/dev/testrig"
)

func TestStacksAreSavedBeforeTheTimeLimit(t *testing.T) {
	t.Parallel()
	m := stallMachine(t, 1)
	line := "% of the time at " + marked(t, "plain.py", "lock")
	submitScript(t, m, "--time 6s", systemPython+" plain.py lock; :")
	submitScript(t, m, "-d cpu --time 6s", "sleep 600")
	awaitJobStates(t, m, "timed_out timed_out")
	expect(t, m, 0, "jobs 1", "just before its time limit", line, "another thread is at "+marked(t, "plain.py", "holder"))
	expect(t, m, 0, "why --job 1", line)
	expectEqual(t, len(listedJobs(t, m, "2")[0].SavedStacks), 0)
	expect(t, m, 0, "clean 1")
	left, _ := filepath.Glob(jobStore(m) + "/results/1.*")
	expectEqual(t, len(left), 0)
}

func TestAJobTimesOutThoughItsPySpyHangs(t *testing.T) {
	t.Parallel()
	m := stallMachine(t, 1)
	abortOn(t, os.Remove(m.Dir+"/bin/py-spy"))
	putFile(t, m, "bin/py-spy", "#!/bin/sh\ntrap '' INT TERM\nexec sleep 600\n")
	expect(t, m, 0, "submit --time 6s -- "+systemPython+" plain.py poll")
	awaitJobStates(t, m, "timed_out")
	expect(t, m, 0, "jobs 1", "py-spy gave no answer in time")
}

func TestNotifyHearsOfAStuckJob(t *testing.T) {
	if os.Getenv("DEVTOP_TEST_HANG") == "" {
		t.Skip("it takes four minutes: set DEVTOP_TEST_HANG=1")
	}
	t.Parallel()
	m := stallMachine(t, 1)
	config, _ := filepath.Rel(m.Dir, m.Getenv("XDG_CONFIG_HOME"))
	putFile(t, m, config+"/devtop/config.toml", `notify = '{ echo "$DEVTOP_EVENT $DEVTOP_MESSAGE"; cat; } >>`+m.Dir+"/told'\n")
	expect(t, m, 0, "submit -- "+systemPython+" plain.py poll")
	placeRanks(t, m, 1, spinning)
	time.Sleep(3 * time.Minute) // the least that makes a device stuck
	testrig.Eventually(t, "the message", func() bool { return strings.Contains(wordsIn(m, "told"), "saved_stacks") })
	line := "% of the time at " + marked(t, "plain.py", "poll")
	if told := wordsIn(m, "told"); !strings.HasPrefix(told, "job_hung ") || !strings.Contains(told, line) {
		t.Error(told)
	}
	t.Log(wordsIn(m, "told"), expect(t, m, 0, "jobs 1", "when it seemed to hang", line, "running"))
}
