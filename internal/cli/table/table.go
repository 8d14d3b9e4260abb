// Package table prints the commands' tables: plain in a pipe, and styled on a terminal.
package table

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/charmbracelet/lipgloss"
	"github.com/charmbracelet/x/ansi"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/text"
)

// Unknown stands for a value that is missing.
const Unknown = "-"

// Table is rows of text under a header. Its cells may hold outside text.
type Table struct {
	Header []string
	Rows   [][]string
	// Numeric names the columns that are aligned to the right.
	Numeric []string
	// Style, if set, returns the style of the cell in that row and the column of that name.
	Style func(row int, column string) lipgloss.Style
}

// Write prints the table with its columns aligned.
func (t Table) Write(out io.Writer, styles Styles) error {
	lines := append([][]string{t.Header}, t.Rows...)
	widths := make([]int, len(t.Header))
	for _, line := range lines {
		for i := range line {
			line[i] = text.Clean(line[i])
			widths[i] = max(widths[i], ansi.StringWidth(line[i]))
		}
	}
	var b strings.Builder
	for n, line := range lines {
		laidOut := ""
		for i, cell := range line {
			padding := strings.Repeat(" ", widths[i]-ansi.StringWidth(cell))
			switch {
			case cell == "":
			case n == 0:
				cell = styles.Heading.Render(cell)
			case t.Style != nil:
				cell = t.Style(n-1, t.Header[i]).Render(cell)
			}
			if slices.Contains(t.Numeric, t.Header[i]) {
				laidOut += padding + cell + "  "
			} else {
				laidOut += cell + padding + "  "
			}
		}
		b.WriteString(strings.TrimRight(laidOut, " ") + "\n")
	}
	_, err := io.WriteString(out, b.String())
	return err
}

func markSimulated(out io.Writer, styles Styles, snapshots ...devices.Snapshot) {
	if slices.ContainsFunc(snapshots, func(s devices.Snapshot) bool { return s.Simulated != "" }) {
		fmt.Fprintln(out, styles.Warning.Render("SIMULATED GPUs"))
	}
}
