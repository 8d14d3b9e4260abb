// Package table prints snapshots as plain tables.
package table

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
)

const (
	unknown   = "-"
	nameCells = 44
)

// write aligns rows, the first of which is the header. Columns named in numeric go to the right.
func write(out io.Writer, rows [][]string, numeric ...string) error {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i := range row {
			row[i] = text.Clean(row[i])
			widths[i] = max(widths[i], ansi.StringWidth(row[i]))
		}
	}
	var b strings.Builder
	for _, row := range rows {
		line := ""
		for i, cell := range row {
			padding := strings.Repeat(" ", widths[i]-ansi.StringWidth(cell))
			if slices.Contains(numeric, rows[0][i]) {
				line += padding + cell + "  "
			} else {
				line += cell + padding + "  "
			}
		}
		b.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	_, err := io.WriteString(out, b.String())
	return err
}

func mark(out io.Writer, snapshots ...devices.Snapshot) {
	if slices.ContainsFunc(snapshots, func(s devices.Snapshot) bool { return s.Simulated != "" }) {
		fmt.Fprintln(out, "SIMULATED GPUs")
	}
}

// Devices prints one row a device.
func Devices(out io.Writer, snapshots []devices.Snapshot, withHost bool) error {
	mark(out, snapshots...)
	rows := [][]string{{"HOST", "DEVICE", "NAME", "UTIL", "MEMORY", "TEMP", "POWER", "STATE"}}
	for _, s := range snapshots {
		for _, d := range s.Devices {
			rows = append(rows, []string{
				s.Host, d.ID, ansi.Truncate(text.Clean(d.Name), nameCells, "..."), number(d.UtilizationPercent, "%"), memory(d),
				number(d.TemperatureCelsius, "C"), number(d.PowerWatts, "W"), state(d),
			})
		}
	}
	if !withHost {
		for i := range rows {
			rows[i] = rows[i][1:]
		}
	}
	return write(out, rows, "UTIL", "MEMORY", "TEMP", "POWER")
}

func number(r devices.Reading[float64], unit string) string {
	if value, known := r.Get(); known {
		return strconv.FormatFloat(value, 'f', 0, 64) + unit
	}
	return unknown
}

func memory(d devices.Status) string {
	used, usedKnown := d.MemoryUsedBytes.Get()
	total, totalKnown := d.MemoryTotalBytes.Get()
	switch {
	case usedKnown && totalKnown && d.SharedMemory:
		return "shared " + units.Fraction(used, total)
	case usedKnown && totalKnown:
		return units.Fraction(used, total)
	case totalKnown:
		return unknown + "/" + units.Size(total)
	}
	return unknown
}

func state(d devices.Status) string {
	parts := []string{cmp.Or(d.Reason, string(d.State))}
	add := func(applies bool, part string) {
		if applies {
			parts = append(parts, part)
		}
	}
	add(d.Health == devices.HealthAsleep, "asleep")
	add(d.Excluded && d.State != devices.StateExcluded, "excluded")
	add(d.Mismatch == devices.MismatchUnlocked && d.State == devices.StateInUse, "no lock")
	add(d.Mismatch == devices.MismatchIdle, "idle")
	add(d.Mismatch == devices.MismatchIntruder, "but used by "+strings.Join(d.Intruders, " and "))
	add(d.Waiting > 0, strconv.Itoa(d.Waiting)+" waiting")
	add(d.Default, "default")
	return strings.Join(parts, ", ")
}

// Queue prints the holders, then the waiters in order.
func Queue(out io.Writer, s devices.Snapshot, holders []devices.Claim) error {
	mark(out, s)
	if len(holders)+len(s.Waiters) == 0 {
		_, err := fmt.Fprintln(out, "No device is locked, and nobody is waiting.")
		return err
	}
	rows := [][]string{{"STATE", "USER", "DEVICES", "SHARE", "FOR", "UNTIL", "COMMAND", "NOTE"}}
	add := func(state string, c devices.Claim, what, until string) {
		share := unknown
		if c.ShareBytes > 0 {
			share = units.Size(c.ShareBytes)
		}
		rows = append(rows, []string{state, c.User, what, share, units.Span(s.Time.Sub(c.Since)), until, cmp.Or(c.Command, unknown), c.Note})
	}
	for _, c := range holders {
		until := fmt.Sprintf("pid %d ends", c.PID)
		if expires, isLease := c.Expires.Get(); isLease {
			until = units.Clock(expires, s.Time) + " (" + units.Span(expires.Sub(s.Time)) + " left)"
		}
		add(string(c.Kind), c, strings.Join(c.Devices, ","), until)
	}
	for i, w := range s.Waiters {
		what := strings.Join(w.Devices, ",")
		if w.Count < len(w.Devices) {
			what = fmt.Sprintf("any %d of %d", w.Count, len(w.Devices))
		}
		add(fmt.Sprint("waiting #", i+1), w.Claim, what, unknown)
	}
	return write(out, rows, "SHARE", "FOR")
}
