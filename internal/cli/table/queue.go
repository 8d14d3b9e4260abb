package table

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/charmbracelet/lipgloss"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/format/say"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/ui/style"
)

// Queue prints the holders, then the waiters in the order in which they will be served.
// commands holds whole command lines by id, where they are known.
func Queue(out io.Writer, styles style.Styles, s devices.Snapshot, holders []devices.Claim, commands map[string]string) error {
	markSimulated(out, styles, s)
	if len(holders)+len(s.Waiters) == 0 {
		_, err := fmt.Fprintln(out, "No device is locked, and nobody is waiting.")
		return err
	}
	t := Table{
		Header:  []string{"STATE", "ID", "USER", "PID", "DEVICES", "SHARE", "FOR", "UNTIL", "COMMAND", "NOTE"},
		Numeric: []string{"PID", "SHARE", "FOR"},
	}
	add := func(state string, c devices.Claim, what, until string) {
		pid, share := Unknown, Unknown
		if c.PID > 0 {
			pid = strconv.Itoa(c.PID)
		}
		if c.ShareBytes > 0 {
			share = units.Size(c.ShareBytes)
		}
		t.Rows = append(t.Rows, []string{
			state, lockfile.ShortID(c.ID), c.User, pid, what, share, units.Span(s.Time.Sub(c.Since)), until, cmp.Or(commands[c.ID], c.Command, Unknown), c.Note,
		})
	}
	for _, c := range holders {
		add(string(c.Kind), c, strings.Join(c.Devices, ","), say.Words(&c).Until(s.Time))
	}
	for i, w := range s.Waiters {
		what, until := strings.Join(w.Devices, ","), Unknown
		if w.Count < len(w.Devices) {
			what = fmt.Sprintf("any %d of %d", w.Count, len(w.Devices))
		}
		if !w.EstimatedStart.IsZero() {
			until = "starts about " + units.Clock(w.EstimatedStart, s.Time) + " (in " + units.Span(w.EstimatedStart.Sub(s.Time)) + ")"
		}
		add(fmt.Sprint("waiting #", i+1), w.Claim, what, until)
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
