package ledger

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/host/account"
)

// Query says what to add up.
type Query struct {
	Since, Until time.Time
	// Zone says where days end.
	Zone *time.Location
	// Extra holds entries that are in no file. Each names its user, and counts as that user's own.
	Extra []Entry
}

// Usage is the sum of a time, in three ways. A day is written 2026-12-26.
type Usage struct {
	ByUser, ByDevice, ByDay map[string]*Totals
	// SkippedLines counts torn and foreign lines, and Unread says why whole files were left out.
	SkippedLines int
	Unread       []error
}

// Current returns entries for the locks that still have a record, whose keepers have not written
// their last minutes yet or were killed. It suits [Query.Extra].
func (l Ledger) Current(now time.Time) (entries []Entry, err error) {
	add := func(e lockfile.Entry, end time.Time) {
		for _, entry := range Of(e.Record, end) {
			entry.User = account.Name(e.UID)
			entries = append(entries, entry)
		}
	}
	locks := Locks(l.locks.Path())
	locks.OnDead = add
	live, err := locks.Scan(lockfile.Hold, lockfile.Lease)
	for _, e := range live {
		if e.Accountable() {
			add(e, now)
		}
	}
	return entries, err
}

// Tally adds up the entries. It holds one month in memory at a time.
func (l Ledger) Tally(q Query) Usage {
	t := newTally(q)
	type sources struct {
		paths []string
		extra []Entry
	}
	months := map[time.Time]sources{}
	for _, dir := range l.Dirs() {
		names, err := list(dir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			t.Unread = append(t.Unread, err)
		}
		for _, name := range names {
			if month, ours := monthIn(name); ours && month.Before(q.Until) && !month.Before(monthOf(q.Since)) {
				months[month] = sources{paths: append(months[month].paths, filepath.Join(dir, name))}
			}
		}
	}
	for _, e := range q.Extra {
		for month, part := range e.byMonth(q.Since) {
			months[month] = sources{months[month].paths, append(months[month].extra, part)}
		}
	}
	lines := bufio.NewReaderSize(nil, 64<<10)
	for _, month := range slices.SortedFunc(maps.Keys(months), time.Time.Compare) {
		t.begin(month)
		for _, path := range months[month].paths {
			if err := t.readFile(path, lines); err != nil && !errors.Is(err, fs.ErrNotExist) {
				t.Unread = append(t.Unread, err)
			}
		}
		for _, e := range months[month].extra {
			user := t.user([]byte(e.User))
			e.User = ""
			t.readLine(e.appendLine(nil), user)
		}
		t.sumMonth()
	}
	return t.result()
}

func (t *tally) readFile(path string, lines *bufio.Reader) error {
	file, uid, err := open(path, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer file.Close()
	author := t.user([]byte(account.Name(uid)))
	lines.Reset(io.LimitReader(file, MaxFileBytes))
	for {
		content, err := lines.ReadSlice('\n')
		for errors.Is(err, bufio.ErrBufferFull) {
			content = []byte("too long")
			_, err = lines.ReadSlice('\n')
		}
		t.readLine(content, author)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func (t *tally) readLine(content []byte, author int32) {
	if content = bytes.TrimRight(content, "\r\n"); len(content) == 0 {
		return
	}
	var l line
	if !l.parse(content) || l.start < t.monthStart || l.end > t.monthEnd {
		t.SkippedLines++
		return
	}
	if l.span.user = author; string(l.user) != absent {
		l.span.user = t.user(l.user)
	}
	t.add(&l)
}
