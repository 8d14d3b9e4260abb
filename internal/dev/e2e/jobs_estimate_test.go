//go:build linux && cgo

package e2e

import (
	"flag"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/devtop/devtop/internal/job"
)

var otherTrainer = flag.String("trainer", "", "a command for sh that trains for a minute or so, to try the time left on in place of tqdm")

// nestedBars keeps to the clock, so that a busy machine does not change its length.
const nestedBars = `
import time
from tqdm import tqdm, trange

due = time.monotonic()
def work():
    global due
    due += 0.1
    time.sleep(max(due - time.monotonic(), 0))

for epoch in trange(10):
    batches = trange(15, leave=False)
    for batch in batches:
        work()
        batches.set_postfix(loss=1 / (1 + epoch + batch / 15))
    for batch in trange(5, desc="validation", leave=False):
        work()
    tqdm.write(f"val_loss {1 / (1 + epoch):.3f}")
`

func TestTheTimeLeftIsWithinAFifth(t *testing.T) {
	t.Parallel()
	if testing.Short() || *otherTrainer == "" && exec.Command("/usr/bin/python3", "-c", "import tqdm").Run() != nil {
		t.Skip("it takes 20 s, and needs /usr/bin/python3 with tqdm")
	}
	m := jobMachine(t, 1)
	command := *otherTrainer
	if command == "" {
		command = "exec /usr/bin/python3 " + putFile(t, m, "bars.py", nestedBars)
	}
	submitScript(t, m, "-d cpu", command)
	seen := map[time.Time]job.Job{}
	var j job.Job
	for ; !j.State.Ended() || j.ID == 0; time.Sleep(time.Second / 2) {
		j = listedJobs(t, m, "1")[0]
		seen[time.Now()] = j
	}
	// The truth is its last output. No log tells how long Python will take to exit, which is seconds on a busy machine.
	log, err := os.Stat(j.Log)
	abortOn(t, err)
	started, ended := j.Started.Or(time.Time{}), log.ModTime()
	checked, worst := 0, 0.0
	for at, then := range seen {
		// In the last seconds, a fifth is less than the pause between two readings.
		if left := ended.Sub(at); then.Progress.Or(0) >= 0.2 && left > 5*time.Second {
			off := then.EstimatedEnd.Or(started).Sub(ended).Abs().Seconds() / left.Seconds()
			checked, worst = checked+1, max(worst, off)
		}
	}
	t.Logf("in %v, the worst of %d estimates was off by %.1f%%; it took %v more to exit; the metrics are %v",
		ended.Sub(started), checked, 100*worst, j.Ended.Or(ended).Sub(ended), j.Metrics)
	if _, validated := j.Metrics["val_loss"]; j.State != job.Done || checked == 0 || worst > 0.2 || !validated {
		t.Errorf("it %s, and its log ends: %s", j.State.Past(), expect(t, m, 0, "logs 1 -n 5"))
	}
}
