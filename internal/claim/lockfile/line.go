package lockfile

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// A line is one user's waiters that ask for the same thing, as in a sweep. They are served in the
// order of their tickets, so only the first few matter to a plan. A waiter's id holds its line and
// its ticket, so a listing of the directory shows each line in order, with no file opened:
//
//	3fa91c 00 5d02b7e4 1884f1c2a9d03b10
//	short  revision  line  ticket
//
// Any other id looks like a line with one waiter in it.
const (
	revisionStart = shortIDDigits
	lineStart     = revisionStart + 2
	ticketStart   = lineStart + 8

	// sharesPerDevice is how many shares of one line a plan can put on a device at once.
	sharesPerDevice = 8
)

// idFor returns the id for a new record of the user. If it replaces an earlier record of the same
// request, it keeps that one's short id.
func idFor(r Record, uid int, earlier string) string {
	id := newID()
	if len(earlier) == idLength {
		revision, _ := strconv.ParseUint(earlier[revisionStart:lineStart], 16, 8)
		id = fmt.Sprintf("%s%02x%s", earlier[:revisionStart], uint8(revision+1), id[lineStart:])
	}
	if r.Kind != Wait {
		return id
	}
	return fmt.Sprintf("%s%s%016x", id[:lineStart], lineFor(r, uid), uint64(r.Since))
}

func lineFor(r Record, uid int) string {
	hash := fnv.New32a()
	fmt.Fprintln(hash, uid, r.Count, r.Named, r.Share, r.MinFree, r.ForLease, slices.Sorted(slices.Values(r.Devices)))
	return fmt.Sprintf("%08x", hash.Sum32())
}

// lineOf returns the line in a waiter's id or file name.
func lineOf(name string) string { return name[lineStart:ticketStart] }

// compareInLine orders ids or file names by line, then as the plan does.
func compareInLine(a, b string) int {
	return cmp.Or(strings.Compare(a[lineStart:idLength], b[lineStart:idLength]), strings.Compare(a[:lineStart], b[:lineStart]))
}

// frontLength is how many waiters of r's line can bear on a plan: those that could be served at
// once, and one more that keeps devices.
func frontLength(r Record) int {
	if r.Share > 0 {
		return sharesPerDevice*len(r.Devices)/r.Count + 1
	}
	return len(r.Devices)/r.Count + 1
}

// Front is what [Dir.ScanFront] saw.
type Front struct {
	// Entries are the live holds and leases, and the waiters at the front of each line.
	Entries []Entry
	// Unread are the waiters further back. Their files were not opened, so some may be dead.
	Unread []Ticket

	waiters []string // file names, in the order of compareInLine
}

// Ticket is what a waiter's file name and its line tell of it.
type Ticket struct {
	UID   int
	Since int64
}

// readLines examines the waiters. With frontOnly, it stops in each line when it has seen enough.
func (s *scanner) readLines(f *Front, frontOnly bool) error {
	slices.SortFunc(f.waiters, compareInLine)
	var first Entry
	f.Unread = make([]Ticket, 0, len(f.waiters))
	line, members := "", 0
	for _, name := range f.waiters {
		if lineOf(name) != line {
			line, members = lineOf(name), 0
		}
		if frontOnly && members > 0 && members >= frontLength(first.Record) {
			since, _ := strconv.ParseUint(name[ticketStart:idLength], 16, 64)
			f.Unread = append(f.Unread, Ticket{first.UID, int64(since)})
			continue
		}
		e, live, err := s.examine(name, Wait)
		switch {
		case err != nil:
			return err
		case !live:
			continue
		case e.Granted: // a turn that was served
		case members == 0 && lineFor(e.Record, e.UID) == line:
			first, members = e, 1
		case members > 0 && e.UID == first.UID:
			members++
			e.Expects = nil // it is asleep, so this is out of date
		}
		f.Entries = append(f.Entries, e)
	}
	return nil
}

// Ahead returns up to most live waiters just ahead of the caller's record id in its line, nearest
// first. It also returns about how many are ahead in all, which is exact if that is less than most.
func (d *Dir) Ahead(f Front, id string, most int) (nearest []Entry, count int) {
	i, _ := slices.BinarySearchFunc(f.waiters, id, compareInLine)
	for i--; i >= 0 && lineOf(f.waiters[i]) == lineOf(id); i-- {
		if len(nearest) == most {
			count++
			continue
		}
		e := Entry{Record: Record{ID: f.waiters[i][:idLength], Kind: Wait}}
		if ShortID(e.ID) == ShortID(id) {
			continue // the record that this one has replaced
		}
		if stat, alive := d.statAlive(e); alive && int(stat.Uid) == unix.Geteuid() {
			nearest, count = append(nearest, e), count+1
		}
	}
	return nearest, count
}
