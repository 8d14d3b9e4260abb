package table

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/charmbracelet/lipgloss"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/ui/style"
)

// Queue prints the holders, then the waiters in order.
func Queue(out io.Writer, styles style.Styles, s devices.Snapshot, holders []devices.Claim) error {
	markSimulated(out, styles, s)
	if len(holders)+len(s.Waiters) == 0 {
		_, err := fmt.Fprintln(out, "No device is locked, and nobody is waiting.")
		return err
	}
	t := Table{Header: []string{"STATE", "USER", "DEVICES", "SHARE", "FOR", "UNTIL", "COMMAND", "NOTE"}, Numeric: []string{"SHARE", "FOR"}}
	add := func(state string, c devices.Claim, what, until string) {
		share := Unknown
		if c.ShareBytes > 0 {
			share = units.Size(c.ShareBytes)
		}
		t.Rows = append(t.Rows, []string{state, c.User, what, share, units.Span(s.Time.Sub(c.Since)), until, cmp.Or(c.Command, Unknown), c.Note})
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
		add(fmt.Sprint("waiting #", i+1), w.Claim, what, Unknown)
	}
	t.Style = func(row int, column string) lipgloss.Style {
		switch {
		case column == "STATE" && row < len(holders):
			return styles.Locked
		case column == "STATE":
			return styles.Warning
		case column == "NOTE":
			return styles.Muted
		}
		return styles.Text
	}
	return t.Write(out, styles)
}
