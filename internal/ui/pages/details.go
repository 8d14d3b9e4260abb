package pages

import (
	"strconv"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/draw"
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
		return d.ID + "  " + d.Name, deviceSections(d, s.Host())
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
	if d := s.Device(); d != nil && !graphs.Empty() {
		draw.Charts(body.Sub(graphs), deviceCharts(s.Host().History, d))
	}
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

var metricWords = [screen.Metrics]struct{ name, unit string }{{"load", "%"}, {"memory", "%"}, {"temperature", "°C"}, {"power", "W"}}

// deviceCharts has load and memory, and the other metrics if the device has ever given them.
func deviceCharts(history *screen.History, d *devices.Status) []draw.Chart {
	var charts []draw.Chart
	for m := range screen.Metrics {
		if m <= screen.MetricMemory || history.Of(d.Key, m).Peak().Or(0) > 0 {
			plot, words := draw.PlotOf(history, d, m), metricWords[m]
			charts = append(charts, draw.Chart{Plot: plot, Title: words.name, Now: screen.Number(m.Read(d), words.unit), Scale: strconv.Itoa(int(plot.Top))})
		}
	}
	return charts
}
