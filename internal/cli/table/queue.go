package table

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/format/wording"
	"github.com/devtop/devtop/internal/naming"
	"github.com/devtop/devtop/internal/ui/column"
	"github.com/devtop/devtop/internal/ui/screen"
	"github.com/devtop/devtop/internal/usage"
)

// HostQueue is one host's locks, waiters and bookings.
type HostQueue struct {
	Snapshot devices.Snapshot
	Holders  []devices.Claim
	// Commands and Directories hold whole command lines and their directories by id, where they are known.
	Commands, Directories map[string]string
	// Jobs has the ids of those that are the user's submitted jobs.
	Jobs map[string]int
}

// Queue prints the holders, then the waiters in the order in which they will be served, then the bookings.
func Queue(out io.Writer, styles Styles, q HostQueue) error {
	return writeQueues(out, styles, []HostQueue{q}, queueTable.Without("host"))
}

// Queues is [Queue] for several hosts, and then gives each user's totals.
func Queues(out io.Writer, styles Styles, queues []HostQueue, users []usage.UserLocks) error {
	if err := writeQueues(out, styles, queues, queueTable); err != nil || len(users) == 0 {
		return err
	}
	fmt.Fprintln(out)
	return Write(out, styles, userTable, users, AnyWidth)
}

var userTable = screen.Table[usage.UserLocks]{
	words("USER", func(u usage.UserLocks) string { return u.User }),
	figure("LOCKED", func(u usage.UserLocks) string { return strconv.Itoa(u.Locked) }),
	figure("BOOKED", func(u usage.UserLocks) string { return strconv.Itoa(u.Booked) }),
	figure("WAITING", func(u usage.UserLocks) string { return strconv.Itoa(u.Waiting) }),
	words("HOSTS", func(u usage.UserLocks) string { return strings.Join(u.Hosts, ",") }),
}

// queueRow is a lock, a waiter or a booking.
type queueRow struct {
	devices.Claim
	host        *HostQueue
	state       screen.Cell
	what, until string
	command     string
	behind      int
}

var queueTable = screen.Table[queueRow]{
	words("HOST", func(r queueRow) string { return r.host.Snapshot.Host }),
	{Title: "STATE", Cell: func(r queueRow) screen.Cell { return r.state }},
	words("ID", func(r queueRow) string {
		if id := r.host.Jobs[r.ID]; id > 0 {
			return strconv.Itoa(id)
		}
		return lockfile.ShortID(r.ID)
	}),
	words("USER", func(r queueRow) string { return r.User }),
	figure("PID", func(r queueRow) string { return known(devices.KnownIf(r.PID, r.PID > 0), strconv.Itoa) }),
	words("DEVICES", func(r queueRow) string { return r.what }),
	figure("SHARE", func(r queueRow) string {
		if r.OverShare {
			return "over:" + units.Size(r.ShareBytes)
		}
		return known(devices.KnownIf(r.ShareBytes, r.ShareBytes > 0), units.Size)
	}),
	figure("FOR", func(r queueRow) string {
		if r.Kind == devices.ClaimBooking {
			return units.Span(r.Expires.Or(r.Since).Sub(r.Since))
		}
		return units.Span(r.host.Snapshot.Time.Sub(r.Since))
	}),
	words("UNTIL", func(r queueRow) string { return r.until }),
	figure("BEHIND", func(r queueRow) string { return known(devices.KnownIf(r.behind, r.behind > 0), strconv.Itoa) }),
	words("COMMAND", func(r queueRow) string { return r.command }),
	{Title: "NOTE", Cell: func(r queueRow) screen.Cell { return screen.Cell{Text: r.Note, Tone: screen.Muted} }},
}

func words[R any](title string, text func(R) string) screen.Column[R] {
	return screen.Column[R]{Title: title, Cell: func(row R) screen.Cell { return screen.Cell{Text: text(row)} }}
}

func figure[R any](title string, text func(R) string) screen.Column[R] {
	return screen.Figure(title, 0, 0, text)
}

func writeQueues(out io.Writer, styles Styles, queues []HostQueue, t screen.Table[queueRow]) error {
	var snapshots []devices.Snapshot
	var rows []queueRow
	for i := range queues {
		snapshots, rows = append(snapshots, queues[i].Snapshot), append(rows, queues[i].rows()...)
	}
	markSimulated(out, styles, snapshots...)
	if len(rows) == 0 {
		_, err := fmt.Fprintln(out, "No device is locked, and nobody is waiting.")
		return err
	}
	if !slices.ContainsFunc(rows, func(r queueRow) bool { return r.behind > 0 }) {
		t = t.Without("behind")
	}
	if styles.Width < AnyWidth {
		t = forPeople(t, rows, styles.Width)
	}
	return Write(out, styles, t, rows, styles.Width)
}

var jobTitle = regexp.MustCompile(`^job \d+(?: \((\S*)\))?(: )`)

// forPeople puts the rows in everyday words, and returns a table that gives way on a narrow terminal.
// Scripts get the kinds of lock, and every column.
func forPeople(t screen.Table[queueRow], rows []queueRow, width int) screen.Table[queueRow] {
	for i := range rows {
		r := &rows[i]
		r.state.Text = cmp.Or(map[string]string{"hold": "running", "lease": "locked", "booking": "booked"}[r.state.Text], r.state.Text)
		if id := r.host.Jobs[r.ID]; id > 0 && strings.HasPrefix(r.until, "pid ") {
			_, rest, _ := strings.Cut(r.until, " ends")
			r.until = "it ends" + rest
		}
		if width < narrow {
			r.until = detail.ReplaceAllString(r.until, "")
		}
		if id := r.host.Jobs[r.ID]; id > 0 { // the id has its own column
			r.command = jobTitle.ReplaceAllString(r.command, "$1$2")
			r.command = strings.TrimPrefix(r.command, ": ")
		}
	}
	if !slices.ContainsFunc(rows, func(r queueRow) bool { return r.ShareBytes > 0 }) {
		t = t.Without("share")
	}
	if !slices.ContainsFunc(rows, func(r queueRow) bool { return r.Note != "" }) {
		t = t.Without("note")
	}
	return resized(t, map[string]column.Size{
		"HOST": {Min: 5, Good: 12}, "USER": {Min: 5, Good: 8}, "DEVICES": {Min: 10}, "UNTIL": {Min: 15}, "COMMAND": {Min: 7, Good: 20},
		"SHARE": {Priority: 1}, "BEHIND": {Priority: 1},
		"NOTE": {Min: 8, Good: 16, Priority: column.Extra}, "FOR": {Priority: column.Extra + 1}, "PID": {Priority: column.Extra + 2},
	})
}

func (q *HostQueue) rows() (rows []queueRow) {
	s := &q.Snapshot
	for _, c := range q.Holders {
		state := screen.Cell{Text: string(c.Kind), Tone: screen.Locked}
		until := wording.Words(&c).Until(s.Time)
		if end := c.EstimatedEnd; !end.IsZero() && (c.Ends.IsZero() || end.Before(c.Ends)) {
			until = "about " + units.Clock(end, s.Time) + " (" + units.Span(end.Sub(s.Time)) + " left)"
		}
		rows = append(rows, queueRow{c, q, state, naming.FormatList(c.Devices), until + idleness(&c, s), "", 0})
	}
	for i, w := range s.Waiters {
		row := queueRow{w.Claim, q, screen.Cell{Text: fmt.Sprint("waiting #", i+1), Tone: screen.Warning}, naming.FormatList(w.Devices), wording.Outlook(&w, s.Time), "", w.Behind}
		if w.Count < len(w.Devices) {
			row.what = fmt.Sprintf("any %d of %d", w.Count, len(w.Devices))
		}
		if len(w.Devices) == 0 {
			row.what = fmt.Sprint("any ", w.Count)
		}
		rows = append(rows, row)
	}
	for _, c := range s.Bookings {
		state := screen.Cell{Text: string(c.Kind), Tone: screen.Accent}
		rows = append(rows, queueRow{c, q, state, naming.FormatList(c.Devices), wording.Words(&c).Period(s.Time), "", 0})
	}
	for i, r := range rows {
		rows[i].command = wording.Folder(q.Directories[r.ID]) + cmp.Or(q.Commands[r.ID], r.Command)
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
		return ", " + wording.Idle(since, s.Time)
	}
	return ", " + naming.FormatList(ids) + " " + wording.Idle(since, s.Time)
}
