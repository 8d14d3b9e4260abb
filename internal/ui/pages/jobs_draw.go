package pages

import (
	"cmp"
	"strconv"
	"time"

	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/draw"
	"github.com/devtop/devtop/internal/ui/screen"
)

func (p *jobsPage) Draw(body canvas.Area, _ *screen.State) {
	l := p.layout(body.Bounds())
	if !l.table.Empty() {
		p.drawTable(body.Sub(l.table), !l.plot.Empty())
	}
	if j := p.jobs.Selected().Job; j != nil && !l.log.Empty() {
		p.log.draw(body.Sub(l.log), j, jobFacts(j, p.feed.Time))
	}
	if !l.plot.Empty() {
		p.plot.draw(body.Sub(l.plot))
	}
}

// gutter is the room before the columns, for the cursor, the tag and the fold.
const gutter = 4

func (p *jobsPage) fields(width int) screen.Layout[*job.Job] {
	return p.jobs.Table.Layout(p.jobs.Shown, gutter, width-1)
}

func (p *jobsPage) drawTable(a canvas.Area, plotted bool) {
	list, b := &p.jobs, draw.NewBox(a)
	b.Top.Label("your jobs", draw.Bold(draw.Accent))
	labelChoices(&b.Top, &list.Choices, p.tagged())
	defer b.Top.Label(job.Tally(p.feed.Counts), draw.Plain) // it gives way to the position
	if end, known := p.feed.EstimatedEnd.Get(); known {
		b.Bottom.Tag("ends about "+units.Clock(end, p.feed.Time), draw.Muted)
	}
	b.Bottom.Phrases(p.troubles())
	if len(list.Rows) == 0 {
		draw.Centre(b.Rows(), p.absence())
		return
	}
	fields := p.fields(b.Rows().W)
	for i, line := range draw.Table(&b, fields, list.Order, list.Top, len(list.Rows)) {
		row := list.Rows[i]
		if row.Job == nil {
			drawSweep(line, row.Sweep)
		} else {
			p.drawJob(line, fields, row, plotted)
		}
		if list.Tagged(row) {
			line.Put(1, 0, '*', draw.Bold(draw.Toned(screen.Warning)))
		}
		if i == list.Index {
			draw.Highlight(line, line.W)
		}
	}
}

func (p *jobsPage) drawJob(line canvas.Area, fields screen.Layout[*job.Job], row screen.JobRow, plotted bool) {
	if draw.Row(line, fields, row.Job); row.Sweep != nil {
		line.Put(2, 0, '│', draw.Border)
	}
	if fields.Find("RESULT").Column == nil {
		drawResult(line, fields, p.jobs.Table.Find("RESULT").Cell(row.Job), row.Job)
	}
	if plotted && p.plot.wanted > 0 {
		fields.Find("ID").Of(line).Restyle(func(canvas.Style) canvas.Style { return p.plot.styleOf(row.Job) })
	}
}

// drawResult is for a table with no room for that column. It takes the place of the progress, and of metrics that the job lacks.
func drawResult(line canvas.Area, fields screen.Layout[*job.Job], result screen.Phrase, j *job.Job) {
	start, end := fields.Find("STATE").End()+1, fields.Find("PROGRESS").End()
	if len(j.Metrics) == 0 {
		end = line.W
	}
	if place := line.Line(start, 0, end-start); result.Text != "" {
		place.Fill(' ', draw.Plain)
		place.Text(0, 0, result.Text, draw.Toned(result.Tone))
	}
}

// drawSweep says once what a sweep's jobs share, and sums them up.
func drawSweep(line canvas.Area, s *screen.Sweep) {
	mark := '▾'
	if s.Folded {
		mark = '▸'
	}
	line.Put(gutter-2, 0, mark, draw.Accent)
	x := line.Text(gutter, 0, s.Title(), draw.Bold(draw.Accent))
	for _, phrase := range s.Summary() {
		if line.W-x >= min(canvas.Width(phrase.Text), 16)+2 {
			x = line.Text(x+2, 0, phrase.Text, draw.Toned(phrase.Tone))
		}
	}
}

func (p *jobsPage) absence() screen.Phrase {
	switch troubles := p.troubles(); {
	case len(p.feed.Jobs) > 0:
		return screen.Phrase{Text: "no job matches the filter", Tone: screen.Muted}
	case len(troubles) > 0:
		return troubles[0]
	case !p.feed.begun():
		return screen.Phrase{Text: "reading…", Tone: screen.Muted}
	}
	return screen.Phrase{Text: "You have no jobs here. Queue one with: devtop submit -- python train.py", Tone: screen.Muted}
}

// troubles says why the list is old or incomplete, and what keeps jobs from starting.
func (p *jobsPage) troubles() []screen.Phrase {
	var phrases []screen.Phrase
	if p.feed.err != nil && p.feed.begun() {
		phrases = append(phrases, screen.Phrase{Text: "stale: " + p.feed.err.Error(), Tone: screen.Danger})
	} else if p.feed.err != nil {
		phrases = append(phrases, screen.Phrase{Text: p.feed.err.Error(), Tone: screen.Danger})
	}
	for _, problem := range p.feed.Problems {
		phrases = append(phrases, screen.Phrase{Text: problem, Tone: screen.Warning})
	}
	hidden := -len(p.feed.Jobs)
	for _, count := range p.feed.Counts {
		hidden += count
	}
	if hidden > 0 {
		phrases = append(phrases, screen.Phrase{Text: strconv.Itoa(hidden) + " more: see devtop jobs --all", Tone: screen.Muted})
	}
	return phrases
}

// jobFacts says what became of a job, the most telling first.
func jobFacts(j *job.Job, now time.Time) []screen.Phrase {
	_, tone := screen.MarkOf(j.State)
	facts := []screen.Phrase{{Text: cmp.Or(j.Outcome(), j.State.Words()), Tone: tone}}
	add := func(applies bool, words string) {
		if applies {
			facts = append(facts, screen.Phrase{Text: words, Tone: screen.Muted})
		}
	}
	add(j.RetriedAs.Or(0) != 0, "retried as job "+strconv.Itoa(j.RetriedAs.Or(0)))
	add(j.Attempts > 1, "attempt "+strconv.Itoa(j.Attempts))
	add(true, "waited "+units.Span(j.Waited(now)))
	_, measured := j.PeakMemoryBytes.Get()
	add(measured, "peak "+screen.Bytes(j.PeakMemoryBytes))
	if verdict := screen.Use(j.Verdict); verdict.Text != "" {
		facts = append(facts, verdict)
	}
	add(j.Advice != "", j.Advice)
	return facts
}
