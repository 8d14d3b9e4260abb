package pages

import (
	"context"
	"slices"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/draw"
	"github.com/devtop/devtop/internal/ui/keymap"
	"github.com/devtop/devtop/internal/ui/screen"
	"github.com/devtop/devtop/internal/usage/report"
)

const usageInterval = time.Minute

// usageDays are the periods that Enter goes through.
var usageDays = []int{30, 365, 1, 7}

// usagePage is the page of who has held the host's devices, and how much they used them.
type usagePage struct {
	base
	asked    usageChoice
	shown    usageChoice // what result is the answer to
	result   report.Report
	err      error
	fetching bool
	fetched  time.Time
	top      screen.Cursor
}

// usageChoice holds places in usageDays and [report.Groupings].
type usageChoice struct{ period, by int }

// reachesUsage is false on a cluster, as a login node's usage says nothing of the cluster's.
func reachesUsage(s *screen.State) bool { return s.Host().Service != nil && s.Cluster == nil }

func showUsage(m *Monitor) tea.Cmd { return toggle(m, &usagePage{}) }

func (p *usagePage) Hints(*screen.State) []screen.Hint {
	next := report.Groupings[(p.asked.by+1)%len(report.Groupings)]
	return hints(keymap.Back, "back", keymap.Open, "period", "right", keymap.Action("by "+next))
}

func (p *usagePage) open(m *Monitor) tea.Cmd {
	p.asked.period = (p.asked.period + 1) % len(usageDays)
	return p.refresh(m)
}

func (p *usagePage) moved(m *Monitor) tea.Cmd { return p.refresh(m) }

func (p *usagePage) sideways(_ *Monitor, step int) {
	p.asked.by, p.top.Index = (p.asked.by+step+len(report.Groupings))%len(report.Groupings), 0
}

func (p *usagePage) refresh(m *Monitor) tea.Cmd {
	if p.fetching || p.asked == p.shown && !p.fetched.IsZero() && m.Now.Sub(p.fetched) < usageInterval {
		return nil
	}
	asked := p.asked
	return m.fetch(&p.fetching, func(ctx context.Context, service machine.Service) Result {
		now := time.Now()
		result, err := service.Report(ctx, report.Query{Since: now.AddDate(0, 0, -usageDays[asked.period]), Until: now, By: report.Groupings[asked.by]})
		if result.By == report.ByDay {
			slices.Reverse(result.Rows)
		}
		return func(m *Monitor) tea.Cmd {
			p.result, p.err = result, err
			p.shown, p.fetched = asked, now
			return p.refresh(m)
		}
	})
}

// rows leaves a line for the total.
func (*usagePage) rows(body canvas.Rect) canvas.Rect {
	rows := draw.RowsOf(body)
	rows.H = max(rows.H-1, 1)
	return rows
}

func (p *usagePage) list(s *screen.State) list {
	return scrolling(&p.top, len(p.result.Rows), p.rows(s.Body()).H)
}

func (p *usagePage) Draw(body canvas.Area, _ *screen.State) {
	b, all := draw.NewBox(body), p.result.Rows
	rows, place := b.Rows(), p.rows(body.Bounds())
	b.Top.Label("usage by "+string(report.Groupings[p.asked.by]), draw.Bold(draw.Accent))
	b.Top.Label("last "+text.Count(usageDays[p.asked.period], "day"), draw.Plain)
	switch {
	case p.fetched.IsZero() || p.asked != p.shown:
		draw.Placeholder(rows, "reading the ledger…")
		return
	case p.err != nil:
		draw.Centre(rows, screen.Phrase{Text: p.err.Error(), Tone: screen.Danger})
		return
	case len(all) == 0:
		draw.Placeholder(rows, "no use was recorded in this time")
	}
	for part, tone := range screen.BarTones {
		b.Bottom.Label(string(report.BarRunes[part])+" "+report.BarWords[part], draw.Toned(tone))
	}
	for _, warning := range p.result.Warnings() {
		b.Bottom.Label(warning, draw.Toned(screen.Warning))
	}
	if len(all) == 0 {
		return
	}
	b.Position(place, p.top.Index, len(all))
	list := screen.ReportRows(&p.result)
	layout := screen.ReportTable(screen.InMonitor, p.result.By).Layout(list, 1, rows.W-1)
	draw.Heading(&b, layout, screen.Order{})
	for i, line := range draw.Lines(body.Sub(place), p.top.Index, len(all)) {
		draw.Row(line, layout, list[i])
		bar, x := layout.Find("bar").Of(line), 0
		for part, cells := range p.result.Bar(all[i], bar.W) {
			x = bar.Text(x, 0, strings.Repeat(string(report.BarRunes[part]), cells), draw.Toned(screen.BarTones[part]))
		}
	}
	draw.Row(rows.Line(0, min(place.H, len(all)), rows.W), layout, list[len(all)])
}
