package table

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/charmbracelet/lipgloss"
	"github.com/charmbracelet/x/ansi"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/usage/report"
)

// Bars says how to draw a report's bars. The zero value draws none.
type Bars struct {
	// Width is the terminal's.
	Width int
	ASCII bool
}

// Report prints the rows and their total.
func Report(out io.Writer, styles Styles, r report.Report, bars Bars) error {
	const shortestBar, longestBar = 6, 48
	if r.Simulated != "" {
		fmt.Fprintln(out, styles.Warning.Render("SIMULATED GPUs"))
	}
	scope := fmt.Sprintf("on %s from %s to %s", text.Clean(strings.Join(r.Hosts, ", ")), units.Date(r.Since), units.Date(r.Until))
	if len(r.Rows) == 0 {
		_, err := fmt.Fprintf(out, "No use was recorded %s.\n", scope)
		return err
	}
	t := Table{Header: slices.Concat([]string{strings.ToUpper(string(r.By))}, report.Columns), Numeric: report.Columns}
	for _, row := range r.Rows {
		t.Rows = append(t.Rows, slices.Concat([]string{row.Name()}, row.Cells()))
	}
	t.Rows = append(t.Rows, slices.Concat([]string{"total"}, r.Total.Cells()))
	t.Style = func(row int, _ string) lipgloss.Style {
		if row == len(r.Rows) {
			return styles.Heading
		}
		return styles.Text
	}
	var figures strings.Builder
	_ = t.Write(&figures, styles) // a builder takes everything
	lines := strings.Split(strings.TrimSuffix(figures.String(), "\n"), "\n")

	if width := min(bars.Width-ansi.StringWidth(lines[0])-2, longestBar); width >= shortestBar {
		runes, inks := report.BarRunes, []lipgloss.Style{styles.Good, styles.Warning, styles.Muted}
		if bars.ASCII {
			runes = [...]rune{'#', '-', '.'}
		}
		legend := ""
		for part, ink := range inks {
			legend += ink.Render(strings.Repeat(string(runes[part]), 2)) + " " + report.BarWords[part] + "  "
		}
		for i, row := range r.Rows {
			lines[i+1] += "  "
			for part, cells := range r.Bar(row, width) {
				lines[i+1] += inks[part].Render(strings.Repeat(string(runes[part]), cells))
			}
		}
		lines = append(lines, "", strings.TrimSpace(legend))
	}
	_, err := fmt.Fprintf(out, "%s\n%s\n", styles.Muted.Render("Device hours "+scope), strings.Join(lines, "\n"))
	return err
}
