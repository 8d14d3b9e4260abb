package pages

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/joblog"
	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/draw"
	"github.com/devtop/devtop/internal/ui/screen"
)

const maxRuns = len(draw.CurveStyles)

// jobPlot compares one metric over some jobs.
type jobPlot struct {
	// runs has a place for each colour. A job keeps its place for as long as it is plotted.
	runs [maxRuns]*run
	// wanted counts the jobs that would be plotted if there were colours enough.
	wanted int
	// front is the id of the job under the cursor.
	front int
	// metrics are those that the runs have, and chosen is the user's pick. To sort by one picks it too.
	metrics          []string
	chosen, sortedBy string
	logScale         bool
}

// run is a plotted job.
type run struct {
	*job.Job
	history []joblog.Series
	err     error
	// read is the job as it was when its history was asked for.
	read *job.Job
}

// choose plots the tagged jobs, or else the first of the cursor's sweep. The job under the cursor is among them if it can be.
func (p *jobPlot) choose(list *screen.JobList) {
	row, jobs := list.Selected(), list.TaggedJobs()
	if len(jobs) == 0 && row.Sweep != nil {
		jobs = slices.Clone(row.Sweep.Jobs)
	} else if len(jobs) == 0 {
		jobs = row.Jobs()
	}
	jobs = slices.DeleteFunc(jobs, func(j *job.Job) bool { return len(j.Metrics) == 0 })
	if p.wanted, p.front = len(jobs), 0; row.Job != nil {
		p.front = row.Job.ID
	}
	if slices.Index(jobs, row.Job) >= maxRuns {
		jobs[maxRuns-1] = row.Job
	}
	jobs = jobs[:min(len(jobs), maxRuns)]
	names := joblog.Metrics{}
	for _, j := range jobs {
		maps.Copy(names, j.Metrics)
	}
	p.metrics = slices.Collect(maps.Keys(names))
	joblog.SortNames(p.metrics)

	for place, r := range p.runs {
		if i := slices.IndexFunc(jobs, func(j *job.Job) bool { return r != nil && j.ID == r.ID }); i >= 0 {
			r.Job = jobs[i]
			jobs = slices.Delete(jobs, i, i+1)
		} else {
			p.runs[place] = nil
		}
	}
	for _, j := range jobs {
		p.runs[slices.Index(p.runs[:], nil)] = &run{Job: j}
	}
	if sorted := list.Order.Column; sorted != p.sortedBy && slices.Contains(p.metrics, sorted) {
		p.chosen = sorted
	}
	p.sortedBy = list.Order.Column
}

// metric returns the user's pick, if the runs have it.
func (p *jobPlot) metric() string {
	if slices.Contains(p.metrics, p.chosen) {
		return p.chosen
	}
	return screen.MainMetric(p.metrics)
}

func (p *jobPlot) nextMetric() {
	if len(p.metrics) > 0 {
		p.chosen = p.metrics[(slices.Index(p.metrics, p.metric())+1)%len(p.metrics)]
	}
}

// styleOf returns the colour of a job's curve, or a dim one if it has none.
func (p *jobPlot) styleOf(j *job.Job) canvas.Style {
	if place := slices.IndexFunc(p.runs[:], func(r *run) bool { return r != nil && r.ID == j.ID }); place >= 0 {
		return draw.Bold(draw.CurveStyles[place])
	}
	return draw.Muted
}

// reads asks for the histories that are missing. With live, it also asks for those that have grown or failed.
func (p *jobPlot) reads(live bool) (reads []paneRead) {
	same := func(a, b joblog.Value) bool { return cmp.Compare(a, b) == 0 }
	for _, r := range p.runs {
		if r == nil || r.read != nil && (!live || r.err == nil && r.read.State == r.State && r.read.Progress == r.Progress && maps.EqualFunc(r.read.Metrics, r.Metrics, same)) {
			continue
		}
		r.read = r.Job
		id := r.ID
		reads = append(reads, func(ctx context.Context, service machine.Service) func() {
			history, err := machine.First(service.History(ctx, job.WithID(id)))
			return func() { r.history, r.err = history.Series, err }
		})
	}
	return reads
}

func (p *jobPlot) draw(a canvas.Area) {
	const minForParams = 110
	b, metric := draw.NewBox(a), p.metric()
	if p.logScale {
		b.Top.Tag("log scale", draw.Accent)
	}
	b.Top.Label(cmp.Or(metric, "plot"), draw.Bold(draw.Accent))
	if at := slices.Index(p.metrics, metric); at >= 0 {
		b.Top.Label(strings.Join(slices.Concat(p.metrics[at+1:], p.metrics[:at]), " "), draw.Muted)
	} else {
		draw.Placeholder(b.Inside(), "no metric has been read from these jobs' logs")
	}
	var curves, front []draw.Curve
	for place, r := range p.runs {
		if r == nil {
			continue
		} else if r.err != nil {
			b.Bottom.Label(r.err.Error(), draw.Toned(screen.Danger))
		}
		i := slices.IndexFunc(r.history, func(s joblog.Series) bool { return s.Name == metric && len(s.Points) > 0 })
		if i < 0 {
			continue
		}
		c := draw.Curve{Label: strconv.Itoa(r.ID), Points: r.history[i].Points, Style: draw.CurveStyles[place]}
		if c.Label += " " + c.Points[len(c.Points)-1].Value.Short(); a.W >= minForParams {
			c.Label += " " + r.ParamWords()
		}
		if c.Style.Bold = r.ID == p.front; c.Style.Bold {
			front = append(front, c)
		} else {
			curves = append(curves, c)
		}
	}
	if p.wanted > maxRuns {
		b.Bottom.Label(strconv.Itoa(maxRuns)+" of "+strconv.Itoa(p.wanted)+" jobs: sort or tag to choose", draw.Muted)
	}
	draw.Curves(b.Inside(), append(curves, front...), p.logScale)
}
