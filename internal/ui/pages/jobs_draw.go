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

// layout gives the list what it needs, up to half of the page, and the log the rest.
func (p *Jobs) layout(body canvas.Rect) (table, log canvas.Rect) {
	const trim, minForBoth = 3, 12
	switch {
	case p.logOnly:
		return table, body
	case len(p.listing.Jobs) == 0 || body.H < minForBoth:
		return body, log
	}
	return body.CutTop(min(len(p.listing.Jobs)+trim, body.H*55/100))
}

// Draw implements [screen.Page].
func (p *Jobs) Draw(body canvas.Area, _ *screen.State) {
	table, log := p.layout(body.Bounds())
	if !table.Empty() {
		p.drawTable(body.Sub(table))
	}
	if j, found := p.selected(); found && !log.Empty() {
		p.drawLog(body.Sub(log), j)
	}
}

func (p *Jobs) drawTable(a canvas.Area) {
	jobs, place := screen.JobRows(p.listing.Jobs), draw.RowsOf(a.Bounds())
	rows, b := a.Sub(place), draw.NewBox(a, draw.Border, false)
	b.Top.Label("your jobs", draw.Bold(draw.Accent))
	b.Top.Tag(draw.Position(p.Top, rows.H, len(jobs)), draw.Muted)
	b.Top.Label(job.Tally(p.listing.Counts), draw.Plain)
	draw.Scrollbar(a, a.Bounds(), place, p.Top, len(jobs))
	if len(jobs) == 0 {
		draw.Centre(rows, p.absence())
		return
	}
	b.Bottom.Phrases(p.troubles())

	layout := screen.JobTable(screen.InMonitor, p.listing.Time).Layout(jobs, 2, rows.W-1)
	draw.Heading(draw.HeadingOf(a, a.Bounds(), place), layout)
	for y := range min(rows.H, len(jobs)-p.Top) {
		line := rows.Line(0, y, rows.W)
		if draw.Row(line, layout, jobs[p.Top+y]); p.Top+y == p.Index {
			draw.Highlight(line, line.W)
		}
	}
}

func (p *Jobs) absence() screen.Phrase {
	switch troubles := p.troubles(); {
	case len(troubles) > 0:
		return troubles[0]
	case !p.listed:
		return screen.Phrase{Text: "reading…", Tone: screen.Muted}
	}
	return screen.Phrase{Text: "You have no jobs here. Queue one with: devtop submit -- python train.py", Tone: screen.Muted}
}

// troubles says why the list is old or incomplete, and what keeps jobs from starting.
func (p *Jobs) troubles() []screen.Phrase {
	var phrases []screen.Phrase
	if p.err != nil && p.listed {
		phrases = append(phrases, screen.Phrase{Text: "stale: " + p.err.Error(), Tone: screen.Danger})
	} else if p.err != nil {
		phrases = append(phrases, screen.Phrase{Text: p.err.Error(), Tone: screen.Danger})
	}
	for _, problem := range p.listing.Problems {
		phrases = append(phrases, screen.Phrase{Text: problem, Tone: screen.Warning})
	}
	hidden := -len(p.listing.Jobs)
	for _, count := range p.listing.Counts {
		hidden += count
	}
	if hidden > 0 {
		phrases = append(phrases, screen.Phrase{Text: strconv.Itoa(hidden) + " more: see devtop jobs --all", Tone: screen.Muted})
	}
	return phrases
}

func (p *Jobs) drawLog(a canvas.Area, j job.Job) {
	l, place := &p.log, linesOf(a.Bounds())
	lines := a.Sub(place)
	top := p.log.scroll.YOffset
	b := draw.NewBox(a, draw.Border, false)
	b.Top.Label("log of "+nameOfJob(j), draw.Bold(draw.Plain))
	switch {
	case l.paused:
		b.Top.Tag("paused", draw.Toned(screen.Warning))
	case j.State == job.Running && l.err == nil:
		b.Top.Tag("live", draw.Accent)
	}
	b.Top.Label(j.Command, draw.Muted)
	if l.err != nil {
		b.Bottom.Label(l.err.Error(), draw.Toned(screen.Danger))
	} else if top == 0 && l.cutShort() {
		b.Bottom.Label("for the earlier lines: devtop logs "+strconv.Itoa(j.ID), draw.Toned(screen.Warning))
	}
	b.Bottom.Phrases(jobFacts(j, p.listing.Time))
	draw.Scrollbar(a, a.Bounds(), place, top, len(l.lines))
	for y := range min(lines.H, len(l.lines)-top) {
		lines.Text(0, y, l.lines[top+y], draw.Plain)
	}
	switch {
	case len(l.lines) > 0 || !l.fetched || l.err != nil:
	case j.Attempts == 0:
		draw.Centre(lines, screen.Phrase{Text: "it has not started", Tone: screen.Muted})
	default:
		draw.Centre(lines, screen.Phrase{Text: "it has printed nothing", Tone: screen.Muted})
	}
}

// jobFacts says what became of a job, the most telling first.
func jobFacts(j job.Job, now time.Time) []screen.Phrase {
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
