package screen

import (
	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/ui/column"
)

// Figure is a column of figures of a fixed width.
func Figure[R any](title string, width, priority int, text func(R) string) Column[R] {
	return Column[R]{
		Title: title, Right: true, Size: column.Size{Width: width, Priority: priority},
		Cell: func(row R) Cell { return Cell{Text: text(row)} },
	}
}

// SortedBy returns the column with that key.
func (c Column[R]) SortedBy(key func(R) column.Key) Column[R] {
	c.Key = key
	return c
}

// Bar is a column of bars. A table's bars all show, at one length, or none does.
func Bar[R any](metric Metric, percent func(R) devices.Reading[float64]) Column[R] {
	return Column[R]{
		Name: "bar", Only: InMonitor, Size: column.Size{Width: 24, Min: 5, Good: 8, Priority: column.Extra},
		Bar: func(row R) (devices.Reading[float64], Metric) { return percent(row), metric },
	}
}

// LoadColumns are the bars and figures of the rows that have a load.
func LoadColumns[R any](loadPriority, memoryPriority int, of func(R) Load) Table[R] {
	load := Figure("LOAD", 4, loadPriority, func(row R) string { return Number(of(row).Percent, "%") })
	memory := Figure("MEMORY", 10, memoryPriority, func(row R) string { return Memory(of(row).Used, of(row).Capacity) })
	load.Only, memory.Only = InMonitor, InMonitor
	return Table[R]{
		Bar(MetricLoad, func(row R) devices.Reading[float64] { return of(row).Percent }), load,
		Bar(MetricMemory, func(row R) devices.Reading[float64] { return Percent(of(row).Used, of(row).Capacity) }), memory,
	}
}
