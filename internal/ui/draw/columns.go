package draw

import (
	"slices"

	"github.com/charmbracelet/x/ansi"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/screen"
)

// Heading draws the titles of a table's columns.
func Heading[R any](line canvas.Area, layout screen.Layout[R]) {
	for _, f := range layout {
		Aligned(line, f, f.Title, Muted)
	}
}

// SortedHeading is Heading with a mark on the column that the table is sorted by.
func SortedHeading[R any](line canvas.Area, layout screen.Layout[R], order screen.Order) {
	for _, f := range layout {
		title, style := f.Title, Muted
		if title != "" && f.Is(order.Column) {
			mark := "▲"
			if f.LargestFirst != order.Reversed {
				mark = "▼"
			}
			title, style = title+mark, Accent
		}
		Aligned(line, f, title, style)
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
			Aligned(line, f, cell.Text, Toned(cell.Tone))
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

// Aligned draws text in a field.
func Aligned[R any](line canvas.Area, f screen.Field[R], content string, style canvas.Style) {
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
