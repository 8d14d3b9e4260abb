package wording

import (
	"math"
	"strconv"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/units"
)

// Readings is the mark that stands for a missing reading.
type Readings string

// The formats: the monitor's, and the ASCII one of the commands' tables.
const (
	Screen Readings = "–"
	Plain  Readings = "-"
)

// Number prints a reading as a whole number with its unit.
func (f Readings) Number(r devices.Reading[float64], unit string) string {
	value, known := r.Get()
	if !known {
		return string(f)
	}
	return strconv.Itoa(int(math.Round(value))) + unit
}

// Bytes prints a size.
func (f Readings) Bytes(r devices.Reading[uint64]) string {
	n, known := r.Get()
	if !known {
		return string(f)
	}
	return units.Size(n)
}

// Memory prints used and total memory, or as much of that as is known.
func (f Readings) Memory(used, total devices.Reading[uint64]) string {
	u, knownUsed := used.Get()
	t, knownTotal := total.Get()
	switch {
	case knownUsed && knownTotal:
		return units.Fraction(u, t)
	case knownTotal:
		return string(f) + "/" + units.Size(t)
	}
	return f.Bytes(used)
}
