//go:build linux && cgo

package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// figure is the runs of one measurement, or the reason why there are none.
type figure struct {
	runs    []float64
	absence string
}

// failed is the absence of a peer that could not be measured. Its other runs no longer count.
const failed = "failed"

func one(value float64) figure { return figure{runs: []float64{value}} }

func (f *figure) add(value float64) {
	if f.absence != failed {
		f.runs = append(f.runs, value)
	}
}

// median is NaN for an absent figure, so that no comparison with it holds.
func (f figure) median() float64 {
	if len(f.runs) == 0 {
		return math.NaN()
	}
	sorted := slices.Sorted(slices.Values(f.runs))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func (f figure) worst() figure {
	if len(f.runs) == 0 {
		return f
	}
	return one(slices.Max(f.runs))
}

// String gives the median and, if the runs differ, their range.
func (f figure) String() string {
	if len(f.runs) == 0 {
		return f.absence
	}
	least, most := number(slices.Min(f.runs)), number(slices.Max(f.runs))
	if least == most {
		return most
	}
	return fmt.Sprintf("%s (%s–%s)", number(f.median()), least, most)
}

func number(value float64) string {
	switch {
	case math.IsNaN(value):
		return ""
	case math.IsInf(value, 1):
		return "no answer"
	case value >= 100 || value == math.Trunc(value):
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// limit is what a row must meet. The zero value sets none.
type limit struct {
	text            string
	holds, untested bool
	// ratio is what was held to the limit, in a row that compares devtop with a peer.
	ratio figure
}

func atMost(value, most float64) limit {
	return limit{text: number(most), holds: value <= most, untested: math.IsNaN(value)}
}

// ahead adds that devtop's figure, the first, is below every peer's that was measured.
func (l limit) ahead(figures []figure) limit {
	l.text += ", and the least"
	l.holds = l.holds && !slices.ContainsFunc(figures[1:], func(peer figure) bool { return peer.median() <= figures[0].median() })
	return l
}

// ratio is devtop's figure divided by a peer's.
type ratio struct {
	figure
	peer string
}

// ratioTo divides the medians.
func (l *lab) ratioTo(peer int, figures []figure) ratio {
	return ratio{one(figures[atDevtop].median() / figures[peer].median()), l.programs[peer].name}
}

// ratiosTo divides run by run, for programs that ran side by side.
func (l *lab) ratiosTo(peer int, figures []figure) ratio {
	r := ratio{peer: l.programs[peer].name}
	for i, theirs := range figures[peer].runs {
		r.add(figures[atDevtop].runs[i] / theirs)
	}
	return r
}

// atMost holds every run to the limit.
func (r ratio) atMost(most float64) limit {
	l := atMost(r.worst().median(), most)
	if l.text, l.ratio = l.text+" × "+r.peer, r.figure; len(r.runs) > 1 {
		l.text += fmt.Sprintf(", in each of %d runs", len(r.runs))
	}
	return l
}

type table struct {
	rows   [][]string
	misses []string
}

func newTable(columns ...string) *table {
	columns = append(columns, "Limit", "Holds")
	rule := append([]string{"---"}, slices.Repeat([]string{"---:"}, len(columns)-1)...)
	return &table{rows: [][]string{columns, rule}}
}

// peerTable has a column for each program.
func (l *lab) peerTable(title string, more ...string) *table {
	columns := []string{title}
	for _, p := range l.programs {
		columns = append(columns, p.name)
	}
	return newTable(append(columns, more...)...)
}

func (t *table) add(measure string, l limit, figures ...figure) {
	row := []string{measure}
	for _, f := range figures {
		row = append(row, f.String())
	}
	var verdict string
	switch {
	case l.text == "":
	case l.untested:
		verdict = "not measured"
	case l.holds:
		verdict = "yes"
	default:
		verdict, t.misses = "**no**", append(t.misses, measure)
	}
	t.rows = append(t.rows, append(row, l.text, verdict))
}

// compare adds a row of a peer table that has a ratio column.
func (t *table) compare(measure string, figures []figure, l limit) {
	t.add(measure, l, append(slices.Clone(figures), l.ratio)...)
}

func (t *table) missed() error {
	if len(t.misses) > 0 {
		return fmt.Errorf("over the limit: %s", strings.Join(t.misses, "; "))
	}
	return nil
}

func (t *table) String() string {
	var b strings.Builder
	for _, row := range t.rows {
		b.WriteString("| " + strings.Join(row, " | ") + " |\n")
	}
	return b.String()
}
