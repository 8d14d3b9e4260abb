package draw

import "github.com/devtop/devtop/internal/ui/canvas"

// Cells is a column's place on a line. It has no width if the column is left out.
type Cells struct{ X, Width int }

// Of returns the column's part of a line.
func (c Cells) Of(line canvas.Area) canvas.Area { return line.Line(c.X, 0, c.Width) }

// Heading draws the title of a column of figures.
func (c Cells) Heading(line canvas.Area, title string) { c.Of(line).Right(c.Width, 0, title, Muted) }

// Figure draws a reading at the right of the column.
func (c Cells) Figure(line canvas.Area, text string) { Figure(c.Of(line), c.Width, text) }

// Ruler hands out the columns of a line from left to right.
type Ruler struct{ X int }

// Next returns the next column.
func (r *Ruler) Next(width int) Cells {
	c := Cells{r.X, width}
	if width > 0 {
		r.X += width + 1
	}
	return c
}

// Budget grants columns their width, in the order of their worth, while there is room.
type Budget struct{ Spare int }

// Grant returns width, or 0 if there is no room for it.
func (b *Budget) Grant(width int) int {
	if width <= 0 || b.Spare <= width {
		return 0
	}
	b.Spare -= width + 1
	return width
}
