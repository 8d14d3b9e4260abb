package screen

import (
	"strings"

	"github.com/devtop/devtop/internal/ui/column"
	"github.com/devtop/devtop/internal/usage/report"
)

// ReportRow is a row of a report, or its total.
type ReportRow struct {
	report.Row
	Title string
	Tone  Tone
}

// ReportRows returns a report's rows, and then its total.
func ReportRows(r *report.Report) []ReportRow {
	rows := make([]ReportRow, 0, len(r.Rows)+1)
	for _, row := range r.Rows {
		rows = append(rows, ReportRow{row, row.Name(), Plain})
	}
	return append(rows, ReportRow{r.Total, "total", Bold})
}

// BarTones colours the parts of a report's bar.
var BarTones = [3]Tone{Good, Warning, Muted}

// ReportTable is the table of the hours that were held and used.
func ReportTable(v View, by report.By) Table[ReportRow] {
	t := Table[ReportRow]{
		{Title: strings.ToUpper(string(by)), Max: either(v, 20, 0), Size: column.Size{Width: 6}, Cell: func(r ReportRow) Phrase {
			return Phrase{r.Title, r.Tone}
		}},
		{Name: "bar", Only: InMonitor, Size: column.Size{Width: column.Rest, Min: 8}},
	}
	for i, figure := range report.Figures {
		t = append(t, Column[ReportRow]{
			Title: figure.Title, Right: true, Max: either(v, 16, 0), Size: column.Size{Width: len(figure.Title) + 1, Priority: 1 + i},
			Cell: func(r ReportRow) Phrase { return Phrase{figure.Text(r.Row), r.Tone} },
		})
	}
	return t.in(v)
}
