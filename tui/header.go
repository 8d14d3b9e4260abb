package tui

import (
	"fmt"
	"strconv"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/draw"
	"github.com/devtop/devtop/internal/ui/keymap"
	"github.com/devtop/devtop/internal/ui/screen"
)

// header draws the first line. What matters most is placed first, and the rest only if it fits.
func (v *view) header() {
	line := v.all.Sub(v.layout.Header)
	left, right := 1, line.W-1
	fromLeft := func(label string, value screen.Phrase) {
		if value.Text != "" && left+len(label)+canvas.Width(value.Text) <= right {
			left = line.Text(line.Text(left, 0, label, draw.Muted), 0, value.Text, draw.Toned(value.Tone)) + 2
		}
	}
	fromRight := func(value string, style canvas.Style) {
		if value != "" && right-canvas.Width(value) >= left {
			right = line.Right(right, 0, value, style) - 2
		}
	}
	overview := v.Page().AllHosts()
	if v.Simulated || v.snapshot.Simulated != "" {
		fromRight("SIMULATED", draw.Toned(screen.Warning|screen.Bold))
	}
	fromLeft("", screen.Phrase{Text: "devtop", Tone: screen.Accent | screen.Bold})
	if !overview && v.host.Title() != "" {
		left = line.Line(0, 0, max(right/2, min(left+8, right))).Text(left, 0, v.host.Title(), draw.Bold(draw.Plain)) + 2
	}
	fromRight(v.mode())
	if v.ReadOnly && v.Replay == nil {
		fromRight("read-only", draw.Toned(screen.Warning))
	}
	switch {
	case overview && v.Cluster != nil:
		fromLeft("", screen.Phrase{Text: v.Cluster.Summary()})
	case overview:
		fromLeft("", v.fleet())
	case v.Replay != nil && v.host.HasData():
		fromRight(v.snapshot.Time.Local().Format(time.DateTime), draw.Bold(draw.Plain))
		fallthrough
	default:
		if !v.Page().CountsFree(v.State) {
			fromLeft("", v.Availability(v.host))
		}
		if v.host.HasData() && screen.IsCPU(&v.snapshot.Devices[0]) {
			cpu := &v.snapshot.Devices[0]
			fromLeft("ram ", screen.Phrase{Text: screen.Memory(cpu.MemoryUsedBytes, cpu.MemoryTotalBytes)})
			fromLeft("cpu ", screen.Phrase{Text: screen.Number(cpu.UtilizationPercent, "%")}) // last, since its width varies most
		}
	}
	if v.Replay == nil && !v.Now.IsZero() {
		fromRight(v.Now.Local().Format(time.TimeOnly), draw.Muted)
	}
}

func (v *view) mode() (string, canvas.Style) {
	overview := v.Page().AllHosts()
	switch {
	case v.Replay != nil:
		return "replay", draw.Accent
	case !overview && v.host.Starting():
		return "drivers starting…", draw.Toned(screen.Warning)
	case !overview && !v.host.HasData():
		return "", draw.Muted
	case !overview && v.Trouble(v.host).Text != "":
		return "stale", draw.Bold(draw.Toned(screen.Danger))
	}
	return "live " + units.Typed(v.Interval), draw.Muted
}

// fleet counts the free accelerators of the hosts that answer.
func (v *view) fleet() screen.Phrase {
	var free, total, answering int
	for _, h := range v.Hosts {
		if v.Trouble(h).Text == "" {
			f, t := screen.CountFree(&h.Snapshot)
			free, total = free+f, total+t
			answering++
		}
	}
	if answering < len(v.Hosts) {
		return screen.FreeCount(free, total, fmt.Sprintf(" free on %d of %d hosts", answering, len(v.Hosts)))
	}
	return screen.FreeCount(free, total, " free")
}

// problems draws the first few. The help page has them all, unabridged.
func (v *view) problems() {
	area := v.all.Sub(v.layout.Problems)
	if area.H == 0 {
		return
	}
	problems := v.Problems()
	for y, p := range problems[:area.H] {
		line := area.Line(1, y, area.W-2)
		if y == area.H-1 && len(problems) > area.H || canvas.Width(p.Text)+2 > line.W {
			line = line.Line(0, 0, line.Right(line.W, 0, " "+v.Keys.Key(keymap.Help)+" more", draw.Muted))
		}
		line.Text(0, 0, "! "+p.Text, draw.Toned(p.Tone))
	}
}

// timeline draws the place in a recording.
func (v *view) timeline() {
	line, r := v.all.Sub(v.layout.Timeline), v.Replay
	if line.H == 0 {
		return
	}
	status, count := "playing", strconv.Itoa(r.Count)
	if r.Paused {
		status = "paused"
	} else if r.Frame == r.Count-1 && !r.Growing {
		status = "ended"
	}
	if r.Growing {
		count += "+"
	}
	line.Text(1, 0, status, draw.Bold(draw.Accent))
	line.Right(14, 0, strconv.Itoa(r.Speed)+"×", draw.Plain)
	left, right := 16, line.W-1
	line.Line(left, 0, right-left).Right(right-left, 0, strconv.Itoa(r.Frame+1)+"/"+count, draw.Muted)
	if right -= 2*len(count) + 3; right-left >= 40 {
		left = line.Text(left, 0, units.Clock(r.Start, r.End), draw.Muted) + 1
		right = line.Right(right, 0, units.Clock(r.End, r.End), draw.Muted) - 1
	}
	draw.Bar(line.Line(left, 0, right-left), devices.Known(100*float64(r.Frame)/float64(max(r.Count-1, 1))), screen.MetricLoad)
}
