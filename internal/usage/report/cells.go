package report

import (
	"math"
	"strconv"
	"time"

	"github.com/devtop/devtop/internal/format/units"
)

const absent = "-"

// Figure is one of a row's figures, written for people.
type Figure struct {
	Title string
	Text  func(Row) string
}

// Figures lists them. BUSY% is of the observed time, and OBSERVED of the held.
var Figures = []Figure{
	{"HELD", func(r Row) string { return hours(r.HeldHours) }},
	{"BUSY", func(r Row) string {
		if r.ObservedHours <= 0 {
			return absent
		}
		return hours(r.BusyHours)
	}},
	{"BUSY%", func(r Row) string { return percent(r.BusyHours, r.ObservedHours) }},
	{"OBSERVED", func(r Row) string { return percent(r.ObservedHours, r.HeldHours) }},
	{"UNLOCKED", func(r Row) string { return hours(r.UnlockedHours) }},
	{"WAITED", func(r Row) string { return hours(r.WaitedHours) }},
	{"ENERGY", func(r Row) string {
		if kWh, known := r.EnergyKWh.Get(); known {
			return strconv.FormatFloat(kWh, 'f', 1, 64) + " kWh"
		}
		return absent
	}},
}

func hours(h float64) string {
	switch d := time.Duration(min(h, 1) * float64(time.Hour)); {
	case h == 0:
		return "0"
	case d < time.Hour:
		return units.Span(d)
	}
	return strconv.FormatFloat(h, 'f', 1, 64) + "h"
}

func percent(part, whole float64) string {
	if whole <= 0 {
		return absent
	}
	return strconv.Itoa(int(math.Round(100*part/whole))) + "%"
}

// BarWords names the parts of a bar, and BarRunes draws them.
var (
	BarWords = [3]string{"busy", "idle", "not observed"}
	BarRunes = [3]rune{'━', '─', '·'}
)

// Bar divides the cells of a row's bar among the parts. The longest row fills the width.
func (r Report) Bar(row Row, width int) (cells [3]int) {
	var longest float64
	for i := range r.Rows {
		longest = max(longest, r.Rows[i].HeldHours)
	}
	if row.HeldHours <= 0 || width < 1 {
		return cells
	}
	length, drawn := max(math.Round(row.HeldHours/longest*float64(width)), 1), 0
	for i, upTo := range []float64{row.BusyHours, row.ObservedHours, row.HeldHours} {
		cells[i] = max(int(math.Round(min(upTo/row.HeldHours, 1)*length))-drawn, 0)
		drawn += cells[i]
	}
	return cells
}
