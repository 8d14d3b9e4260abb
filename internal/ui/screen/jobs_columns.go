package screen

import (
	"slices"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/joblog"
	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/column"
)

// The priorities of the jobs page's columns. What tells jobs apart stays longest, then how good and how far they are.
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
	forRest
)

// columns returns those that suit the jobs with a row.
func (l *JobList) columns() Table[*job.Job] {
	shown, usual := copies(l.Shown), JobTable(InMonitor, l.now)
	pick := func(name string, priority int) Column[*job.Job] {
		c := *usual.Find(name)
		c.Priority = priority
		return c
	}
	name, state := pick("name", forName), pick("state", 0)
	name.Cell = func(j *job.Job) Cell {
		if l.sizes[sweepOf(j)] > 1 { // its heading says so
			return Cell{}
		}
		return Cell{Text: j.Name}
	}
	state.Width, state.Max = len("o running"), state.Width
	result := pick("result", forResult)
	outcome := result.Cell
	result.Cell = func(j *job.Job) Cell {
		cell := outcome(j)
		if j.Diverged != nil && !j.State.WentWrong() {
			cell.Tone = Warning
		}
		return cell
	}
	progress := ProgressColumn(l.now)
	progress.Width = len("60%, 12m left")
	return slices.Concat(
		Table[*job.Job]{pick("id", 0), name}, paramColumns(shown), l.commandColumn(usual.Find("command"), shown),
		Table[*job.Job]{state}, progressBar(shown), Table[*job.Job]{progress}, metricColumns(shown),
		Table[*job.Job]{pick("devices", forUse), pick("peak mem", forUse+1), pick("load", forUse+1), pick("verdict", forRest+2), result},
	)
}

func paramColumns(jobs []job.Job) (t Table[*job.Job]) {
	const first, longest = 2, 14
	for _, name := range job.ParamNames(jobs) {
		if len(jobs) > 1 && !slices.ContainsFunc(jobs, func(j job.Job) bool { return j.Params[name] != jobs[0].Params[name] }) {
			continue
		}
		c := ParamColumn(name)
		c.Name, c.Max = name+"=", longest // a metric may have the same name
		if c.Width, c.Priority = canvas.Width(name)+1, forFirstParams; len(t) >= first {
			c.Priority = forOtherParams
		}
		t = append(t, c)
	}
	return t
}

// commandColumn is for the jobs that their parameters do not tell apart.
func (l *JobList) commandColumn(usual *Column[*job.Job], jobs []job.Job) Table[*job.Job] {
	sweeps := map[sweepKey][]job.Job{}
	for i := range jobs {
		sweeps[sweepOf(&jobs[i])] = append(sweeps[sweepOf(&jobs[i])], jobs[i])
	}
	var alike []job.Job
	for key, sweep := range sweeps {
		if l.sizes[key] == 1 || len(sweep) == 1 && len(sweep[0].Params) == 0 || !paramsTellApart(sweep) {
			alike = append(alike, sweep...)
		}
	}
	if len(alike) == 0 {
		return nil
	}
	c := commandColumn(usual, alike)
	c.Max, c.Priority = usual.Max, forCommand
	return Table[*job.Job]{c}
}

func progressBar(jobs []job.Job) Table[*job.Job] {
	percent := func(j *job.Job) devices.Reading[float64] {
		done, known := j.Progress.Get()
		return devices.KnownIf(100*done, known && j.State != job.Done) // a column of full bars would hide those that matter
	}
	if !slices.ContainsFunc(jobs, func(j job.Job) bool { return percent(&j).Or(-1) >= 0 }) {
		return nil
	}
	bar := Bar(MetricLoad, percent)
	bar.Size = column.Size{Width: 20, Min: 6, Good: 10, Priority: forBar}
	return Table[*job.Job]{bar}
}

// metricColumns has more than usually fit, since sorting by one shows it.
func metricColumns(jobs []job.Job) (t Table[*job.Job]) {
	const most = 12
	names := job.MetricNames(jobs)
	headline := joblog.Headline(names, shownMetrics)
	main := MainMetric(headline)
	second := forSecondMetric
	for i, name := range names {
		c := MetricColumn(name)
		c.Width, c.LargestFirst = max(canvas.Width(name)+1, len("0.01234")), joblog.GoalOf(name) == joblog.Higher
		switch {
		case name == main:
			c.Priority = forMainMetric
		case slices.Contains(headline, name):
			c.Priority, second = second, forOtherMetrics
		case i < most:
			c.Priority = forRest + 3 + i
		default:
			continue
		}
		t = append(t, c)
	}
	return t
}

// MainMetric returns the first of the names that is measured on validation data, or else the first, or "".
func MainMetric(names []string) string {
	if len(names) == 0 {
		return ""
	}
	return names[max(slices.IndexFunc(names, joblog.IsValidation), 0)]
}
