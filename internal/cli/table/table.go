// Package table prints the commands' tables: plain in a pipe, and styled on a terminal.
package table

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/ui/column"
	"github.com/devtop/devtop/internal/ui/screen"
)

// Unknown stands for a value that is missing.
const Unknown = "-"

// AnyWidth lets a table be as wide as its text.
const AnyWidth = math.MaxInt32

// narrow is the width below which a terminal gets shorter words.
const narrow = 120

const gap, ellipsis = 2, "..."

// Write prints a table, and shrinks or leaves out columns to fit it in width cells.
// An empty cell gets a dash, so that scripts can count fields, unless it ends its line.
func Write[R any](out io.Writer, styles Styles, t screen.Table[R], rows []R, width int) error {
	_, err := io.WriteString(out, strings.Join(format(styles, t, rows, width), "\n")+"\n")
	return err
}

// resized returns the table with other sizes for the columns that have these titles.
func resized[R any](t screen.Table[R], sizes map[string]column.Size) screen.Table[R] {
	t = slices.Clone(t)
	for i := range t {
		if size, given := sizes[t[i].Title]; given {
			t[i].Size = size
		}
	}
	return t
}

// format returns the heading, and then a line for each row.
func format[R any](styles Styles, t screen.Table[R], rows []R, width int) []string {
	cells, sizes := make([][]screen.Cell, len(t)), make([]column.Size, len(t))
	for i, c := range t {
		cells[i] = append(make([]screen.Cell, 0, 1+len(rows)), screen.Cell{Text: text.Clean(c.Title), Bold: true})
		longest := ansi.StringWidth(cells[i][0].Text)
		for _, row := range rows {
			cell := c.Cell(row)
			if cell.Text = text.Clean(cell.Text); cell.Text == "" && i < len(t)-1 {
				cell.Text = Unknown
			}
			cells[i], longest = append(cells[i], cell), max(longest, ansi.StringWidth(cell.Text))
		}
		sizes[i] = c.Size
		sizes[i].Width = min(longest, cmp.Or(c.Max, longest))
	}
	lines := make([]string, 1+len(rows))
	for i, room := range column.Fit(sizes, width, gap) {
		if room == 0 {
			continue
		}
		for n, cell := range cells[i] {
			shown := shorten(cell.Text, room, t[i].KeepEnd)
			padding := strings.Repeat(" ", max(room-ansi.StringWidth(shown), 0))
			if shown != "" {
				shown = styles.of(cell).Render(shown)
			}
			if t[i].Right {
				shown, padding = padding+shown, ""
			}
			lines[n] += shown + padding + strings.Repeat(" ", gap)
		}
	}
	for n := range lines {
		lines[n] = strings.TrimRight(lines[n], " ")
	}
	return lines
}

// shorten cuts a text at its end, or else in its middle.
func shorten(s string, cells int, keepEnd bool) string {
	width := ansi.StringWidth(s)
	if width <= cells || !keepEnd {
		return ansi.Truncate(s, cells, ellipsis)
	}
	return ansi.Truncate(s, cells/3, "") + ansi.TruncateLeft(s, width-(cells-cells/3-len(ellipsis)), ellipsis)
}

func markSimulated(out io.Writer, styles Styles, snapshots ...devices.Snapshot) {
	if slices.ContainsFunc(snapshots, func(s devices.Snapshot) bool { return s.Simulated != "" }) {
		fmt.Fprintln(out, styles.Warning.Render("SIMULATED GPUs"))
	}
}
