package table

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/ui/screen"
)

func sweep() []*job.Job {
	command := "python train.py --config configs/large.yaml --epochs 90 --lr "
	return screen.JobRows([]job.Job{
		{ID: 9, State: job.Done, Devices: []string{"cuda:1", "cuda:2", "cuda:3"}, Command: command + "0.01", PeakMemoryBytes: devices.Known[uint64](9 << 30)},
		{ID: 10, State: job.Cancelled, Name: "\x1b[2J", Command: command + "nan"},
		{ID: 11, State: job.Done, Devices: []string{"cuda:0"}, Command: command + "1e-3", PeakMemoryBytes: devices.Known[uint64](20 << 30)},
	})
}

// withRate adds a column at run time, as for a sweep's parameter.
func withRate() screen.Table[*job.Job] {
	rate := screen.Figure("lr", 0, 1, func(j *job.Job) string { return j.Command[strings.LastIndex(j.Command, " ")+1:] })
	return slices.Insert(screen.JobTable(screen.InCommand, time.Time{}).Without("result"), 1, rate)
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
		rows := sweep()
		withRate().Find(c.by).Sort(rows, c.reversed)
		if got := []int{rows[0].ID, rows[1].ID, rows[2].ID}; !slices.Equal(got, c.want) {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestATableGivesWayToItsWidth(t *testing.T) {
	t.Parallel()
	for width, want := range map[int]string{
		AnyWidth: `
ID    lr  NAME  STATE      DEVICES   TIME  MEMORY  LOAD  COMMAND
 9  0.01  -     done       cuda:1-3     -    9.0G     -  python train.py ...ge.yaml --epochs 90 --lr 0.01
10   nan  ?[2J  cancelled  -            -       -     -  python train.py ...rge.yaml --epochs 90 --lr nan
11  1e-3  -     done       cuda:0       -   20.0G     -  python train.py ...ge.yaml --epochs 90 --lr 1e-3
`,
		80: `
ID    lr  NAME  STATE      DEVICES   TIME  COMMAND
 9  0.01  -     done       cuda:1-3     -  python train... --epochs 90 --lr 0.01
10   nan  ?[2J  cancelled  -            -  python train...l --epochs 90 --lr nan
11  1e-3  -     done       cuda:0       -  python train... --epochs 90 --lr 1e-3
`,
		40: `
ID  STATE      COMMAND
 9  done       python t...s 90 --lr 0.01
10  cancelled  python t...hs 90 --lr nan
11  done       python t...s 90 --lr 1e-3
`,
	} {
		var got strings.Builder
		if err := Write(&got, PlainStyles(), withRate(), sweep(), width); err != nil || "\n"+got.String() != want {
			t.Errorf("at %d: %v\n%s", width, err, &got)
		}
	}
}
