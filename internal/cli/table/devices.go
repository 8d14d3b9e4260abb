package table

import (
	"cmp"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/charmbracelet/lipgloss"
	"github.com/charmbracelet/x/ansi"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/format/wording"
)

const nameCells = 44

// Devices prints one row a device.
func Devices(out io.Writer, styles Styles, snapshots []devices.Snapshot, withHost bool) error {
	markSimulated(out, styles, snapshots...)
	first := 1
	if withHost {
		first = 0
	}
	t := Table{
		Header:  []string{"HOST", "DEVICE", "NAME", "UTIL", "MEMORY", "TEMP", "POWER", "STATE"}[first:],
		Numeric: []string{"UTIL", "MEMORY", "TEMP", "POWER"},
	}
	var states []devices.State
	for _, s := range snapshots {
		for _, d := range s.Devices {
			states = append(states, d.State)
			t.Rows = append(t.Rows, []string{
				s.Host, d.ID, ansi.Truncate(text.Clean(d.Name), nameCells, "..."), wording.Plain.Number(d.UtilizationPercent, "%"), memory(d),
				wording.Plain.Number(d.TemperatureCelsius, "C"), wording.Plain.Number(d.PowerWatts, "W"), state(d, s.Time) + booked(&d, &s),
			}[first:])
		}
	}
	t.Style = func(row int, column string) lipgloss.Style {
		switch column {
		case "DEVICE", "STATE":
			return stateStyle(styles, states[row])
		case "NAME":
			return styles.Muted
		}
		return styles.Text
	}
	return t.Write(out, styles)
}

func stateStyle(styles Styles, state devices.State) lipgloss.Style {
	switch state {
	case devices.StateFree:
		return styles.Good
	case devices.StateYours:
		return styles.Accent
	case devices.StateLocked:
		return styles.Locked
	case devices.StateInUse, devices.StateUnknown:
		return styles.Warning
	case devices.StateUnwell:
		return styles.Danger
	}
	return styles.Muted
}

func state(d devices.Status, now time.Time) string {
	parts := []string{cmp.Or(d.Reason, string(d.State))}
	add := func(applies bool, part string) {
		if applies {
			parts = append(parts, part)
		}
	}
	add(d.Health == devices.HealthAsleep, "asleep")
	add(d.Excluded && d.State != devices.StateExcluded, "excluded")
	add(d.Mismatch == devices.MismatchUnlocked && d.State == devices.StateInUse, "no lock")
	add(d.Mismatch == devices.MismatchIdle, idle(d.IdleSince, now))
	add(d.Mismatch == devices.MismatchIntruder, "but used by "+strings.Join(d.Intruders, " and "))
	add(d.Waiting > 0, strconv.Itoa(d.Waiting)+" waiting")
	add(d.Default, "default")
	return strings.Join(parts, ", ")
}

func booked(d *devices.Status, s *devices.Snapshot) string {
	if next := wording.BookedSoon(d, s); next != nil {
		return ", booked by " + next.User + " " + wording.Words(next).Period(s.Time)
	}
	return ""
}

// idle gives a time only if the device has been watched for a while, and not just by this command.
func idle(since, now time.Time) string {
	if since.IsZero() || now.Sub(since) < time.Second {
		return "idle"
	}
	return "idle since " + units.Since(since, now)
}

func memory(d devices.Status) string {
	_, usedKnown := d.MemoryUsedBytes.Get()
	_, totalKnown := d.MemoryTotalBytes.Get()
	figures := wording.Plain.Memory(d.MemoryUsedBytes, d.MemoryTotalBytes)
	switch {
	case !totalKnown:
		return Unknown // scripts split this cell at its slash
	case usedKnown && d.SharedMemory:
		return "shared " + figures
	}
	return figures
}
