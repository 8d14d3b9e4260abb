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

// JobTable is the table of submitted jobs.
func JobTable(v View, now time.Time) Table[*job.Job] {
	// A job that has not run to its end lacks no figure, so it gets no dash.
	measured := func(j *job.Job, figure string) string {
		if figure == Unknown && (v == InCommand || !j.State.Ended() || j.Attempts == 0) {
			return ""
		}
		return figure
	}
	return Table[*job.Job]{
		{Title: "ID", Right: true, Max: 12, Cell: func(j *job.Job) Cell { return Cell{Text: strconv.Itoa(j.ID), Bold: v == InMonitor} }},
		{Title: "NAME", Max: either(v, 14, 0), Size: column.Size{Priority: 3}, Cell: func(j *job.Job) Cell { return Cell{Text: j.Name} }},
		{
			Title: "STATE", Size: column.Size{Width: 11},
			Key: func(j *job.Job) column.Key { return column.Number(slices.Index(job.States, j.State), true) },
			Cell: func(j *job.Job) Cell {
				symbol, tone := MarkOf(j.State)
				return Cell{Text: either(v, string(symbol)+" ", "") + j.State.Words(), Tone: tone}
			},
		},
		{Title: "DEVICES", Max: either(v, 15, 0), Size: column.Size{Width: 7, Priority: 2}, Cell: func(j *job.Job) Cell {
			return Cell{Text: strings.TrimSpace(j.Node + " " + naming.FormatList(j.Devices))}
		}},
		Figure("TIME", 6, 1, func(j *job.Job) string {
			if ran, started := j.Ran(now); started {
				return units.Span(ran)
			}
			return ""
		}).SortedBy(func(j *job.Job) column.Key {
			ran, started := j.Ran(now)
			return column.Number(ran.Seconds(), started)
		}),
		Figure(either(v, "PEAK MEM", "MEMORY"), 8, column.Extra, func(j *job.Job) string { return measured(j, Bytes(j.PeakMemoryBytes)) }).
			SortedBy(func(j *job.Job) column.Key { return column.Number(j.PeakMemoryBytes.Get()) }),
		Figure("LOAD", 4, column.Extra+1, func(j *job.Job) string { return measured(j, Number(j.MeanUtilizationPercent, "%")) }).
			SortedBy(func(j *job.Job) column.Key { return column.Number(j.MeanUtilizationPercent.Get()) }),
		{Title: "VERDICT", Only: InMonitor, Size: column.Size{Width: 12, Priority: column.Extra + 2}, Cell: verdictCell},
		{
			Title: "COMMAND", KeepEnd: true, Max: either(v, 1000, 48), Size: column.Size{Min: 16, Good: 36},
			Cell: func(j *job.Job) Cell { return Cell{Text: j.Command} },
		},
		{Title: "RESULT", Max: either(v, 1000, 72), Size: column.Size{Min: 14, Good: 30, Priority: 4}, Cell: func(j *job.Job) Cell {
			// In the monitor, the rest has a column and a line of its own.
			cell := Cell{Text: either(v, (*job.Job).Outcome, result)(j), Tone: Muted}
			if j.State.WentWrong() {
				cell.Tone = Danger
			}
			return cell
		}},
	}.in(v)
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

func verdictCell(j *job.Job) Cell {
	if !j.State.Ended() {
		return Cell{}
	}
	verdict := Use(j.Verdict)
	return Cell{Text: verdict.Text, Tone: verdict.Tone}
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
