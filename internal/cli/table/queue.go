package table

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/format/wording"
	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/naming"
	"github.com/devtop/devtop/internal/ui/column"
	"github.com/devtop/devtop/internal/ui/screen"
	"github.com/devtop/devtop/internal/usage"
)

// Queue prints the holders, then the waiters in the order in which they will be served, then the bookings.
func Queue(out io.Writer, styles Styles, q machine.Queue) error {
	return writeQueues(out, styles, []machine.Queue{q}, queueTable().Without("host"))
}

// Queues is [Queue] for several hosts, and then gives each user's totals.
func Queues(out io.Writer, styles Styles, queues []machine.Queue, users []usage.UserLocks) error {
	if err := writeQueues(out, styles, queues, queueTable()); err != nil || len(users) == 0 {
		return err
	}
	fmt.Fprintln(out)
	return write(out, styles, screen.Table[usage.UserLocks]{
		words("USER", column.Size{}, func(u usage.UserLocks) string { return u.User }),
		figure("LOCKED", 0, func(u usage.UserLocks) string { return strconv.Itoa(u.Locked) }),
		figure("BOOKED", 0, func(u usage.UserLocks) string { return strconv.Itoa(u.Booked) }),
		figure("WAITING", 0, func(u usage.UserLocks) string { return strconv.Itoa(u.Waiting) }),
		words("HOSTS", column.Size{Min: 16}, func(u usage.UserLocks) string { return strings.Join(u.Hosts, ",") }),
	}, users)
}

// queueRow is a lock, a waiter or a booking.
type queueRow struct {
	devices.Claim
	host                     string
	state                    screen.Phrase
	id, what, until, command string
	lasts                    time.Duration
	behind                   int
}

func queueTable() screen.Table[*queueRow] {
	count := func(n int) string { return screen.Show(devices.KnownIf(n, n > 0), strconv.Itoa) }
	return screen.Table[*queueRow]{
		words("HOST", column.Size{Min: 5, Good: 12}, func(r *queueRow) string { return r.host }),
		{Title: "STATE", Cell: func(r *queueRow) screen.Phrase { return r.state }},
		words("ID", column.Size{}, func(r *queueRow) string { return r.id }),
		words("USER", column.Size{Min: 5, Good: 8}, func(r *queueRow) string { return r.User }),
		figure("PID", column.Extra+2, func(r *queueRow) string { return count(r.PID) }),
		words("DEVICES", column.Size{Min: 10}, func(r *queueRow) string { return r.what }),
		figure("SHARE", 1, func(r *queueRow) string {
			if r.OverShare {
				return "over:" + units.Size(r.ShareBytes)
			}
			return screen.Bytes(devices.KnownIf(r.ShareBytes, r.ShareBytes > 0))
		}),
		figure("FOR", column.Extra+1, func(r *queueRow) string { return units.Span(r.lasts) }),
		words("UNTIL", column.Size{Min: 15}, func(r *queueRow) string { return r.until }),
		figure("BEHIND", 1, func(r *queueRow) string { return count(r.behind) }),
		words("COMMAND", column.Size{Min: 7, Good: 20}, func(r *queueRow) string { return r.command }),
		{Title: "NOTE", Size: column.Size{Min: 8, Good: 16, Priority: column.Extra}, Cell: screen.InTone(screen.Muted, func(r *queueRow) string { return r.Note })},
	}
}

func writeQueues(out io.Writer, styles Styles, queues []machine.Queue, t screen.Table[*queueRow]) error {
	var rows []*queueRow
	for i := range queues {
		rows = append(rows, queueRows(&queues[i], styles.wording())...)
	}
	markSimulated(out, styles, slices.ContainsFunc(queues, func(q machine.Queue) bool { return q.Snapshot.Simulated != "" }))
	if len(rows) == 0 {
		_, err := fmt.Fprintln(out, "No device is locked, and nobody is waiting.")
		return err
	}
	// Scripts count on these two columns.
	if styles.wording() != wording.ForScripts {
		if !slices.ContainsFunc(rows, func(r *queueRow) bool { return r.ShareBytes > 0 }) {
			t = t.Without("share")
		}
		if !slices.ContainsFunc(rows, func(r *queueRow) bool { return r.Note != "" }) {
			t = t.Without("note")
		}
	}
	if !slices.ContainsFunc(rows, func(r *queueRow) bool { return r.behind > 0 }) {
		t = t.Without("behind")
	}
	return write(out, styles, t, rows)
}

func queueRows(q *machine.Queue, style wording.Style) (rows []*queueRow) {
	s := &q.Snapshot
	add := func(c devices.Claim, state string, tone screen.Tone, until string) *queueRow {
		r := &queueRow{
			Claim: c, host: s.Host, state: screen.Phrase{Text: state, Tone: tone}, id: lockfile.ShortID(c.ID), what: naming.FormatList(c.Devices),
			until: until, command: wording.Folder(q.Directories[c.ID]) + cmp.Or(q.Commands[c.ID], c.Command), lasts: s.Time.Sub(c.Since),
		}
		if id := q.Jobs[c.ID]; id > 0 {
			if r.id = strconv.Itoa(id); style != wording.ForScripts {
				r.command = cmp.Or(q.JobCommands[c.ID], r.command)
			}
		}
		rows = append(rows, r)
		return r
	}
	for _, c := range machine.Holders(*s) {
		end := fmt.Sprintf("pid %d ends", c.PID)
		if q.Jobs[c.ID] > 0 && style != wording.ForScripts {
			end = "it ends"
		}
		add(c, style.Kind(c.Kind), screen.Locked, cmp.Or(style.Until(&c, s.Time), end)+idleness(&c, s))
	}
	for i, w := range s.Waiters {
		r := add(w.Claim, fmt.Sprint("waiting #", i+1), screen.Warning, style.Outlook(&w, s.Time))
		if r.behind = w.Behind; len(w.Devices) == 0 {
			r.what = fmt.Sprint("any ", w.Count)
		} else if w.Count < len(w.Devices) {
			r.what = fmt.Sprintf("any %d of %d", w.Count, len(w.Devices))
		}
	}
	for _, c := range s.Bookings {
		add(c, style.Kind(c.Kind), screen.Accent, wording.Words(&c).Period(s.Time)).lasts = c.Expires.Or(c.Since).Sub(c.Since)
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
