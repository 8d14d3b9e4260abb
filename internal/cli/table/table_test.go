package table

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/joblog"
	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/machine/cluster"
	"github.com/devtop/devtop/internal/ui/screen"
	"github.com/devtop/devtop/internal/ui/screen/screentest"
)

var now = screentest.Start

func sweep() []job.Job {
	jobs := []job.Job{
		{ID: 9, State: job.Running, Devices: []string{"cuda:1", "cuda:2", "cuda:3"}, PeakMemoryBytes: devices.Known[uint64](9 << 30)},
		{ID: 10, State: job.Failed, Reason: "\x1b[2JCUDA out of memory, in the first step"},
		{ID: 11, State: job.Done, Devices: []string{"cuda:0"}, PeakMemoryBytes: devices.Known[uint64](20 << 30)},
	}
	for i, rate := range []string{"0.01", "nan", "1e-3"} {
		j := &jobs[i]
		j.Name, j.Command = "lr", "python train.py --config configs/large.yaml --epochs 90 --lr "+rate
		j.Params, j.Started = map[string]string{"lr": rate}, devices.Known(now.Add(-time.Minute))
	}
	jobs[0].Progress = devices.Known(0.25)
	jobs[2].Metrics = joblog.Metrics{"loss": 0.125, "val_loss": 0.25, "val_acc": 0.75, "grad_norm": 3}
	return jobs
}

// printed returns what write prints on a terminal of that width, after an empty line.
func printed(t *testing.T, width int, write func(io.Writer, Styles) error) string {
	t.Helper()
	styles := PlainStyles()
	styles.Width = width
	var out strings.Builder
	if err := write(&out, styles); err != nil {
		t.Fatal(err)
	}
	return "\n" + out.String()
}

func TestATableSortsByValueAndNotByItsText(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		by       string
		reversed bool
		want     []int
	}{
		{"lr", false, []int{11, 9, 10}}, {"LR", true, []int{9, 11, 10}}, {"id", true, []int{11, 10, 9}},
		{"memory", false, []int{9, 11, 10}}, {"memory", true, []int{11, 9, 10}},
	} {
		rows := screen.JobRows(sweep())
		screen.JobKeys(sweep(), now).Find(c.by).Sort(rows, c.reversed)
		if got := []int{rows[0].ID, rows[1].ID, rows[2].ID}; !slices.Equal(got, c.want) {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestATableGivesWayToItsWidth(t *testing.T) {
	t.Parallel()
	unrelated := sweep()[:2]
	unrelated[1].Submission = 10
	unrelated[1].Name, unrelated[1].Command = "other", "./evaluate --checkpoint runs/large/last.ckpt --split validation"
	for _, c := range []struct {
		jobs           []job.Job
		width          int
		sortedBy, want string
	}{
		{sweep(), AnyWidth, "", `
ID  lr    STATE    PROGRESS      loss  val_loss  val_acc  DEVICES   MEMORY  LOAD  RESULT
 9  0.01  running  25%, ran 1m      -         -        -  cuda:1-3    9.0G     -
10  nan   failed   1m               -         -        -  -              -     -  ?[2JCUDA out of memory, in the first step
11  1e-3  done     1m           0.125      0.25     0.75  cuda:0     20.0G     -
`},
		{sweep(), 80, "", `
ID  lr    STATE    PROGRESS      loss  val_loss  RESULT
 9  0.01  running  25%, ran 1m      -         -
10  nan   failed   1m               -         -  ?[2JCUDA out of memory, in t...
11  1e-3  done     1m           0.125      0.25
`},
		{sweep(), 64, "grad_norm", `
ID  lr    STATE    PROGRESS     grad_norm  RESULT
 9  0.01  running  25%, ran 1m          -
10  nan   failed   1m                   -  ?[2JCUDA out of me...
11  1e-3  done     1m                   3
`},
		{unrelated, 80, "", `
ID  NAME   STATE    PROGRESS     COMMAND                   RESULT
 9  lr     running  25%, ran 1m  python t... 90 --lr 0.01
10  other  failed   1m           ./evalua...it validation  ?[2JCUDA out of me...
`},
		{unrelated, 60, "", `
ID  STATE    PROGRESS     COMMAND            RESULT
 9  running  25%, ran 1m  pytho...--lr 0.01
10  failed   1m           ./eva...alidation  ?[2JCUDA out...
`},
	} {
		got := printed(t, c.width, func(out io.Writer, styles Styles) error {
			return Jobs(out, styles, job.Listing{Time: now, Jobs: c.jobs}, c.sortedBy)
		})
		if got != c.want {
			t.Errorf("at %d:%s", c.width, got)
		}
	}
}

// lab has a hold, a lease with a note that looks like a time, and two shares of a degraded GPU.
func lab() devices.Snapshot {
	s := screentest.Idle(3, 0)
	held, leased, shared := &s.Devices[1], &s.Devices[2], &s.Devices[3]
	screentest.Lock(held, screentest.Viewer, devices.ClaimHold, "")
	held.Locks[0].Command, held.Reason = "python3", "held by you (userv) until python3 (pid 7) ends"
	screentest.Lock(leased, "usera", devices.ClaimLease, "(2 left)")
	leased.Reason = "leased to usera"
	for i, user := range []string{"userb", "usera"} {
		screentest.Lock(shared, user, devices.ClaimLease, "")
		shared.Locks[i].ShareBytes = 4 << 30
	}
	shared.State, shared.Health, shared.HealthNote = devices.StateUnwell, devices.HealthDegraded, "hot"
	return s
}

func TestATerminalGetsEverydayWordsAndAPipeThoseOfJSON(t *testing.T) {
	t.Parallel()
	s := lab()
	end, held := units.Clock(now.Add(2*time.Hour), now), s.Devices[1].Locks[0].ID
	q := machine.Queue{
		Snapshot: s, Jobs: map[string]int{held: 4},
		Commands: map[string]string{held: "job 4 (lr): ./train"}, JobCommands: map[string]string{held: "lr: ./train"},
	}
	for width, wants := range map[int][]string{
		AnyWidth: {"held by you (userv) until", "leased to usera", "\nhold ", "\nlease ", "pid 0 ends", "job 4 (lr): ./train"},
		160:      {"NVIDIA H100", "locked by usera until " + end + " (2h00m left): (2 left)", "\nrunning  4 ", "it ends", "  lr: ./train"},
		100:      {"  H100", "locked by you for python3\n", "until " + end + ": (2 left)\n", "degraded: hot; 2 shares, 8.0G in all: usera, userb", "\nlocked "},
	} {
		got := printed(t, width, func(out io.Writer, styles Styles) error {
			return errors.Join(Devices(out, styles, []devices.Snapshot{s}, false), Queue(out, styles, q))
		})
		for _, want := range wants {
			if !strings.Contains(got, want) {
				t.Errorf("at %d there is no %q:%s", width, want, got)
			}
		}
	}
}

func TestIdleProcessesAndSlurmJobsFitANarrowTerminal(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("long-", 12)
	idle := machine.Idleness{Host: "node1", Idle: []machine.IdleProcess{{PID: 4194304, Device: "cuda:0", Command: devices.Known(long)}}}
	var pending cluster.Job
	pending.Label, pending.Name = "17", long
	pending.State, pending.NodeList = "PENDING", long
	got := printed(t, 80, func(out io.Writer, styles Styles) error {
		return errors.Join(Idle(out, styles, []machine.Idleness{idle}), SlurmJobs(out, styles, []cluster.Job{pending}))
	})
	if strings.Count(got, "long-") < 3 || slices.ContainsFunc(strings.Split(got, "\n"), func(line string) bool { return len(line) > 80 }) {
		t.Errorf("got:%s", got)
	}
}
