package table

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/charmbracelet/lipgloss"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/format/wording"
	"github.com/devtop/devtop/internal/usage"
)

// HostQueue is one host's locks, waiters and bookings.
type HostQueue struct {
	Snapshot devices.Snapshot
	Holders  []devices.Claim
	// Commands holds whole command lines by id, where they are known.
	Commands map[string]string
}

// Queue prints the holders, then the waiters in the order in which they will be served, then the bookings.
func Queue(out io.Writer, styles Styles, q HostQueue) error {
	return writeQueues(out, styles, []HostQueue{q}, 1)
}

// Queues is [Queue] for several hosts, and then gives each user's totals.
func Queues(out io.Writer, styles Styles, queues []HostQueue, users []usage.UserLocks) error {
	if err := writeQueues(out, styles, queues, 0); err != nil || len(users) == 0 {
		return err
	}
	t := Table{Header: []string{"USER", "LOCKED", "BOOKED", "WAITING", "HOSTS"}, Numeric: []string{"LOCKED", "BOOKED", "WAITING"}}
	for _, u := range users {
		t.Rows = append(t.Rows, []string{u.User, strconv.Itoa(u.Locked), strconv.Itoa(u.Booked), strconv.Itoa(u.Waiting), strings.Join(u.Hosts, ",")})
	}
	fmt.Fprintln(out)
	return t.Write(out, styles)
}

func writeQueues(out io.Writer, styles Styles, queues []HostQueue, firstColumn int) error {
	t := Table{
		Header:  []string{"HOST", "STATE", "ID", "USER", "PID", "DEVICES", "SHARE", "FOR", "UNTIL", "COMMAND", "NOTE"}[firstColumn:],
		Numeric: []string{"PID", "SHARE", "FOR"},
	}
	var snapshots []devices.Snapshot
	var states []lipgloss.Style
	for _, q := range queues {
		snapshots = append(snapshots, q.Snapshot)
		for _, row := range q.rows() {
			t.Rows = append(t.Rows, row[firstColumn:])
		}
		states = slices.Concat(states, slices.Repeat([]lipgloss.Style{styles.Locked}, len(q.Holders)),
			slices.Repeat([]lipgloss.Style{styles.Warning}, len(q.Snapshot.Waiters)), slices.Repeat([]lipgloss.Style{styles.Accent}, len(q.Snapshot.Bookings)))
	}
	markSimulated(out, styles, snapshots...)
	if len(t.Rows) == 0 {
		_, err := fmt.Fprintln(out, "No device is locked, and nobody is waiting.")
		return err
	}
	t.Style = func(row int, column string) lipgloss.Style {
		switch column {
		case "STATE":
			return states[row]
		case "NOTE":
			return styles.Muted
		}
		return styles.Text
	}
	return t.Write(out, styles)
}

func (q HostQueue) rows() (rows [][]string) {
	s := q.Snapshot
	add := func(state string, c devices.Claim, what, until string) {
		pid, share := Unknown, Unknown
		if c.PID > 0 {
			pid = strconv.Itoa(c.PID)
		}
		if c.ShareBytes > 0 {
			share = units.Size(c.ShareBytes)
		}
		length := s.Time.Sub(c.Since)
		if c.Kind == devices.ClaimBooking {
			length = c.Expires.Or(c.Since).Sub(c.Since)
		}
		rows = append(rows, []string{
			s.Host, state, lockfile.ShortID(c.ID), c.User, pid, what, share, units.Span(length), until, cmp.Or(q.Commands[c.ID], c.Command, Unknown), c.Note,
		})
	}
	for _, c := range q.Holders {
		add(string(c.Kind), c, strings.Join(c.Devices, ","), wording.Words(&c).Until(s.Time)+idleness(&c, &s))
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
	for _, c := range s.Bookings {
		add(string(c.Kind), c, strings.Join(c.Devices, ","), wording.Words(&c).Period(s.Time))
	}
	return rows
}

// idleness says since when all of a lock's devices have been idle, or else which of them are.
func idleness(c *devices.Claim, s *devices.Snapshot) string {
	var ids []string
	var since time.Time
	for i := range s.Devices {
		if d := &s.Devices[i]; d.Mismatch == devices.MismatchIdle && slices.Contains(c.Devices, d.ID) {
			if ids = append(ids, d.ID); d.IdleSince.After(since) {
				since = d.IdleSince
			}
		}
	}
	switch len(ids) {
	case 0:
		return ""
	case len(c.Devices):
		return ", " + idle(since, s.Time)
	}
	return ", " + strings.Join(ids, ",") + " " + idle(since, s.Time)
}
