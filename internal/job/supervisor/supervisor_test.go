package supervisor

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"
)

func TestLeftoversAreEndedOnlyWhenIdleForLongAndInSomeonesWay(t *testing.T) {
	type look struct {
		after time.Duration
		activity
		want fate
	}
	idle, wanted := activity{onDevice: true}, activity{onDevice: true, wanted: true}
	busy := activity{onDevice: true, wanted: true, working: true}
	startingUp := activity{working: true, usedCPU: true}
	for name, looks := range map[string][]look{
		"an idle daemon":          {{time.Second, activity{}, over}},
		"a busy daemon":           {{time.Second, startingUp, stillRunning}, {3 * time.Minute, startingUp, over}},
		"a trainer in background": {{time.Second, startingUp, stillRunning}, {time.Minute, busy, stillRunning}, {61 * time.Second, startingUp, over}},
		"nobody waits":            {{time.Hour, idle, stillRunning}, {61 * time.Minute, wanted, stuck}},
		"a pause in its work":     {{9 * time.Minute, wanted, stillRunning}, {10 * time.Minute, busy, stillRunning}, {19 * time.Minute, wanted, stillRunning}, {20 * time.Minute, wanted, stuck}},
	} {
		began := time.Now()
		l := leftovers{since: began, lastWork: began}
		for _, look := range looks {
			if got := l.judge(began.Add(look.after), look.activity); got != look.want {
				t.Errorf("%s, after %v: got %v, want %v", name, look.after, got, look.want)
			}
		}
	}
}

func TestALargeLogKeepsItsStartAndItsEndAndGoesOn(t *testing.T) {
	log, err := os.OpenFile(t.TempDir()+"/log", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	limit := logCap{most: 1000, start: 6, end: 4}
	fmt.Fprint(log, "start.", strings.Repeat("x", 990), "end.")
	untouched := limit.apply(log)
	fmt.Fprint(log, "END.")
	cut := limit.apply(log)
	fmt.Fprint(log, "more")
	got, _ := os.ReadFile(log.Name())
	if untouched != nil || cut != nil || !regexp.MustCompile(`^start\.\ndevtop: .* cut out here\nEND\.more$`).Match(got) {
		t.Errorf("%v, %v: %q", untouched, cut, got)
	}
}

func TestACommandThatChoosesItsPortIsLeftAlone(t *testing.T) {
	for command, want := range map[string]bool{
		"torchrun --nproc-per-node 2 train.py": false, "torchrun --nnodes=1 train.py": false, "torchrun --nnodes 1 a.py": false,
		`torchrun --master_port "$MASTER_PORT" a.py`: false, "printenv MASTER_PORT PATH": false,
		"torchrun --nnodes 2 train.py": true, "torchrun --nnodes=1:4 a.py": true, "torchrun --nnodes 16 a.py": true,
		"torchrun --master_port=1 a.py": true, "MASTER_PORT=1 python a.py": true, "accelerate launch --main_process_port 1": true,
	} {
		if got := choosesItsPort(command); got != want {
			t.Errorf("%s: got %v", command, got)
		}
	}
}
