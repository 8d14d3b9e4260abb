package pages

import (
	"strconv"
	"strings"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/draw"
	"github.com/devtop/devtop/internal/ui/screen"
)

const minCoreWidth, maxCoreWidth = 15, 26

// coresWidth returns how much of an area the cores need.
func coresWidth(count, width, height int) int {
	columns := (count + height - 1) / max(height, 1)
	if columns*minCoreWidth <= width {
		return min(columns*maxCoreWidth, width)
	}
	return min(2*columns, width)
}

// coreSet is some logical cores, with the numbers that the system gives them.
type coreSet struct {
	loads []devices.Reading[float64]
	// numbers is nil if they run from 0 without a gap.
	numbers []string
}

func coresOf(cpu *devices.Status) coreSet {
	set := coreSet{loads: cpu.CorePercent}
	if listed := cpu.Properties["core_numbers"]; listed != "" && strings.Count(listed, ",")+1 == len(set.loads) {
		set.numbers = strings.Split(listed, ",")
	}
	return set
}

func (s coreSet) number(i int) string {
	if s.numbers == nil {
		return strconv.Itoa(i)
	}
	return s.numbers[i]
}

// only returns the cores at some positions, which another host may have made up.
func (s coreSet) only(positions []int) coreSet {
	var part coreSet
	for _, i := range positions {
		if i >= 0 && i < len(s.loads) {
			part.loads, part.numbers = append(part.loads, s.loads[i]), append(part.numbers, s.number(i))
		}
	}
	return part
}

// cores draws the cores by NUMA node or socket, if each of those can have a line.
func (v *view) cores(a canvas.Area, cpu *devices.Status) {
	const labelWidth, minWidth = 14, 22
	all := coresOf(cpu)
	var groups []devices.CoreGroup
	if load := v.snapshot.HostLoad; load != nil {
		groups = load.CoreGroups
	}
	if len(groups) < 2 || len(groups) > a.H || a.W < minWidth && a.H < 2*len(groups) {
		all.draw(a)
		return
	}
	height := a.H / len(groups)
	for i, g := range groups {
		part, rows := all.only(g.Cores), a.Sub(canvas.Rect{Y: i * height, W: a.W, H: height})
		rows.Line(0, 0, labelWidth-6).Text(0, 0, g.Name, draw.Muted)
		draw.Figure(rows, labelWidth-1, screen.Number(screen.Mean(part.loads), "%"))
		_, rest := rows.Bounds().CutTop(1)
		if height == 1 {
			_, rest = rows.Bounds().CutLeft(labelWidth + 1)
		}
		part.draw(rows.Sub(rest))
	}
}

// draw draws a bar for each core if they fit, or else an upright bar, a cell, or a cell for several.
func (s coreSet) draw(a canvas.Area) {
	loads := s.loads
	if a.H == 0 || a.W == 0 || len(loads) == 0 {
		return
	}
	columns := (len(loads) + a.H - 1) / a.H
	switch {
	case columns*minCoreWidth <= a.W:
	case len(loads) <= a.W && a.H > 1:
		coreColumns(a, loads)
		return
	default:
		coreCells(a, loads)
		return
	}
	rows := (len(loads) + columns - 1) / columns
	pitch := (a.W + 2) / columns
	digits := len(s.number(len(loads) - 1))
	for i, load := range loads {
		line := a.Line(i/rows*pitch, i%rows, pitch-2)
		line.Text(0, 0, "c"+s.number(i), draw.Muted)
		draw.Bar(line.Line(digits+2, 0, line.W-digits-7), load, screen.MetricLoad)
		draw.Figure(line, line.W, screen.Number(load, "%"))
	}
}

func coreColumns(a canvas.Area, loads []devices.Reading[float64]) {
	const eighths = 8
	pitch := min(a.W/len(loads), 2)
	for i, load := range loads {
		percent, known := load.Get()
		if !known {
			a.Put(i*pitch, a.H-1, '–', draw.Muted)
			continue
		}
		for row, left := 0, max(draw.Scaled(percent, 100, eighths*a.H), 1); left > 0; row, left = row+1, left-eighths {
			char := '█'
			if left < eighths {
				char = coreLevels[left-1]
			}
			a.Put(i*pitch, a.H-1-row, char, draw.Shade(screen.MetricLoad, row, a.H))
		}
	}
}

func coreCells(a canvas.Area, loads []devices.Reading[float64]) {
	pitch := 1
	if len(loads) <= a.H*(a.W/2) {
		pitch = 2
	}
	perLine := a.W / pitch
	share := (len(loads) + perLine*a.H - 1) / (perLine * a.H)
	for i := 0; i*share < len(loads); i++ {
		busiest := -1.0
		for _, load := range loads[i*share : min((i+1)*share, len(loads))] {
			busiest = max(busiest, load.Or(-1))
		}
		char, style := '–', draw.Muted
		if busiest >= 0 {
			level := draw.Scaled(busiest, 100, len(coreLevels)-1)
			char, style = coreLevels[level], draw.Shade(screen.MetricLoad, level, len(coreLevels))
		}
		a.Put(i%perLine*pitch, i/perLine, char, style)
	}
}

var coreLevels = []rune("▁▂▃▄▅▆▇")
