package table

import (
	"encoding/csv"
	"io"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/joblog"
)

// JobsCSV prints one row a job, with a column for each parameter and each metric. What is unknown is an empty cell.
func JobsCSV(out io.Writer, listings []job.Listing) error {
	var all []job.Job
	for _, l := range listings {
		all = append(all, l.Jobs...)
	}
	params, metrics := job.ParamNames(all), job.MetricNames(all)
	header := []string{"id", "name", "state", "progress", "seconds", "reason", "command", "host"}
	const firstFixed = 3
	header = slices.Insert(header, firstFixed, titles(header, "param", params)...)
	header = slices.Insert(header, firstFixed+len(params), titles(header, "metric", metrics)...)
	w := csv.NewWriter(out) // which keeps any failure for the end
	_ = w.Write(header)
	for _, l := range listings {
		for _, j := range l.Jobs {
			row := []string{strconv.Itoa(j.ID), text.CSVCell(j.Name), string(j.State)}
			for _, name := range params {
				row = append(row, numberOrText(j.Params[name]))
			}
			for _, name := range metrics {
				value, found := j.Metrics[name]
				row = append(row, number(devices.KnownIf(float64(value), found)))
			}
			ran, started := j.Ran(l.Time)
			row = append(row, number(j.Progress), number(devices.KnownIf(ran.Round(time.Millisecond).Seconds(), started)))
			_ = w.Write(append(row, text.CSVCell(j.Outcome()), text.CSVCell(j.Command), text.CSVCell(l.Host)))
		}
	}
	w.Flush()
	return w.Error()
}

// HistoryCSV prints one row for each line of a log that had metrics, with a column for each metric.
func HistoryCSV(out io.Writer, histories []job.History) error {
	var metrics []string
	for _, h := range histories {
		for _, series := range h.Series {
			metrics = append(metrics, series.Name)
		}
	}
	joblog.SortNames(metrics)
	metrics = slices.Compact(metrics)
	fixed := []string{"id", "seconds", "progress", "epoch", "step"}
	lines := [][]string{slices.Concat(fixed, titles(fixed, "metric", metrics))}
	for _, h := range histories {
		rows := map[int][]string{}
		for _, series := range h.Series {
			at := len(fixed) + slices.Index(metrics, series.Name)
			for _, p := range series.Points {
				if rows[p.Report] == nil {
					place := []string{strconv.Itoa(h.ID), joblog.Value(p.Seconds).String(), number(p.Progress), number(p.Epoch), number(p.Step)}
					rows[p.Report] = slices.Concat(place, make([]string, len(metrics)))
				}
				rows[p.Report][at] = p.Value.String()
			}
		}
		for _, report := range slices.Sorted(maps.Keys(rows)) {
			lines = append(lines, rows[report])
		}
	}
	return csv.NewWriter(out).WriteAll(lines)
}

// titles returns the names as columns. One that is taken gets its kind before it: a metric "lr" beside the parameter.
func titles(taken []string, kind string, names []string) []string {
	titles := make([]string, len(names))
	for i, name := range names {
		if titles[i] = text.CSVCell(name); slices.Contains(taken, name) {
			titles[i] = kind + ":" + titles[i]
		}
	}
	return titles
}

func number(r devices.Reading[float64]) string {
	if value, known := r.Get(); known {
		return joblog.Value(value).String()
	}
	return ""
}

func numberOrText(s string) string {
	if _, err := strconv.ParseFloat(s, 64); err == nil {
		return s
	}
	return text.CSVCell(s)
}
