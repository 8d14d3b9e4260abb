package pages

import (
	"strconv"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/draw"
	"github.com/devtop/devtop/internal/ui/keymap"
	"github.com/devtop/devtop/internal/ui/screen"
)

// detailsPage is the page of the selected device: long graphs, above all that is known about it.
type detailsPage struct{ sheetPage }

func newDetails() *detailsPage {
	return &detailsPage{sheetPage{above: graphsHeight, content: func(s *screen.State) sheet {
		d := s.Device()
		if d == nil {
			return sheet{}
		}
		return sheet{d.ID + "  " + d.Name, deviceSections(d, s.Host())}
	}}}
}

func graphsHeight(body canvas.Rect) int {
	if body.H < 16 || body.W < 40 {
		return 0
	}
	return body.H * 42 / 100
}

func (*detailsPage) Hints(s *screen.State) []screen.Hint {
	return append(hints(keymap.Back, "back", "right", "next device"), deviceHints(s)...)
}

func (p *detailsPage) Draw(body canvas.Area, s *screen.State) {
	graphs, _ := p.divide(body.Bounds())
	if d := s.Device(); d != nil && !graphs.Empty() {
		draw.Charts(body.Sub(graphs), deviceCharts(s.Host().History, d))
	}
	p.sheetPage.Draw(body, s)
}

func (p *detailsPage) sideways(m *Monitor, step int) {
	p.top.Index = 0
	m.SelectDevice(m.Host().Index + step)
}

func (*detailsPage) subject(*screen.State) subject { return subject{} }

func (*detailsPage) focus(s *screen.State) string {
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
