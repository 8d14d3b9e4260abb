// Package table prints the commands' tables: plain in a pipe, and styled on a terminal.
package table

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/ui/column"
	"github.com/devtop/devtop/internal/ui/screen"
)

// AnyWidth lets a table be as wide as its text.
const AnyWidth = math.MaxInt32

const gap, ellipsis = 2, "..."

// write prints a table, and shrinks or leaves out columns to fit it to a terminal.
// An empty cell gets a dash, so that scripts can count fields, unless it ends its line.
func write[R any](out io.Writer, styles Styles, t screen.Table[R], rows []R) error {
	_, err := io.WriteString(out, strings.Join(format(styles, t, rows), "\n")+"\n")
	return err
}

func words[R any](title string, size column.Size, text func(R) string) screen.Column[R] {
	return screen.Words(title, 0, size, text)
}

func figure[R any](title string, priority int, text func(R) string) screen.Column[R] {
	return screen.Figure(title, 0, priority, text)
}

// format returns the heading, and then a line for each row.
func format[R any](styles Styles, t screen.Table[R], rows []R) []string {
	cells, sizes := make([][]screen.Phrase, len(t)), make([]column.Size, len(t))
	for i, c := range t {
		cells[i] = append(make([]screen.Phrase, 0, 1+len(rows)), screen.Phrase{Text: text.Clean(c.Title), Tone: screen.Bold})
		longest := ansi.StringWidth(cells[i][0].Text)
		for _, row := range rows {
			cell := c.Cell(row)
			if cell.Text = text.Clean(cell.Text); cell.Text == screen.Unknown || cell.Text == "" && i < len(t)-1 {
				cell.Text = "-"
			}
			cells[i], longest = append(cells[i], cell), max(longest, ansi.StringWidth(cell.Text))
		}
		sizes[i] = c.Size
		sizes[i].Width = min(longest, cmp.Or(c.Max, longest))
	}
	lines := make([]string, 1+len(rows))
	for i, room := range column.Fit(sizes, styles.Width, gap) {
		if room == 0 {
			continue
		}
		for n, cell := range cells[i] {
			shown := shorten(cell.Text, room, t[i].KeepEnd)
			padding := strings.Repeat(" ", max(room-ansi.StringWidth(shown), 0))
			if shown = styles.Render(cell.Tone, shown); t[i].Right {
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

func markSimulated(out io.Writer, styles Styles, simulated bool) {
	if simulated {
		fmt.Fprintln(out, styles.Render(screen.Warning, "SIMULATED GPUs"))
	}
}
