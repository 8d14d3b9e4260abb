package pages

import (
	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/draw"
	"github.com/devtop/devtop/internal/ui/screen"
)

var metricWords = [screen.Metrics]struct{ name, unit string }{{"load", "%"}, {"memory", "%"}, {"temperature", "°C"}, {"power", "W"}}

// graphs draws the long graphs of the details page, for as many of the device's metrics as fit.
func (v *view) graphs(place canvas.Rect) {
	const minWidth, minHeight = 36, 6
	area, d := v.all.Sub(place), v.Device()
	if area.H == 0 || d == nil {
		return
	}
	plots := []draw.Plot{draw.PlotOf(v.host.History, d, screen.MetricLoad), draw.PlotOf(v.host.History, d, screen.MetricMemory)}
	for _, m := range []screen.Metric{screen.MetricTemperature, screen.MetricPower} {
		if p := draw.PlotOf(v.host.History, d, m); p.Series.Peak(m) > 0 {
			plots = append(plots, p)
		}
	}
	rows := 1
	if area.H >= 2*minHeight {
		rows = 2
	}
	perRow := min((len(plots)+rows-1)/rows, max(area.W/minWidth, 1))
	for row := range rows {
		inRow := plots[row*perRow : min((row+1)*perRow, len(plots))]
		for i, p := range inRow {
			words := metricWords[p.Metric]
			draw.LongGraph(area.Sub(area.Bounds().Row(row, rows).Column(i, len(inRow))), p, words.name, screen.Number(p.Metric.Read(d), words.unit))
		}
	}
}
