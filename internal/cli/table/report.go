package table

import (
	"fmt"
	"io"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/ui/screen"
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
	markSimulated(out, styles, r.Simulated != "")
	scope := fmt.Sprintf("on %s from %s to %s", text.Clean(strings.Join(r.Hosts, ", ")), units.Date(r.Since), units.Date(r.Until))
	if len(r.Rows) == 0 {
		_, err := fmt.Fprintf(out, "No use was recorded %s.\n", scope)
		return err
	}
	lines := format(styles, screen.ReportTable(screen.InCommand, r.By), screen.ReportRows(&r))
	if width := min(bars.Width-ansi.StringWidth(lines[0])-2, longestBar); width >= shortestBar {
		runes := report.BarRunes
		if bars.ASCII {
			runes = [...]rune{'#', '-', '.'}
		}
		bar := func(part, cells int) string {
			return styles.Render(screen.BarTones[part], strings.Repeat(string(runes[part]), cells))
		}
		legend := ""
		for part := range runes {
			legend += bar(part, 2) + " " + report.BarWords[part] + "  "
		}
		for i, row := range r.Rows {
			lines[i+1] += "  "
			for part, cells := range r.Bar(row, width) {
				lines[i+1] += bar(part, cells)
			}
		}
		lines = append(lines, "", strings.TrimSpace(legend))
	}
	_, err := fmt.Fprintf(out, "%s\n%s\n", styles.Render(screen.Muted, "Device hours "+scope), strings.Join(lines, "\n"))
	return err
}
