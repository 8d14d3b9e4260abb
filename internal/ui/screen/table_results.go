package screen

import (
	"cmp"
	"slices"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/joblog"
	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/column"
)

const shownMetrics = 3

// JobTable is the table of the jobs command: what differs between the jobs, how far each has got,
// and its main metrics. The column that they were sorted by, if any, always shows.
func JobTable(jobs []job.Job, now time.Time, sortedBy string) Table[*job.Job] {
	usual, oneSweep := jobColumns(InCommand, now), len(jobs) > 1 && job.OneSweep(jobs)
	some := func(has func(j job.Job) bool) bool { return slices.ContainsFunc(jobs, has) }
	showsUse := !oneSweep || some(func(j job.Job) bool { return j.State == job.Running }) || !some(func(j job.Job) bool { return len(j.Metrics) > 0 })

	t := usual.Pick("id")
	if some(func(j job.Job) bool { return j.Name != jobs[0].Name || !oneSweep && j.Name != "" }) {
		t = append(t, usual.Pick("name")...)
	}
	var params Table[*job.Job]
	if oneSweep {
		params = paramColumns(InCommand, jobs)
	}
	metrics := slices.DeleteFunc(metricColumns(jobs), func(c Column[*job.Job]) bool { return c.Priority >= forRareMetrics && !c.Is(sortedBy) })
	t = slices.Concat(t, params, usual.Pick("state", "progress"), metrics)
	if showsUse {
		t = append(t, usual.Pick("devices")...)
	}
	if showsUse && some(func(j job.Job) bool { return j.PeakMemoryBytes.Or(0) > 0 || j.MeanUtilizationPercent.Or(-1) >= 0 }) {
		t = append(t, usual.Pick("memory", "load")...)
	}
	if len(params) == 0 || !paramsTellApart(jobs) {
		t = append(t, commandColumn(InCommand, jobs))
	}
	t = append(t, usual.Pick("result")...)
	t.alwaysShow(sortedBy)
	return t
}

// columns returns those of the jobs page, which suit the jobs with a row.
func (l *JobList) columns() Table[*job.Job] {
	const mostMetrics = 12 // more than usually fit, since sorting by one shows it
	shown, usual := copies(l.Shown), jobColumns(InMonitor, l.now)
	usual.Find("name").Cell = func(j *job.Job) Phrase {
		if l.sizes[sweepOf(j)] > 1 { // its heading says so
			return Phrase{}
		}
		return Phrase{Text: j.Name}
	}
	metrics := slices.DeleteFunc(metricColumns(shown), func(c Column[*job.Job]) bool { return c.Priority >= forRareMetrics+mostMetrics })
	t := append(usual.Pick("id", "name"), paramColumns(InMonitor, shown)...)
	if alike := l.alike(shown); len(alike) > 0 {
		t = append(t, commandColumn(InMonitor, alike))
	}
	return slices.Concat(t, usual.Pick("state"), progressBar(shown), usual.Pick("progress"), metrics, usual.Pick("devices", "peak mem", "load", "verdict", "result"))
}

// JobKeys has a column for all that the jobs can be sorted by. Of two with one name, a metric comes first.
func JobKeys(jobs []job.Job, now time.Time) (t Table[*job.Job]) {
	for _, name := range job.MetricNames(jobs) {
		t = append(t, metricColumn(name))
	}
	for _, name := range job.ParamNames(jobs) {
		t = append(t, paramColumn(InCommand, name))
	}
	return append(t, jobColumns(InCommand, now)...)
}

// paramColumn shows one key of --each.
func paramColumn(v View, name string) Column[*job.Job] {
	c := Words(name, either(v, 14, 40), column.Size{Width: canvas.Width(name) + 1, Min: either(v, 0, 14)}, func(j *job.Job) string { return j.Params[name] })
	c.Name, c.KeepEnd = either(v, name+"=", name), true // a metric may have the same name
	return c
}

// paramColumns has the parameters that differ.
func paramColumns(v View, jobs []job.Job) (t Table[*job.Job]) {
	const first = 2
	for _, name := range job.ParamNames(jobs) {
		if len(jobs) > 1 && !slices.ContainsFunc(jobs, func(j job.Job) bool { return j.Params[name] != jobs[0].Params[name] }) {
			continue
		}
		c := paramColumn(v, name)
		if c.Priority = forFirstParams; len(t) >= first {
			c.Priority = forOtherParams
		}
		t = append(t, c)
	}
	return t
}

// paramsTellApart is false if two jobs have the same parameters, and different commands.
func paramsTellApart(jobs []job.Job) bool {
	commands := map[string]string{}
	for i := range jobs {
		key := jobs[i].ParamWords()
		if other, found := commands[key]; found && other != jobs[i].Command || key == "" {
			return false
		}
		commands[key] = jobs[i].Command
	}
	return true
}

// alike returns the jobs that their parameters do not tell apart.
func (l *JobList) alike(jobs []job.Job) (alike []job.Job) {
	sweeps := map[sweepKey][]job.Job{}
	for i := range jobs {
		sweeps[sweepOf(&jobs[i])] = append(sweeps[sweepOf(&jobs[i])], jobs[i])
	}
	for key, sweep := range sweeps {
		if l.sizes[key] == 1 || !paramsTellApart(sweep) {
			alike = append(alike, sweep...)
		}
	}
	return alike
}

// commandColumn cuts a long command down to what differs from the jobs like it, and else in its middle.
func commandColumn(v View, jobs []job.Job) Column[*job.Job] {
	const short = 48
	shown := map[int]string{}
	for i, difference := range job.Differences(jobs) {
		if command := []rune(jobs[i].Command); len(command) <= short {
			shown[jobs[i].ID] = jobs[i].Command
		} else {
			shown[jobs[i].ID] = cmp.Or(difference, string(command[:short/3])+"..."+string(command[len(command)-2*short/3+3:]))
		}
	}
	c := Words("COMMAND", either(v, 1000, 120), column.Size{Min: 16, Good: 36, Priority: forCommand}, func(j *job.Job) string { return shown[j.ID] })
	c.KeepEnd = true
	return c
}

func progressBar(jobs []job.Job) Table[*job.Job] {
	percent := func(j *job.Job) devices.Reading[float64] {
		done, known := j.Progress.Get()
		return devices.KnownIf(100*done, known && j.State != job.Done) // a column of full bars would hide those that matter
	}
	if !slices.ContainsFunc(jobs, func(j job.Job) bool { return percent(&j).Or(-1) >= 0 }) {
		return nil
	}
	c := bar(MetricLoad, percent)
	c.Size = column.Size{Width: 20, Min: 6, Good: 10, Priority: forBar}
	return Table[*job.Job]{c}
}

// metricColumn shows the last value of one metric.
func metricColumn(name string) Column[*job.Job] {
	return Column[*job.Job]{
		Title: name, Right: true, Max: joblog.MaxNameBytes, Size: column.Size{Width: max(canvas.Width(name)+1, len("0.01234"))},
		Key: func(j *job.Job) column.Key {
			value, found := j.Metrics[name]
			return column.Number(float64(value), found)
		},
		Cell: func(j *job.Job) Phrase {
			switch value, found := j.Metrics[name]; {
			case !found:
				return Phrase{}
			case !value.Finite():
				return Phrase{value.Short(), Danger}
			default:
				return Phrase{value.Short(), Plain}
			}
		},
	}
}

// metricColumns has every metric, and sorts the best value first.
func metricColumns(jobs []job.Job) (t Table[*job.Job]) {
	names := job.MetricNames(jobs)
	headline := joblog.Headline(names, shownMetrics)
	main, second := MainMetric(headline), forSecondMetric
	for i, name := range names {
		c := metricColumn(name)
		c.Priority, c.LargestFirst = forRareMetrics+i, joblog.GoalOf(name) == joblog.Higher
		if name == main {
			c.Priority = forMainMetric
		} else if slices.Contains(headline, name) {
			c.Priority, second = second, forOtherMetrics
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
