package draw

import (
	"fmt"
	"strings"

	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/screen"
)

// Box is a bordered area. Labels sit in its borders, and those at the right are drawn first, so
// that the ones at the left give way to them.
type Box struct {
	canvas.Area
	Top, Bottom Edge
}

// Edge is the part of a border that no label has taken yet.
type Edge struct {
	line        canvas.Area
	left, right int
}

// NewBox draws the usual border.
func NewBox(a canvas.Area) Box { return NewStyledBox(a, Border, false) }

// NewStyledBox draws a border. A joined box shares its top border with the box above.
func NewStyledBox(a canvas.Area, style canvas.Style, joined bool) Box {
	if !Boxed(a.Bounds()) {
		nowhere := Edge{line: a.Line(0, 0, 0)}
		return Box{a, nowhere, nowhere}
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
	return Box{a, Edge{a.Line(0, 0, a.W), 2, a.W - 2}, Edge{a.Line(0, bottom, a.W), 2, a.W - 2}}
}

// Inside returns the area within the border and a cell of padding.
func (b *Box) Inside() canvas.Area { return b.Sub(b.Bounds().Inset(2, 1)) }

// Label adds text after the labels at the left, cut short if need be.
func (e *Edge) Label(text string, style canvas.Style) {
	const shortest = 4
	if text == "" || e.right-e.left-2 < min(canvas.Width(text), shortest) {
		return
	}
	e.line.Put(e.left, 0, ' ', Plain)
	e.left = e.line.Line(0, 0, e.right-1).Text(e.left+1, 0, text, style)
	e.line.Put(e.left, 0, ' ', Plain)
}

// Phrases adds labels with a dot between them.
func (e *Edge) Phrases(phrases []screen.Phrase) {
	for i, p := range phrases {
		if i > 0 && e.right-e.left > 8 {
			e.Label("·", Muted)
		}
		e.Label(p.Text, Toned(p.Tone))
	}
}

// Tag adds text before the labels at the right, if all of it fits.
func (e *Edge) Tag(text string, style canvas.Style) {
	start := e.right - canvas.Width(text) - 2
	if text == "" || start <= e.left {
		return
	}
	e.line.Text(start, 0, " "+text+" ", style)
	e.right = start - 1
}

// Rows returns the area of a table's rows.
func (b *Box) Rows() canvas.Area { return b.Sub(RowsOf(b.Bounds())) }

// Scrollbar marks on the right border which part of a list is in rows, unless all of it is.
func (b *Box) Scrollbar(rows canvas.Rect, top, length int) {
	if length <= rows.H || rows.H <= 0 || !Boxed(b.Bounds()) {
		return
	}
	size := max(rows.H*rows.H/length, 1)
	start := top * (rows.H - size) / (length - rows.H)
	b.Sub(canvas.Rect{X: b.W - 1, Y: rows.Y + start, W: 1, H: size}).Fill('┃', Muted)
}

// Position is [Box.Scrollbar], with the same in figures on the top border.
func (b *Box) Position(rows canvas.Rect, top, length int) {
	if b.Scrollbar(rows, top, length); length > rows.H {
		b.Top.Tag(fmt.Sprintf("%d-%d of %d", top+1, min(top+rows.H, length), length), Muted)
	}
}

// Highlight marks the line under the cursor. Without a selection colour it reverses the first cells.
func Highlight(line canvas.Area, cells int) {
	line.Put(0, 0, '>', Bold(Accent))
	if line.Palette().Bg[InkSelection] == "" {
		line.Line(0, 0, cells).Restyle(func(canvas.Style) canvas.Style { return canvas.Style{Reverse: true} })
		return
	}
	line.Restyle(func(style canvas.Style) canvas.Style {
		style.Bg = InkSelection
		return style
	})
}

// InARow draws phrases with a space between them, and leaves out those that would be mere stubs.
// Plain ones are figures, which are shown whole or not at all.
func InARow(line canvas.Area, x int, phrases ...screen.Phrase) int {
	const shortest = 6
	for i, p := range phrases {
		if room := line.W - x; i > 0 && room < canvas.Width(p.Text) && (room < shortest || p.Tone == screen.Plain) {
			break
		}
		if i+1 < len(phrases) && line.W-x-canvas.Width(p.Text) <= shortest {
			p.Text = strings.TrimRight(p.Text, ":,")
		}
		x = line.Text(x, 0, p.Text, Toned(p.Tone)) + 1
	}
	return x
}

// Centre draws a phrase in the middle of an area.
func Centre(a canvas.Area, p screen.Phrase) {
	lines := screen.Wrap(p.Text, a.W)
	for i, line := range lines {
		a.Text(max((a.W-canvas.Width(line))/2, 0), max((a.H-len(lines))/2, 0)+i, line, Toned(p.Tone))
	}
}

// Placeholder says why an area is empty.
func Placeholder(a canvas.Area, why string) { Centre(a, screen.Phrase{Text: why, Tone: screen.Muted}) }

// Figure draws a reading so that it ends at end, dimmed if it is unknown.
func Figure(line canvas.Area, end int, text string) {
	style := Plain
	if text == screen.Unknown {
		style = Muted
	}
	line.Right(end, 0, text, style)
}

// MinBoxedWidth and its height are the least for a box. Below them, borders and headings would leave no room for the rows.
const MinBoxedWidth, minBoxedHeight = 24, 4

// Boxed reports whether r is large enough to have a border.
func Boxed(r canvas.Rect) bool { return r.W >= MinBoxedWidth && r.H >= minBoxedHeight }

// RowsOf returns the part of a table below its border and heading.
func RowsOf(table canvas.Rect) canvas.Rect {
	if !Boxed(table) {
		return table
	}
	_, rows := table.Inset(1, 1).CutTop(1)
	return rows
}

// Room returns how many cells no label has taken yet.
func (e *Edge) Room() int { return e.right - e.left }

// Skip leaves some cells before the next label.
func (e *Edge) Skip(cells int) { e.left += cells }
