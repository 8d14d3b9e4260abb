package screen

import (
	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/ui/column"
)

// InTone makes the cells of a column whose rows all have one tone.
func InTone[R any](tone Tone, text func(R) string) func(R) Phrase {
	return func(row R) Phrase { return Phrase{text(row), tone} }
}

// Words is a column of plain text, which grows with it up to most cells.
func Words[R any](title string, most int, size column.Size, text func(R) string) Column[R] {
	return Column[R]{Title: title, Max: most, Size: size, Cell: InTone(Plain, text)}
}

// Figure is a column of figures of a fixed width.
func Figure[R any](title string, width, priority int, text func(R) string) Column[R] {
	return Column[R]{Title: title, Right: true, Size: column.Size{Width: width, Priority: priority}, Cell: InTone(Plain, text)}
}

// sortedBy returns the column with that key.
func (c Column[R]) sortedBy(key func(R) column.Key) Column[R] {
	c.Key = key
	return c
}

// bar is a column of bars. A table's bars all show, at one length, or none does.
func bar[R any](metric Metric, percent func(R) devices.Reading[float64]) Column[R] {
	return Column[R]{
		Name: "bar", Only: InMonitor, Size: column.Size{Width: 24, Min: 5, Good: 8, Priority: column.Extra},
		Bar: func(row R) (devices.Reading[float64], Metric) { return percent(row), metric },
	}
}

// LoadColumns are the bars and figures of the rows that have a load.
func LoadColumns[R any](loadPriority, memoryPriority int, of func(R) Load) Table[R] {
	load := Figure("LOAD", 4, loadPriority, func(row R) string { return Number(of(row).Percent, "%") })
	memory := Figure("MEMORY", 10, memoryPriority, func(row R) string { return Memory(of(row).Used, of(row).Capacity) })
	return Table[R]{
		bar(MetricLoad, func(row R) devices.Reading[float64] { return of(row).Percent }), load,
		bar(MetricMemory, func(row R) devices.Reading[float64] { return Percent(of(row).Used, of(row).Capacity) }), memory,
	}
}
