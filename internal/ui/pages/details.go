package pages

import (
	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/keymap"
	"github.com/devtop/devtop/internal/ui/screen"
)

// Details is the page of the selected device: long graphs, above all that is known about it.
type Details struct{ sheetPage }

func newDetails() *Details {
	return &Details{sheetPage{above: graphsHeight, content: func(s *screen.State) (string, []section) {
		d := s.Device()
		if d == nil {
			return "", nil
		}
		return d.ID + "  " + d.Name, deviceSections(d, &s.Host().Snapshot)
	}}}
}

func graphsHeight(body canvas.Rect) int {
	if body.H < 16 || body.W < 40 {
		return 0
	}
	return body.H * 42 / 100
}

// Hints implements [screen.Page].
func (*Details) Hints(s *screen.State) []screen.Hint {
	return append(hints(keymap.Back, "back", "right", "next device"), deviceHints(s)...)
}

// Draw implements [screen.Page].
func (p *Details) Draw(body canvas.Area, s *screen.State) {
	graphs, _ := p.divide(body.Bounds())
	newView(body, s).graphs(graphs)
	p.sheetPage.Draw(body, s)
}

func (p *Details) sideways(m *Monitor, step int) {
	p.scroll.GotoTop()
	m.SelectDevice(m.Host().Index + step)
}

func (*Details) subject(*screen.State) subject { return subject{} }

func (*Details) focus(s *screen.State) string {
	if d := s.Device(); d != nil {
		return d.Key
	}
	return ""
}
