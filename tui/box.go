package tui

import (
	"strconv"
	"strings"

	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/screen"
)

// box is a bordered area. Labels sit in its borders, and those at the right are drawn first, so
// that the ones at the left give way to them.
type box struct {
	canvas.Area
	top, bottom edge
}

// edge is the part of a border that no label has taken yet.
type edge struct {
	line        canvas.Area
	left, right int
}

// newBox draws a border. A joined box shares its top border with the box above.
func newBox(a canvas.Area, style canvas.Style, joined bool) box {
	if !screen.Boxed(a.Bounds()) {
		nowhere := edge{line: a.Line(0, 0, 0)}
		return box{a, nowhere, nowhere}
	}
	right, bottom := a.W-1, a.H-1
	a.Line(0, 0, a.W).Fill('─', style)
	a.Line(0, bottom, a.W).Fill('─', style)
	for y := 1; y < bottom; y++ {
		a.Put(0, y, '│', style)
		a.Put(right, y, '│', style)
	}
	topLeft, topRight := '╭', '╮'
	if joined {
		topLeft, topRight = '├', '┤'
	}
	a.Put(0, 0, topLeft, style)
	a.Put(right, 0, topRight, style)
	a.Put(0, bottom, '╰', style)
	a.Put(right, bottom, '╯', style)
	return box{a, edge{a.Line(0, 0, a.W), 2, a.W - 2}, edge{a.Line(0, bottom, a.W), 2, a.W - 2}}
}

// inside returns the area within the border and a cell of padding.
func (b *box) inside() canvas.Area { return b.Sub(b.Bounds().Inset(2, 1)) }

// label adds text after the labels at the left, cut short if need be.
func (e *edge) label(text string, style canvas.Style) {
	const shortest = 4
	if text == "" || e.right-e.left-2 < min(canvas.Width(text), shortest) {
		return
	}
	e.line.Put(e.left, 0, ' ', plain)
	e.left = e.line.Line(0, 0, e.right-1).Text(e.left+1, 0, text, style)
	e.line.Put(e.left, 0, ' ', plain)
}

func (e *edge) phrases(phrases []screen.Phrase) {
	for i, p := range phrases {
		if i > 0 && e.right-e.left > 8 {
			e.label("·", muted)
		}
		e.label(p.Text, toned(p.Tone))
	}
}

// tag adds text before the labels at the right, if all of it fits.
func (e *edge) tag(text string, style canvas.Style) {
	start := e.right - canvas.Width(text) - 2
	if text == "" || start <= e.left {
		return
	}
	e.line.Text(start, 0, " "+text+" ", style)
	e.right = start - 1
}

// scrollbar marks on the right border which part of a list is in rows.
func (v *view) scrollbar(frame, rows canvas.Rect, top, length int) {
	if length <= rows.H || rows.H <= 0 || !screen.Boxed(frame) {
		return
	}
	size := max(rows.H*rows.H/length, 1)
	start := top * (rows.H - size) / (length - rows.H)
	v.all.Sub(canvas.Rect{X: frame.X + frame.W - 1, Y: rows.Y + start, W: 1, H: size}).Fill('┃', muted)
}

// position says which part of a list is in view, unless all of it is.
func position(top, visible, length int) string {
	if length <= visible {
		return ""
	}
	return strconv.Itoa(top+1) + "-" + strconv.Itoa(min(top+visible, length)) + " of " + strconv.Itoa(length)
}

// highlight marks the line under the cursor. Without a selection colour it reverses the first cells.
func (v *view) highlight(line canvas.Area, cells int) {
	line.Put(0, 0, '>', bold(accent))
	if v.skin.palette.Bg[inkSelection] == "" {
		line.Line(0, 0, cells).Restyle(func(canvas.Style) canvas.Style { return canvas.Style{Reverse: true} })
		return
	}
	line.Restyle(func(style canvas.Style) canvas.Style {
		style.Bg = inkSelection
		return style
	})
}

// inARow draws phrases with a space between them, and leaves out those that would be mere stubs.
// Plain ones are figures, which are shown whole or not at all.
func inARow(line canvas.Area, x int, phrases ...screen.Phrase) int {
	const shortest = 6
	for i, p := range phrases {
		if room := line.W - x; i > 0 && room < canvas.Width(p.Text) && (room < shortest || p.Tone == screen.Plain) {
			break
		}
		if i+1 < len(phrases) && line.W-x-canvas.Width(p.Text) <= shortest {
			p.Text = strings.TrimSuffix(p.Text, ":")
		}
		x = line.Text(x, 0, p.Text, toned(p.Tone)) + 1
	}
	return x
}

func centre(a canvas.Area, p screen.Phrase) {
	lines := screen.Wrap(p.Text, a.W)
	for i, line := range lines {
		a.Text(max((a.W-canvas.Width(line))/2, 0), max((a.H-len(lines))/2, 0)+i, line, toned(p.Tone))
	}
}

// figure draws a reading so that it ends at end, dimmed if it is unknown.
func figure(line canvas.Area, end int, text string) {
	style := plain
	if text == screen.Unknown {
		style = muted
	}
	line.Right(end, 0, text, style)
}

// headingOf returns the line above a table's rows, which is empty if the table has no border.
func (v *view) headingOf(frame, rows canvas.Rect) canvas.Area {
	if !screen.Boxed(frame) {
		rows.W = 0
	}
	return v.all.Line(rows.X, rows.Y-1, rows.W)
}
