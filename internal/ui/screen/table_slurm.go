package screen

import (
	"strconv"
	"time"

	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/machine/cluster"
	"github.com/devtop/devtop/internal/ui/column"
)

// littleTime is when the time that a job has left turns to a warning.
const littleTime = 10 * time.Minute

// SlurmRow is a Slurm job, or in the monitor one of its nodes.
type SlurmRow struct {
	Job   *cluster.Job
	Nodes string
	GPUs  int
	// Further marks a job's rows after its first, which do not repeat its name and time.
	Further bool
	// Age is how long ago Slurm told of the job.
	Age     time.Duration
	Load    Load
	Verdict []Phrase
}

// SlurmTable is the table of the user's Slurm jobs.
func SlurmTable(v View) Table[SlurmRow] {
	once := func(cell func(SlurmRow) Phrase) func(SlurmRow) Phrase {
		return func(r SlurmRow) Phrase {
			if r.Further {
				return Phrase{}
			}
			return cell(r)
		}
	}
	t := append(Table[SlurmRow]{
		{Title: "JOB", Max: either(v, 16, 0), Cell: once(func(r SlurmRow) Phrase { return Phrase{r.Job.Label, either(v, Bold, Plain)} })},
		{
			Title: "NAME", Max: either(v, 28, 44), Size: column.Size{Min: 10, Good: 16, Priority: 4},
			Cell: once(func(r SlurmRow) Phrase { return Phrase{Text: r.Job.Name} }),
		},
		{Title: "LEFT", Right: true, Size: column.Size{Width: 6, Priority: 3}, Cell: once(timeLeft)},
		Words(either(v, "NODE", "NODES"), either(v, 16, 0), column.Size{Width: 4, Min: 16, Priority: 1}, func(r SlurmRow) string { return r.Nodes }),
		Figure("GPUS", 4, 5, func(r SlurmRow) string {
			if r.GPUs == 0 { // or it is unknown: squeue hides a request such as --ntasks-per-gpu
				return either(v, "", Unknown)
			}
			return strconv.Itoa(r.GPUs)
		}),
	}, LoadColumns(2, 6, func(r SlurmRow) Load { return r.Load })...)
	t = append(t, Column[SlurmRow]{
		Title: either(v, "VERDICT", "STATE"), Size: column.Size{Width: column.Rest, Min: 16},
		Cell:    func(r SlurmRow) Phrase { return Phrase{Text: r.Job.Status()} },
		Phrases: func(r SlurmRow, _ int) []Phrase { return r.Verdict },
	})
	return either(v, t, t.Pick("job", "name", "nodes", "gpus", "left", "state"))
}

func timeLeft(r SlurmRow) Phrase {
	switch left := max(r.Job.Left-r.Age, 0); {
	case !r.Job.Limited:
		return Phrase{}
	case !r.Job.Running():
		return Phrase{Text: units.Span(r.Job.Left), Tone: Muted}
	case left < littleTime:
		return Phrase{Text: units.Span(left), Tone: Warning}
	default:
		return Phrase{Text: units.Span(left)}
	}
}
