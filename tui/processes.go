package tui

import (
	"strconv"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/screen"
)

func (v *view) processes() {
	if v.layout.Processes.Empty() {
		return
	}
	list, rows := &v.Processes, v.all.Sub(v.layout.ProcessRows)
	v.processFrame()
	fields, heading := v.Fields(rows.W), v.headingOf(v.layout.Processes, v.layout.ProcessRows)
	for _, f := range fields {
		title, style := f.Title(), muted
		if order := list.Order(); f.Column == order.Column {
			mark := "▲"
			if f.IsAmount() != order.Reversed {
				mark = "▼"
			}
			title, style = title+mark, accent
		}
		field(heading, f, title, style)
	}
	if len(list.Rows) == 0 {
		centre(rows, screen.Phrase{Text: list.Absence(), Tone: screen.Muted})
	}
	for y := range min(rows.H, len(list.Rows)-list.Top) {
		line := rows.Line(0, y, rows.W)
		v.processRow(line, fields, list.Rows[list.Top+y])
		if v.OnProcesses && list.Top+y == list.Index {
			v.highlight(line, line.W)
		}
	}
}

func (v *view) processFrame() {
	list, frame, name := &v.Processes, border, bold(plain)
	joined := !v.layout.Table.Empty()
	if v.OnProcesses {
		name = bold(accent)
		if !joined {
			frame = accent
		}
	}
	b := newBox(v.all.Sub(v.layout.Processes), frame, joined)
	if list.OfHost {
		b.top.label("host processes", name)
	} else {
		b.top.label("processes", name)
	}
	if list.Tree {
		b.top.label("tree", accent)
	}
	if list.Filter != "" {
		b.top.label("/"+list.Filter, toned(screen.Warning))
	}
	b.top.tag(position(list.Top, v.layout.ProcessRows.H, len(list.Rows)), muted)
	if list.Unlisted > 0 && len(list.Rows) > 0 {
		b.top.tag("not listed on "+text.Count(list.Unlisted, "device"), toned(screen.Warning))
	}
	if waiting := len(v.snapshot.Waiters); waiting > 0 {
		b.bottom.tag(strconv.Itoa(waiting)+" waiting", accent)
	}
	for _, u := range list.Users {
		summary := u.Summary()
		if b.bottom.right-b.bottom.left < canvas.Width(u.User)+len(summary)+3 {
			break
		}
		b.bottom.label(u.User, v.styleOfUser(u.User))
		b.bottom.label(summary, muted)
		b.bottom.left += 2
	}
	v.scrollbar(v.layout.Processes, v.layout.ProcessRows, list.Top, len(list.Rows))
}

func (v *view) styleOfUser(user string) canvas.Style {
	if user == v.snapshot.User {
		return accent
	}
	return plain
}

func (v *view) processRow(line canvas.Area, fields []screen.Field, row screen.Row) {
	base := muted
	if row.User.Or("") == v.snapshot.User {
		base = plain
	}
	for _, f := range fields {
		style := base
		switch {
		case f.Column == screen.ColumnUser && row.Intrudes():
			style = toned(screen.Danger)
		case f.Column == screen.ColumnUser:
			style = v.styleOfUser(row.User.Or(""))
		case f.Column == screen.ColumnDevice && row.Device.Key == v.Device().Key:
			style = accent
		case f.Column == screen.ColumnCommand:
			indent := line.Line(f.X, 0, f.Width).Text(0, 0, row.Branch, muted)
			f.X, f.Width = f.X+indent, f.Width-indent
		}
		field(line, f, f.Cell(row, v.snapshot.Time), style)
	}
}

func field(line canvas.Area, f screen.Field, content string, style canvas.Style) {
	if place := line.Line(f.X, 0, f.Width); f.IsAmount() || f.Column == screen.ColumnPID {
		place.Right(f.Width, 0, content, style)
	} else {
		place.Text(0, 0, content, style)
	}
}
