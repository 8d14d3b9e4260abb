package pages

import (
	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/draw"
	"github.com/devtop/devtop/internal/ui/screen"
)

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
	rows, list := v.all.Sub(draw.RowsOf(frame)), make([]screen.DeviceRow, len(v.snapshot.Devices))
	for i := range list {
		list[i] = screen.DeviceRow{Status: &v.snapshot.Devices[i], Snapshot: v.snapshot, History: v.host.History}
	}
	preview, top := cursor == noCursor, v.host.Top
	b := draw.NewBox(v.all.Sub(frame), draw.Border, false)
	if preview {
		top = 0
		b.Top.Label(v.host.Title(), draw.Bold(draw.Accent))
	}
	b.Top.Tag(draw.Availability(v.State, v.host))
	b.Top.Tag(draw.Position(top, rows.H, len(list)), draw.Muted)
	b.Top.Label(screen.Models(v.snapshot), draw.Bold(draw.Plain))
	draw.Scrollbar(v.all, frame, draw.RowsOf(frame), top, len(list))

	layout := screen.DeviceTable(screen.InMonitor).Layout(list, 2, rows.W)
	draw.Heading(draw.HeadingOf(v.all, frame, draw.RowsOf(frame)), layout)
	for y := range min(rows.H, len(list)-top) {
		line := rows.Line(0, y, rows.W)
		list[top+y].Jobs = v.host.JobsOn(list[top+y].Status)
		draw.Row(line, layout, list[top+y])
		if list[top+y].Default {
			line.Put(1, 0, '*', draw.Bold(draw.Toned(screen.Good)))
		}
		if top+y == v.host.Index && !preview {
			if line.Put(0, 0, '>', draw.Muted); cursor == brightCursor {
				draw.Highlight(line, layout[0].End())
			}
		}
	}
}
