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
	list, rows := v.list, v.all.Sub(v.layout.ProcessRows)
	v.processFrame()
	layout, heading := list.Layout(v.State, rows.W), draw.HeadingOf(v.all, v.layout.Processes, v.layout.ProcessRows)
	draw.SortedHeading(heading, layout, list.Order())
	if len(list.Rows) == 0 {
		draw.Centre(rows, screen.Phrase{Text: list.Absence(), Tone: screen.Muted})
	}
	command := layout.Find(column.Command)
	for y := range min(rows.H, len(list.Rows)-list.Top) {
		line := rows.Line(0, y, rows.W)
		draw.Row(line, layout, list.Rows[list.Top+y])
		command.Of(line).Text(0, 0, list.Rows[list.Top+y].Branch, draw.Muted)
		if list.Tagged(list.Rows[list.Top+y]) {
			line.Restyle(func(canvas.Style) canvas.Style { return draw.Toned(screen.Warning) })
			line.Put(1, 0, '*', draw.Bold(draw.Toned(screen.Warning)))
		}
		if v.list.HasCursor && list.Top+y == list.Index {
			draw.Highlight(line, line.W)
		}
	}
}

func (v *devicesView) processFrame() {
	list := v.list
	frame := draw.Border
	name := draw.Bold(draw.Plain)
	joined := !v.layout.Table.Empty()
	if v.list.HasCursor {
		name = draw.Bold(draw.Accent)
		if !joined {
			frame = draw.Accent
		}
	}
	b := draw.NewBox(v.all.Sub(v.layout.Processes), frame, joined)
	if list.OfHost {
		b.Top.Label("host processes", name)
	} else {
		b.Top.Label("processes", name)
	}
	if list.Tree {
		b.Top.Label("tree", draw.Accent)
	}
	if tagged := len(list.TaggedProcesses()); tagged > 0 {
		b.Top.Label(strconv.Itoa(tagged)+" tagged", draw.Toned(screen.Warning))
	}
	if list.Filter != "" {
		b.Top.Label("/"+list.Filter, draw.Toned(screen.Warning))
	}
	b.Top.Tag(draw.Position(list.Top, v.layout.ProcessRows.H, len(list.Rows)), draw.Muted)
	if list.Unlisted > 0 && len(list.Rows) > 0 {
		b.Top.Tag("not listed on "+text.Count(list.Unlisted, "device"), draw.Toned(screen.Warning))
	}
	if waiting := len(v.snapshot.Waiters); waiting > 0 {
		b.Bottom.Tag(strconv.Itoa(waiting)+" waiting", draw.Accent)
	}
	for _, u := range list.Users {
		summary := screen.Summary(u)
		if b.Bottom.Room() < canvas.Width(u.Name())+len(summary)+3 {
			break
		}
		b.Bottom.Label(u.Name(), v.styleOfUser(u.User))
		b.Bottom.Label(summary, draw.Muted)
		b.Bottom.Skip(2)
	}
	draw.Scrollbar(v.all, v.layout.Processes, v.layout.ProcessRows, list.Top, len(list.Rows))
}

func (v *devicesView) styleOfUser(user string) canvas.Style {
	if user == v.snapshot.User {
		return draw.Accent
	}
	return draw.Plain
}
