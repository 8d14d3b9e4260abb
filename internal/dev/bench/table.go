//go:build linux && cgo

package main

import (
	"fmt"
	"slices"
	"strings"
)

type row struct {
	measure string
	figures []figure
	limit   limit
}

type table struct {
	columns []string
	rows    []row
}

func newTable(columns ...string) *table { return &table{columns: columns} }

// peerTable has a column for each program.
func (l *lab) peerTable(title string) *table {
	t := newTable(title)
	for _, p := range l.programs {
		t.columns = append(t.columns, p.name)
	}
	return t
}

// add adds a row with no limit.
func (t *table) add(measure string, figures ...figure) { t.check(measure, limit{}, figures...) }

// check adds a row that must meet a limit.
func (t *table) check(measure string, l limit, figures ...figure) {
	t.rows = append(t.rows, row{measure, figures, l})
}

// missed names the limits that do not hold, or that could not be checked.
func (t *table) missed() error {
	var misses []string
	for _, r := range t.rows {
		if r.limit.text != "" && r.limit.verdict != holds {
			misses = append(misses, fmt.Sprintf("%s (%s)", r.measure, r.limit.text))
		}
	}
	if len(misses) > 0 {
		return fmt.Errorf("not shown to be within the limit: %s", strings.Join(misses, "; "))
	}
	return nil
}

// String gives the table in Markdown.
func (t *table) String() string {
	hasLimits := slices.ContainsFunc(t.rows, func(r row) bool { return r.limit.text != "" })
	var b strings.Builder
	line := func(cells []string, limitCells ...string) {
		if hasLimits {
			cells = slices.Concat(cells, limitCells)
		}
		b.WriteString("| " + strings.Join(cells, " | ") + " |\n")
	}
	line(t.columns, "Limit", "Holds")
	line(append([]string{"---"}, slices.Repeat([]string{"---:"}, len(t.columns)-1)...), "---", "---")
	for _, r := range t.rows {
		cells := make([]string, len(t.columns))
		cells[0] = r.measure
		for i, f := range r.figures {
			cells[1+i] = f.String()
		}
		line(cells, r.limit.text, string(r.limit.verdict))
	}
	return b.String()
}
