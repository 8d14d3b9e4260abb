package screen

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/joblog"
	"github.com/devtop/devtop/internal/naming"
	"github.com/devtop/devtop/internal/ui/column"
	"github.com/devtop/devtop/internal/usage"
)

// JobRows returns a row for each job.
func JobRows(jobs []job.Job) []*job.Job {
	rows := make([]*job.Job, len(jobs))
	for i := range jobs {
		rows[i] = &jobs[i]
	}
	return rows
}

// The priorities of the columns. What tells jobs apart stays longest, then how good and how far they are.
const (
	forFirstParams = iota + 1
	forCommand
	forMainMetric
	forBar
	forName
	forSecondMetric
	forOtherParams
	forOtherMetrics = column.Extra + iota
	forResult
	forUse
	forMeasures
	forVerdict
	forRareMetrics
)

// jobColumns are those that every job has, whatever its parameters and metrics.
func jobColumns(v View, now time.Time) Table[*job.Job] {
	// A job that has not run to its end lacks no figure, so it gets no dash.
	measured := func(j *job.Job, figure string) string {
		if figure == Unknown && (!j.State.Ended() || j.Attempts == 0) {
			return ""
		}
		return figure
	}
	return Table[*job.Job]{
		{Title: "ID", Right: true, Max: 12, Cell: InTone(either(v, Bold, Plain), func(j *job.Job) string { return strconv.Itoa(j.ID) })},
		Words("NAME", either(v, 14, 0), column.Size{Min: 14, Priority: forName}, func(j *job.Job) string { return j.Name }),
		{
			Title: "STATE", Max: 11, Size: column.Size{Width: len("o running")},
			Key: func(j *job.Job) column.Key { return column.Number(slices.Index(job.States, j.State), true) },
			Cell: func(j *job.Job) Phrase {
				symbol, tone := MarkOf(j.State)
				return Phrase{either(v, string(symbol)+" ", "") + j.State.Words(), tone}
			},
		},
		Words("PROGRESS", 20, column.Size{Width: len("60%, 12m left")}, func(j *job.Job) string { return progressOf(j, now) }).
			sortedBy(func(j *job.Job) column.Key { return column.Number(j.Progress.Get()) }),
		Words("DEVICES", either(v, 15, 0), column.Size{Width: 7, Priority: forUse}, func(j *job.Job) string {
			return strings.TrimSpace(j.Node + " " + naming.FormatList(j.Devices))
		}),
		{Title: "TIME", Key: func(j *job.Job) column.Key { // only to sort by, as PROGRESS shows it
			ran, started := j.Ran(now)
			return column.Number(ran.Seconds(), started)
		}},
		Figure(either(v, "PEAK MEM", "MEMORY"), 8, forMeasures, func(j *job.Job) string { return measured(j, Bytes(j.PeakMemoryBytes)) }).
			sortedBy(func(j *job.Job) column.Key { return column.Number(j.PeakMemoryBytes.Get()) }),
		Figure("LOAD", 4, forMeasures, func(j *job.Job) string { return measured(j, Number(j.MeanUtilizationPercent, "%")) }).
			sortedBy(func(j *job.Job) column.Key { return column.Number(j.MeanUtilizationPercent.Get()) }),
		{Title: "VERDICT", Only: InMonitor, Size: column.Size{Width: 12, Priority: forVerdict}, Cell: verdictCell},
		{Title: "COMMAND", Cell: InTone(Plain, func(j *job.Job) string { return j.Command })},
		{
			// The monitor can do without it: it has a line for it elsewhere.
			Title: "RESULT", Max: either(v, 1000, 72), Size: column.Size{Min: 14, Good: 30, Priority: either(v, forResult, forCommand)},
			Cell: func(j *job.Job) Phrase { return Phrase{either(v, (*job.Job).Outcome, result)(j), resultTone(j)} },
		},
	}.in(v)
}

// progressOf returns "60%, 12m left" for a running job whose log says so, and else how long the job has run.
func progressOf(j *job.Job, now time.Time) string {
	ran, started := j.Ran(now)
	progress, known := j.Progress.Get()
	end, ends := j.EstimatedEnd.Get()
	switch {
	case j.State == job.Running && known && ends:
		return joblog.Percent(progress) + ", " + units.Span(end.Sub(now)) + " left"
	case j.State == job.Running && known:
		return joblog.Percent(progress) + ", ran " + units.Span(ran)
	case started:
		return units.Span(ran)
	}
	return ""
}

func resultTone(j *job.Job) Tone {
	switch {
	case j.State.WentWrong():
		return Danger
	case j.Diverged != nil:
		return Warning
	}
	return Muted
}

// MarkOf returns the symbol and the tone of a job's state.
func MarkOf(state job.State) (symbol rune, tone Tone) {
	switch {
	case state == job.Running:
		return '●', Accent
	case state == job.Queued:
		return '○', Plain
	case state == job.Done:
		return '✓', Good
	case state.WentWrong():
		return '✗', Danger
	}
	return '-', Muted
}

func verdictCell(j *job.Job) Phrase {
	if !j.State.Ended() {
		return Phrase{}
	}
	return Use(j.Verdict)
}

func result(j *job.Job) string {
	words := j.Outcome()
	if verdict := Use(j.Verdict).Text; verdict != "" && j.Verdict != usage.Working {
		words = cmp.Or(words, "GPU "+verdict)
	}
	if j.RetriedAs.Or(0) > 0 {
		return strings.TrimSuffix(fmt.Sprintf("retried as %d; %s", j.RetriedAs.Or(0), words), "; ")
	}
	return words
}
