package screen

import (
	"math"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/ui/canvas"
)

// Unknown stands for a missing reading.
const Unknown = "–"

// Show prints a reading, or [Unknown].
func Show[T any](r devices.Reading[T], format func(T) string) string {
	if value, known := r.Get(); known {
		return format(value)
	}
	return Unknown
}

// Number prints a reading as a whole number with its unit.
func Number(r devices.Reading[float64], unit string) string {
	return Show(r, func(value float64) string { return strconv.Itoa(int(math.Round(value))) + unit })
}

// Bytes prints a size.
func Bytes(r devices.Reading[uint64]) string { return Show(r, units.Size) }

// Memory prints used and total memory, or as much of that as is known.
func Memory(used, total devices.Reading[uint64]) string {
	u, knownUsed := used.Get()
	t, knownTotal := total.Get()
	switch {
	case knownUsed && knownTotal:
		return units.Fraction(u, t)
	case knownTotal:
		return Unknown + "/" + units.Size(t)
	}
	return Bytes(used)
}

// Decimal prints a number with two places.
func Decimal(value float64) string { return strconv.FormatFloat(value, 'f', 2, 64) }

// Tone is the role of a piece of text, to which a theme gives a colour.
type Tone uint8

// The tones.
const (
	Plain Tone = iota
	Muted
	Accent
	Good
	Warning
	Danger
	Locked
	Tones // how many there are

	// Bold can be added to any of them.
	Bold Tone = 1 << 7
)

// Phrase is text in one tone.
type Phrase struct {
	Text string
	Tone Tone
}

// Percent returns part as a percentage of whole, if both are known.
func Percent[T uint64 | float64](part, whole devices.Reading[T]) devices.Reading[float64] {
	p, known := part.Get()
	return devices.KnownIf(100*float64(p)/float64(whole.Or(0)), known && whole.Or(0) > 0)
}

// AsFloat converts a size for a graph.
func AsFloat(r devices.Reading[uint64]) devices.Reading[float64] {
	n, known := r.Get()
	return devices.KnownIf(float64(n), known)
}

// AsBytes is the reverse of [AsFloat].
func AsBytes(r devices.Reading[float64]) devices.Reading[uint64] {
	n, known := r.Get()
	return devices.KnownIf(uint64(max(n, 0)), known)
}

// Rate prints bytes a second.
func Rate(r devices.Reading[float64]) string {
	return Show(AsBytes(r), func(n uint64) string { return units.Size(n) + "/s" })
}

// Extra returns one of a device's further readings.
func Extra[T uint64 | float64](d *devices.Status, name string) devices.Reading[T] {
	value, known := d.Extra[name]
	return devices.KnownIf(T(value), known)
}

// ShortName drops the words of a product name that tell nothing apart.
func ShortName(name string) string {
	for _, noise := range []string{"(R)", "(TM)", "NVIDIA ", "GeForce ", " Processor"} {
		name = strings.ReplaceAll(name, noise, "")
	}
	return name
}

// Accelerators returns the devices other than the CPU.
func Accelerators(snapshot *devices.Snapshot) []devices.Status {
	if len(snapshot.Devices) > 0 && IsCPU(&snapshot.Devices[0]) {
		return snapshot.Devices[1:]
	}
	return snapshot.Devices
}

// IsCPU reports whether d is the host's CPU.
func IsCPU(d *devices.Status) bool { return d.ID == "cpu" }

// Models counts a host's accelerators by name: "8×H100 80GB HBM3".
func Models(snapshot *devices.Snapshot) string {
	var names []string
	counts := map[string]int{}
	accelerators := Accelerators(snapshot)
	for i := range accelerators {
		if d := &accelerators[i]; d.Parent == "" && d.Name != "" {
			if counts[d.Name]++; counts[d.Name] == 1 {
				names = append(names, d.Name)
			}
		}
	}
	for i, name := range names {
		names[i] = strconv.Itoa(counts[name]) + "×" + ShortName(name)
	}
	return strings.Join(names, ", ")
}

// CountFree returns how many accelerators are free, and how many there are to choose from.
func CountFree(snapshot *devices.Snapshot) (free, total int) {
	accelerators := Accelerators(snapshot)
	for i := range accelerators {
		if accelerators[i].Free {
			free++
		}
		if accelerators[i].State != devices.StateSplit {
			total++
		}
	}
	return free, total
}

const maxValueBytes = 8 << 10

// Wrap breaks outside text into lines of at most width cells.
func Wrap(s string, width int) []string {
	if canvas.Width(s) <= width {
		return []string{s}
	}
	return strings.Split(ansi.Wrap(text.Clean(text.Clip(s, maxValueBytes)), max(width, 1), ""), "\n")
}

// FreeCount prints "2/8", which stands out unless none is free.
func FreeCount(free, total int, suffix string) Phrase {
	count := strconv.Itoa(free) + "/" + strconv.Itoa(total) + suffix
	if free == 0 {
		return Phrase{count, Muted}
	}
	return Phrase{count, Good | Bold}
}
