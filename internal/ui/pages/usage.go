package pages

import (
	"slices"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/draw"
	"github.com/devtop/devtop/internal/ui/keymap"
	"github.com/devtop/devtop/internal/ui/screen"
	"github.com/devtop/devtop/internal/usage/report"
)

const usageInterval = time.Minute

// usageDays are the periods that Enter goes through.
var usageDays = []int{30, 365, 1, 7}

// Usage is the page of who has held the host's devices, and how much they used them.
type Usage struct {
	base
	asked    usageChoice
	shown    usageChoice // what result is the answer to
	result   report.Report
	err      error
	fetching bool
	fetched  time.Time
	top      int
}

// usageChoice holds places in usageDays and [report.Groupings].
type usageChoice struct{ period, by int }

func (*Usage) keys() []key {
	reachable := func(s *screen.State) bool { return s.Host().Usage != nil }
	return []key{{action: "usage", keys: "U", help: "usage: hours held and used", group: groupGeneral, applies: reachable, do: func(m *Monitor) tea.Cmd {
		if !reachable(m.State) {
			return m.warn("usage cannot be seen from here")
		}
		return toggle(func() *Usage { return &Usage{} })(m)
	}}}
}

// Hints implements [screen.Page].
func (p *Usage) Hints(*screen.State) []screen.Hint {
	next := report.Groupings[(p.asked.by+1)%len(report.Groupings)]
	return hints(keymap.Back, "back", keymap.Open, "period", "right", keymap.Action("by "+next))
}

func (p *Usage) open(m *Monitor) tea.Cmd {
	p.asked.period = (p.asked.period + 1) % len(usageDays)
	return p.refresh(m)
}

func (p *Usage) moved(m *Monitor) tea.Cmd { return p.refresh(m) }

func (p *Usage) sideways(_ *Monitor, step int) {
	p.asked.by, p.top = (p.asked.by+step+len(report.Groupings))%len(report.Groupings), 0
}

func (p *Usage) refresh(m *Monitor) tea.Cmd {
	if p.fetching || p.asked == p.shown && !p.fetched.IsZero() && m.Now.Sub(p.fetched) < usageInterval {
		return nil
	}
	p.fetching = true
	ctx, service, asked := m.Context(), m.Host().Usage, p.asked
	return func() tea.Msg {
		now := time.Now()
		result, err := service.Report(ctx, report.Query{Since: now.AddDate(0, 0, -usageDays[asked.period]), Until: now, By: report.Groupings[asked.by]})
		if result.By == report.ByDay {
			slices.Reverse(result.Rows)
		}
		return Result(func(m *Monitor) tea.Cmd {
			p.result, p.err = result, err
			p.shown, p.fetched = asked, now
			p.fetching = false
			return p.refresh(m)
		})
	}
}

// visible leaves a line for the total.
func (*Usage) visible(body canvas.Rect) int { return max(draw.RowsOf(body).H-1, 1) }

func (p *Usage) settle(s *screen.State) {
	p.top = max(min(p.top, len(p.result.Rows)-p.visible(s.Body())), 0)
}

func (p *Usage) list(s *screen.State) list {
	return list{p.top, p.visible(s.Body()), func(to int) { p.top = to }}
}

// Draw implements [screen.Page].
func (p *Usage) Draw(body canvas.Area, _ *screen.State) {
	frame, all := body.Bounds(), p.result.Rows
	rows, visible := body.Sub(draw.RowsOf(frame)), min(p.visible(frame), len(all))
	b := draw.NewBox(body, draw.Border, false)
	b.Top.Tag(draw.Position(p.top, visible, len(all)), draw.Muted)
	b.Top.Label("usage by "+string(report.Groupings[p.asked.by]), draw.Bold(draw.Accent))
	b.Top.Label("last "+text.Count(usageDays[p.asked.period], "day"), draw.Plain)
	switch {
	case p.fetched.IsZero() || p.asked != p.shown:
		draw.Centre(rows, screen.Phrase{Text: "reading the ledger…", Tone: screen.Muted})
		return
	case p.err != nil:
		draw.Centre(rows, screen.Phrase{Text: p.err.Error(), Tone: screen.Danger})
		return
	case len(all) == 0:
		draw.Centre(rows, screen.Phrase{Text: "no use was recorded in this time", Tone: screen.Muted})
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
	draw.Scrollbar(body, frame, draw.RowsOf(frame), p.top, len(all)+1)
	list := screen.ReportRows(&p.result)
	layout := screen.ReportTable(screen.InMonitor, p.result.By).Layout(list, 1, rows.W-1)
	draw.Heading(draw.HeadingOf(body, frame, draw.RowsOf(frame)), layout)
	for y := range visible {
		line, row := rows.Line(0, y, rows.W), list[min(p.top+y, len(all)-1)]
		draw.Row(line, layout, row)
		bar, x := layout.Find("bar").Of(line), 0
		for part, cells := range p.result.Bar(row.Row, bar.W) {
			x = bar.Text(x, 0, strings.Repeat(string(report.BarRunes[part]), cells), draw.Toned(screen.BarTones[part]))
		}
	}
	draw.Row(rows.Line(0, visible, rows.W), layout, list[len(all)])
}
