package screen

import (
	"slices"
	"time"

	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/joblog"
	"github.com/devtop/devtop/internal/ui/column"
)

const (
	shownMetrics = 3
	// A longer command is cut down to what differs from the jobs like it, and else in its middle.
	shortCommand, longestDifference = 48, 120
)

// ExperimentTable is the table of the jobs command: what differs between the jobs, how far each
// has got, and its main metrics. A metric that is named as extra is among them.
func ExperimentTable(jobs []job.Job, now time.Time, extra string) Table[*job.Job] {
	usual, oneSweep := JobTable(InCommand, now), len(jobs) > 1 && job.OneSweep(jobs)
	some := func(has func(j job.Job) bool) bool { return slices.ContainsFunc(jobs, has) }
	showsUse := !oneSweep || some(func(j job.Job) bool { return j.State == job.Running }) || !some(func(j job.Job) bool { return len(j.Metrics) > 0 })

	t := usual.Pick("id")
	if some(func(j job.Job) bool { return j.Name != jobs[0].Name || !oneSweep && j.Name != "" }) {
		t = append(t, usual.Pick("name")...)
	}
	var params []string
	if oneSweep {
		params = slices.DeleteFunc(job.ParamNames(jobs), func(name string) bool {
			return !some(func(j job.Job) bool { return j.Params[name] != jobs[0].Params[name] })
		})
	}
	for _, name := range params {
		t = append(t, ParamColumn(name))
	}
	t = append(append(t, usual.Pick("state")...), ProgressColumn(now))
	names := job.MetricNames(jobs)
	metrics := joblog.Headline(names, shownMetrics)
	if slices.Contains(names, extra) && !slices.Contains(metrics, extra) {
		metrics = append(metrics, extra)
	}
	for _, name := range metrics {
		t = append(t, MetricColumn(name))
	}
	if showsUse {
		t = append(t, usual.Pick("devices")...)
	}
	if showsUse && some(func(j job.Job) bool { return j.PeakMemoryBytes.Or(0) > 0 || j.MeanUtilizationPercent.Or(-1) >= 0 }) {
		t = append(t, usual.Pick("memory", "load")...)
	}
	if len(params) == 0 || !paramsTellApart(jobs) {
		t = append(t, commandColumn(usual.Find("command"), jobs))
	}
	return append(t, usual.Pick("result")...)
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

func commandColumn(usual *Column[*job.Job], jobs []job.Job) Column[*job.Job] {
	shown := map[int]string{}
	for i, difference := range job.Differences(jobs) {
		if command := []rune(jobs[i].Command); len(command) <= shortCommand {
			shown[jobs[i].ID] = jobs[i].Command
		} else if difference != "" {
			shown[jobs[i].ID] = difference
		} else {
			shown[jobs[i].ID] = string(command[:shortCommand/3]) + "..." + string(command[len(command)-2*shortCommand/3+3:])
		}
	}
	c := *usual
	c.Max, c.Cell = longestDifference, func(j *job.Job) Cell { return Cell{Text: shown[j.ID]} }
	return c
}

// JobKeys has a column for all that the jobs can be sorted by. Of two with one name, a metric comes first.
func JobKeys(jobs []job.Job, now time.Time) (t Table[*job.Job]) {
	for _, name := range job.MetricNames(jobs) {
		t = append(t, MetricColumn(name))
	}
	for _, name := range job.ParamNames(jobs) {
		t = append(t, ParamColumn(name))
	}
	return append(append(t, ProgressColumn(now)), JobTable(InCommand, now)...)
}

// ParamColumn shows one key of --each.
func ParamColumn(name string) Column[*job.Job] {
	return Column[*job.Job]{Title: name, Max: 40, KeepEnd: true, Cell: func(j *job.Job) Cell { return Cell{Text: j.Params[name]} }}
}

// MetricColumn shows the last value of one metric.
func MetricColumn(name string) Column[*job.Job] {
	return Column[*job.Job]{
		Title: name, Right: true, Max: joblog.MaxNameBytes,
		Key: func(j *job.Job) column.Key {
			value, found := j.Metrics[name]
			return column.Number(float64(value), found)
		},
		Cell: func(j *job.Job) Cell {
			switch value, found := j.Metrics[name]; {
			case !found:
				return Cell{}
			case !value.Finite():
				return Cell{Text: value.Short(), Tone: Danger}
			default:
				return Cell{Text: value.Short()}
			}
		},
	}
}

// ProgressColumn shows [JobProgress].
func ProgressColumn(now time.Time) Column[*job.Job] {
	return Column[*job.Job]{
		Title: "PROGRESS", Max: 20,
		Cell: func(j *job.Job) Cell { return Cell{Text: JobProgress(j, now)} },
		Key:  func(j *job.Job) column.Key { return column.Number(j.Progress.Get()) },
	}
}

// JobProgress returns "60%, 12m left" for a running job whose log says so, and else how long the job has run.
func JobProgress(j *job.Job, now time.Time) string {
	ran, started := j.Ran(now)
	progress, known := j.Progress.Get()
	end, ends := j.EstimatedEnd.Get()
	switch {
	case j.State == job.Running && known && ends:
		return joblog.Percent(progress) + ", " + units.Span(end.Sub(now)) + " left"
	case j.State == job.Running && known:
		return joblog.Percent(progress) + " in " + units.Span(ran)
	case started:
		return units.Span(ran)
	}
	return ""
}
