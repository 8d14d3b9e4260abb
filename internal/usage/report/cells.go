package report

import (
	"math"
	"strconv"
	"time"

	"github.com/devtop/devtop/internal/format/units"
)

// Columns are the headings of [Row.Cells].
var Columns = []string{"HELD", "BUSY", "BUSY%", "OBSERVED", "UNLOCKED", "WAITED", "ENERGY"}

const absent = "-"

// Cells returns the row's figures for people. BUSY% is of the observed time, and OBSERVED of the held.
func (r Row) Cells() []string {
	busy, energy := absent, absent
	if r.ObservedHours > 0 {
		busy = hours(r.BusyHours)
	}
	if kWh, known := r.EnergyKWh.Get(); known {
		energy = strconv.FormatFloat(kWh, 'f', 1, 64) + " kWh"
	}
	return []string{
		hours(r.HeldHours), busy, percent(r.BusyHours, r.ObservedHours), percent(r.ObservedHours, r.HeldHours),
		hours(r.UnlockedHours), hours(r.WaitedHours), energy,
	}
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
