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
			p.result, p.err, p.shown, p.fetched, p.fetching = result, err, asked, now, false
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
	inks := []canvas.Style{draw.Toned(screen.Good), draw.Toned(screen.Warning), draw.Muted}
	for part, ink := range inks {
		b.Bottom.Label(string(report.BarRunes[part])+" "+report.BarWords[part], ink)
	}
	for _, warning := range p.result.Warnings() {
		b.Bottom.Label(warning, draw.Toned(screen.Warning))
	}
	if len(all) == 0 {
		return
	}
	draw.Scrollbar(body, frame, draw.RowsOf(frame), p.top, len(all)+1)
	name, bar, figures := p.columns(rows.W)
	heading := draw.HeadingOf(body, frame, draw.RowsOf(frame))
	name.Of(heading).Text(0, 0, strings.ToUpper(string(p.result.By)), draw.Muted)
	for i, column := range figures {
		column.Heading(heading, report.Columns[i])
	}
	for y := range visible + 1 {
		line, row, title, style := rows.Line(0, y, rows.W), p.result.Total, "total", draw.Bold(draw.Plain)
		if y < visible {
			row = all[min(p.top+y, len(all)-1)]
			title, style = row.Name(), draw.Plain
			x := 0
			for part, cells := range p.result.Bar(row, bar.Width) {
				x = bar.Of(line).Text(x, 0, strings.Repeat(string(report.BarRunes[part]), cells), inks[part])
			}
		}
		name.Of(line).Text(0, 0, title, style)
		for i, cell := range row.Cells() {
			figures[i].Of(line).Right(figures[i].Width, 0, cell, style)
		}
	}
}

// columns gives the figures what they need while there is room, and the bar the rest.
func (p *Usage) columns(width int) (name, bar draw.Cells, figures []draw.Cells) {
	const start, longestName, shortestBar = 1, 20, 8
	nameWidth, widths := len("DEVICE"), make([]int, len(report.Columns))
	for _, row := range p.result.Rows {
		nameWidth = max(nameWidth, min(canvas.Width(row.Name()), longestName))
	}
	b := draw.Budget{Spare: width - start - nameWidth - shortestBar - 3}
	for i, cell := range p.result.Total.Cells() {
		widths[i] = b.Grant(max(len(cell), len(report.Columns[i]), len("59m")) + 1)
	}
	r := draw.Ruler{X: start}
	name, bar = r.Next(nameWidth), r.Next(max(b.Spare+shortestBar, 0))
	for _, w := range widths {
		figures = append(figures, r.Next(w))
	}
	return name, bar, figures
}
