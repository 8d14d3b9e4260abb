package pages

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/draw"
	"github.com/devtop/devtop/internal/ui/screen"
)

// A file system with less than this share free, or a pressure above it, is marked.
const lowFreePercent, highPressurePercent = 5, 25

// minForThree is the width from which space and waiting get a box of their own.
const minForThree = 132

// hostIO draws the disks, the networks and the free space of a machine with no accelerator.
func (v *devicesView) hostIO() {
	a, load := v.all.Sub(v.layout.HostIO), v.snapshot.HostLoad
	if a.Bounds().Empty() {
		return
	}
	var disks, networks []*devices.Traffic
	for i := range load.Traffic {
		if t := &load.Traffic[i]; isStorage(t) {
			disks = append(disks, t)
		} else {
			networks = append(networks, t)
		}
	}
	if a.W >= minForThree {
		v.traffic(a.Sub(a.Bounds().Column(0, 3)), "disks", "read", "write", disks, nil)
		v.traffic(a.Sub(a.Bounds().Column(1, 3)), "network", "in", "out", networks, nil)
		b := draw.NewBox(a.Sub(a.Bounds().Column(2, 3)))
		b.Top.Label("space and waiting", draw.Bold(draw.Plain))
		spaceAndPressure(b.Inside(), load)
		return
	}
	v.traffic(a.Sub(a.Bounds().Column(0, 2)), "disks", "read", "write", disks, load.Space)
	v.traffic(a.Sub(a.Bounds().Column(1, 2)), "network", "in", "out", networks, nil)
}

func isStorage(t *devices.Traffic) bool {
	return t.Kind == devices.TrafficDisk || t.Kind == devices.TrafficNFS
}

// traffic draws a line for each disk or network, then for each space, then graphs of the busiest.
func (v *devicesView) traffic(a canvas.Area, title, in, out string, list []*devices.Traffic, spaces []devices.Space) {
	const rateWidth, minGraphs, recentSteps = 14, 2, 60
	b := draw.NewBox(a)
	b.Top.Label(title, draw.Bold(draw.Plain))
	inside := b.Inside()
	recent := func(t *devices.Traffic) float64 {
		past := v.host.History.OfTraffic(t)
		if past == nil || t.Name == "lo" {
			return -1
		}
		return past.In.PeakOfLast(recentSteps) + past.Out.PeakOfLast(recentSteps)
	}
	byUse := slices.SortedStableFunc(slices.Values(list), func(a, b *devices.Traffic) int { return cmp.Compare(recent(b), recent(a)) })
	spaces = spaces[:min(len(spaces), inside.H/2)]
	shown := byUse[:min(len(byUse), max((inside.H-len(spaces)+1)/2, inside.H-len(spaces)-2*minGraphs))]
	if len(shown) < len(list) {
		b.Top.Tag("busiest "+strconv.Itoa(len(shown))+" of "+strconv.Itoa(len(list)), draw.Muted)
	}
	y := 0
	for _, t := range list { // in their own order, so that the lines keep still
		if !slices.Contains(shown, t) {
			continue
		}
		line, end := inside.Line(0, y, inside.W), inside.W
		if _, known := t.BusyPercent.Get(); known && line.W >= 2*rateWidth+16 {
			end = labelled(line, end, 10, "busy", screen.Number(t.BusyPercent, "%"))
		}
		end = labelled(line, end, len(out)+9, out, screen.Rate(t.OutBytesPerSecond))
		end = labelled(line, end, len(in)+9, in, screen.Rate(t.InBytesPerSecond))
		line.Line(0, 0, end).Text(0, 0, t.Name, draw.Plain)
		y++
	}
	y += spaceMeters(inside.Sub(canvas.Rect{Y: y, W: inside.W, H: len(spaces)}), spaces)
	if len(list) == 0 && y == 0 {
		draw.Placeholder(inside, "none can be read")
	}
	_, rest := inside.Bounds().CutTop(y)
	if len(byUse) == 0 || rest.H < minGraphs {
		return
	}
	if past := v.host.History.OfTraffic(byUse[0]); past != nil {
		top := draw.RoundUp(max(past.In.PeakOfLast(2*rest.W), past.Out.PeakOfLast(2*rest.W), units.MiB))
		draw.Graph(inside.Sub(rest.Row(0, 2)), draw.PlotOfTrend(past.In, screen.MetricMemory, top))
		draw.Graph(inside.Sub(rest.Row(1, 2)), draw.PlotOfTrend(past.Out, screen.MetricPower, top))
		b.Bottom.Tag(byUse[0].Name+" "+in+" and "+out+", to "+screen.Rate(devices.Known(top)), draw.Muted)
	}
}

// labelled draws a label and a figure in so many cells before end, and returns where they start.
func labelled(line canvas.Area, end, width int, label, figure string) int {
	line.Right(line.Right(end, 0, figure, draw.Plain)-1, 0, label, draw.Muted)
	return end - width
}

// spaceMeters draws a bar for each file system, and returns the lines used.
func spaceMeters(a canvas.Area, spaces []devices.Space) int {
	const freeWidth = 11
	pathWidth := len("/dev/shm")
	for _, s := range spaces {
		pathWidth = max(pathWidth, min(canvas.Width(s.Path), a.W/3))
	}
	for y, s := range spaces[:min(len(spaces), a.H)] {
		line, style := a.Line(0, y, a.W), draw.Plain
		line.Line(0, 0, pathWidth).Text(0, 0, s.Path, draw.Muted)
		free, known := screen.Percent(s.FreeBytes, s.TotalBytes).Get()
		draw.Bar(line.Line(pathWidth+1, 0, line.W-pathWidth-1-freeWidth), devices.KnownIf(100-free, known), screen.MetricMemory)
		if known && free < lowFreePercent {
			style = draw.Toned(screen.Danger)
		}
		line.Right(line.W, 0, screen.Bytes(s.FreeBytes)+" free", style)
	}
	return min(len(spaces), a.H)
}

func spaceAndPressure(a canvas.Area, load *devices.HostLoad) {
	const labelWidth, valueWidth = 16, 5
	waits := waitsOf(load)
	upper, _ := a.Bounds().CutBottom(min(len(waits), a.H/2))
	y := spaceMeters(a.Sub(upper), load.Space)
	if y+len(waits) < a.H {
		y++
	}
	for i, w := range waits {
		line := a.Line(0, y+i, a.W)
		line.Text(0, 0, w.Label, draw.Muted)
		draw.Bar(line.Line(labelWidth, 0, line.W-labelWidth-valueWidth), w.Percent, w.Metric)
		draw.Figure(line, line.W, w.Value)
	}
}

// waitsOf returns those shares of time spent waiting that the host knows.
func waitsOf(load *devices.HostLoad) []screen.Meter {
	var waits []screen.Meter
	add := func(label string, percent devices.Reading[float64]) {
		if _, known := percent.Get(); known {
			waits = append(waits, screen.Meter{Label: label, Value: screen.Number(percent, "%"), Percent: percent, Metric: screen.MetricTemperature})
		}
	}
	add("iowait", load.IOWaitPercent)
	add("CPU pressure", load.CPUPressurePercent)
	add("memory pressure", load.MemoryPressurePercent)
	add("I/O pressure", load.IOPressurePercent)
	return waits
}

// hostTroubles says in a few words what may starve the accelerators. It is empty on a healthy host.
func hostTroubles(load *devices.HostLoad) []screen.Phrase {
	if load == nil {
		return nil
	}
	var troubles []screen.Phrase
	for _, s := range load.Space {
		if screen.Percent(s.FreeBytes, s.TotalBytes).Or(100) < lowFreePercent {
			troubles = append(troubles, screen.Phrase{Text: s.Path + " has " + screen.Bytes(s.FreeBytes) + " free", Tone: screen.Danger})
		}
	}
	for _, w := range waitsOf(load) {
		if w.Percent.Or(0) >= highPressurePercent {
			troubles = append(troubles, screen.Phrase{Text: w.Label + " " + w.Value, Tone: screen.Warning})
		}
	}
	return troubles
}

// hostNotes is what the CPU's pane says of the host. With no accelerator, and no box for the times
// spent waiting, it has them all.
func (v *devicesView) hostNotes() []screen.Phrase {
	notes := hostTroubles(v.snapshot.HostLoad)
	if !v.layout.HostIO.Empty() && v.layout.HostIO.W < minForThree {
		for _, w := range waitsOf(v.snapshot.HostLoad) {
			if w.Percent.Or(0) < highPressurePercent {
				notes = append(notes, screen.Phrase{Text: w.Label + " " + w.Value, Tone: screen.Muted})
			}
		}
	}
	// Half a figure would mislead.
	room := v.layout.Panes[0].W - 4
	return slices.DeleteFunc(notes, func(p screen.Phrase) bool {
		room -= canvas.Width(p.Text) + len(" . ")
		return room < 0
	})
}

// hostSections has all that is known of what feeds the devices, for the CPU's details.
func hostSections(cpu *devices.Status, load *devices.HostLoad) []section {
	if load == nil || !screen.IsCPU(cpu) {
		return nil
	}
	disks, networks := section{title: "disks: read, write"}, section{title: "network: in, out"}
	for i := range load.Traffic {
		t := &load.Traffic[i]
		rates := screen.Rate(t.InBytesPerSecond) + ", " + screen.Rate(t.OutBytesPerSecond)
		if _, known := t.BusyPercent.Get(); known {
			rates += " · " + screen.Number(t.BusyPercent, "% busy")
		}
		if isStorage(t) {
			disks.add(t.Name, rates)
		} else {
			networks.add(t.Name, rates)
		}
	}
	space := section{title: "free space"}
	waiting := section{title: "time spent waiting"}
	groups := section{title: "load of the cores"}
	for _, s := range load.Space {
		space.add(s.Path, screen.Bytes(s.FreeBytes)+" of "+screen.Bytes(s.TotalBytes))
	}
	for _, w := range waitsOf(load) {
		waiting.add(w.Label, w.Value)
	}
	for _, g := range load.CoreGroups {
		groups.add(g.Name, screen.Number(screen.Mean(coresOf(cpu).only(g.Cores).loads), "%")+" of "+text.Count(len(g.Cores), "core"))
	}
	return []section{disks, networks, space, waiting, groups}
}
