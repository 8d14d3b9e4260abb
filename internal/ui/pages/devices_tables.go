package pages

import (
	"strconv"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/column"
	"github.com/devtop/devtop/internal/ui/draw"
	"github.com/devtop/devtop/internal/ui/screen"
)

func (v *devicesView) processes() {
	if v.layout.Processes.Empty() {
		return
	}
	list, b := v.list, v.processFrame()
	if len(list.Rows) == 0 {
		draw.Placeholder(b.Rows(), list.Absence())
	}
	layout := list.Layout(v.State, b.Rows().W)
	command := layout.Find(column.Command)
	for i, line := range draw.Table(&b, layout, list.Order, list.Top, len(list.Rows)) {
		draw.Row(line, layout, list.Rows[i])
		command.Of(line).Text(0, 0, list.Rows[i].Branch, draw.Muted)
		if list.Tagged(list.Rows[i]) {
			line.Restyle(func(canvas.Style) canvas.Style { return draw.Toned(screen.Warning) })
			line.Put(1, 0, '*', draw.Bold(draw.Toned(screen.Warning)))
		}
		if list.HasCursor && i == list.Index {
			draw.Highlight(line, line.W)
		}
	}
	if list.Unlisted > 0 && len(list.Rows) > 0 {
		b.Top.Tag("not listed on "+text.Count(list.Unlisted, "device"), draw.Toned(screen.Warning))
	}
}

func (v *devicesView) processFrame() draw.Box {
	list, joined := v.list, !v.layout.Table.Empty()
	frame, name := draw.Border, draw.Bold(draw.Plain)
	if list.HasCursor {
		if name = draw.Bold(draw.Accent); !joined {
			frame = draw.Accent
		}
	}
	b := draw.NewStyledBox(v.all.Sub(v.layout.Processes), frame, joined)
	if list.OfHost {
		b.Top.Label("host processes", name)
	} else {
		b.Top.Label("processes", name)
	}
	if list.Tree {
		b.Top.Label("tree", draw.Accent)
	}
	labelChoices(&b.Top, &list.Choices, len(list.TaggedProcesses()))
	if waiting := len(v.snapshot.Waiters); waiting > 0 {
		b.Bottom.Tag(strconv.Itoa(waiting)+" waiting", draw.Accent)
	}
	for _, u := range list.Users {
		summary := userSummary(u)
		if b.Bottom.Room() < canvas.Width(u.Name())+len(summary)+3 {
			break
		}
		style := draw.Plain
		if u.User == v.snapshot.User {
			style = draw.Accent
		}
		b.Bottom.Label(u.Name(), style)
		b.Bottom.Label(summary, draw.Muted)
		b.Bottom.Skip(2)
	}
	return b
}

// cursorMark is how the table shows the selected device.
type cursorMark int

const (
	noCursor cursorMark = iota // as in the preview of a host, which also starts at the top
	dimCursor
	brightCursor
)

// table draws a row for each device.
func (v *view) table(frame canvas.Rect, cursor cursorMark) {
	if frame.Empty() {
		return
	}
	list := make([]screen.DeviceRow, len(v.snapshot.Devices))
	for i := range list {
		list[i] = screen.DeviceRow{Status: &v.snapshot.Devices[i], Snapshot: v.snapshot, History: v.host.History}
	}
	preview, top := cursor == noCursor, v.host.Top
	b := draw.NewBox(v.all.Sub(frame))
	if preview {
		top = 0
		b.Top.Label(v.host.Title(), draw.Bold(draw.Accent))
	}
	free := v.Availability(v.host)
	b.Top.Tag(free.Text, draw.Toned(free.Tone))
	layout := screen.DeviceTable(screen.InMonitor).Layout(list, 2, b.Rows().W)
	for i, line := range draw.Table(&b, layout, screen.Order{}, top, len(list)) {
		list[i].Jobs = v.host.JobsOn(list[i].Status)
		if draw.Row(line, layout, list[i]); list[i].Default {
			line.Put(1, 0, '*', draw.Bold(draw.Toned(screen.Good)))
		}
		if i == v.host.Index && !preview {
			if line.Put(0, 0, '>', draw.Muted); cursor == brightCursor {
				draw.Highlight(line, layout[0].End())
			}
		}
	}
	b.Top.Label(screen.Models(v.snapshot), draw.Bold(draw.Plain))
}
