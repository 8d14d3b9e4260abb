package draw

import (
	"iter"
	"slices"

	"github.com/charmbracelet/x/ansi"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/screen"
)

// Heading draws the titles of a table's columns, with a mark on the one that it is sorted by.
// A table with no border has no room for them.
func Heading[R any](b *Box, layout screen.Layout[R], order screen.Order) {
	if !Boxed(b.Bounds()) {
		return
	}
	for _, f := range layout {
		title, style := f.Title, Muted
		if title != "" && f.Is(order.Column) {
			mark := "▲"
			if f.LargestFirst != order.Reversed {
				mark = "▼"
			}
			title, style = title+mark, Accent
		}
		aligned(b.Line(1, 1, b.W-2), f, title, style)
	}
}

// Table draws a table's heading and position, and yields the index and the line of each row in view.
func Table[R any](b *Box, layout screen.Layout[R], order screen.Order, top, length int) iter.Seq2[int, canvas.Area] {
	Heading(b, layout, order)
	b.Position(RowsOf(b.Bounds()), top, length)
	return Lines(b.Rows(), top, length)
}

// Lines yields the index and the line of each entry of a list that is in view.
func Lines(a canvas.Area, top, length int) iter.Seq2[int, canvas.Area] {
	return func(yield func(int, canvas.Area) bool) {
		for y := range min(a.H, length-top) {
			if !yield(top+y, a.Line(0, y, a.W)) {
				return
			}
		}
	}
}

// Row draws one row of a table.
func Row[R any](line canvas.Area, layout screen.Layout[R], row R) {
	for _, f := range layout {
		switch {
		case f.Bar != nil:
			percent, metric := f.Bar(row)
			Bar(f.Of(line), percent, metric)
		case f.Phrases != nil:
			InARow(f.Of(line), 0, f.Phrases(row, f.Width)...)
		case f.Cell != nil:
			cell := f.Cell(row)
			if cell.Text == screen.Unknown {
				cell.Tone = screen.Muted
			}
			aligned(line, f, cell.Text, Toned(cell.Tone))
		}
	}
}

// RowWithMessage draws a row's first columns, and a message in place of those from any of the named ones on.
func RowWithMessage[R any](line canvas.Area, layout screen.Layout[R], row R, from []string, message ...screen.Phrase) {
	for i, f := range layout {
		if i == len(layout)-1 || slices.ContainsFunc(from, f.Is) {
			Row(line, layout[:i], row)
			InARow(line, f.X, message...)
			return
		}
	}
}

func aligned[R any](line canvas.Area, f screen.Field[R], content string, style canvas.Style) {
	if f.KeepEnd {
		content = text.Clean(content)
		if excess := ansi.StringWidth(content) - f.Width; excess > 0 {
			content = ansi.TruncateLeft(content, excess+1, "…")
		}
	}
	if f.Right {
		f.Of(line).Right(f.Width, 0, content, style)
	} else {
		f.Of(line).Text(0, 0, content, style)
	}
}
