package ledger

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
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
	Unread       []string
}

// current returns entries for the locks that still have a record, whose keepers have not written
// their last minutes yet or were killed.
func (l Ledger) current() (entries []Entry, err error) {
	add := func(e lockfile.Entry, end time.Time) {
		for _, entry := range Of(e.Record, end) {
			entry.User = account.Name(e.UID)
			entries = append(entries, entry)
		}
	}
	locks, now := Locks(l.locks.Path()), time.Now()
	locks.OnDead = add
	live, err := locks.Scan(lockfile.Hold, lockfile.Lease)
	for _, e := range live {
		if e.Accountable() {
			add(e, now)
		}
	}
	return entries, err
}

// Tally adds up the entries, and the locks that are held now. It holds one month in memory at a time.
func (l Ledger) Tally(q Query) Usage {
	t := newTally(q)
	current, err := l.current()
	t.note(err)
	paths, extra := map[time.Time][]string{}, map[time.Time][]Entry{}
	for _, dir := range l.Dirs() {
		names, err := list(dir)
		t.note(err)
		for _, name := range names {
			if month, ours := monthIn(name); ours {
				paths[month] = append(paths[month], filepath.Join(dir, name))
			}
		}
	}
	for _, e := range slices.Concat(current, q.Extra) {
		for month, part := range e.byMonth(q.Since) {
			extra[month] = append(extra[month], part)
		}
	}
	for month := monthOf(q.Since); month.Before(q.Until); month = month.AddDate(0, 1, 0) {
		t.monthStart, t.monthEnd = month.UnixMilli(), month.AddDate(0, 1, 0).UnixMilli()
		for _, path := range paths[month] {
			t.note(t.readFile(path))
		}
		for _, e := range extra[month] {
			author := e.User
			e.User = ""
			t.addLine(e.encode(), author)
		}
		t.sumMonth()
	}
	return t.Usage
}

// note keeps why something could not be read, unless it was only not there.
func (t *tally) note(err error) {
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		t.Unread = append(t.Unread, err.Error())
	}
}

func (t *tally) readFile(path string) error {
	file, uid, err := open(path, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer file.Close()
	author, lines := account.Name(uid), bufio.NewReaderSize(io.LimitReader(file, maxFileBytes), 64<<10)
	for {
		content, err := lines.ReadSlice('\n')
		for errors.Is(err, bufio.ErrBufferFull) {
			content = []byte("too long")
			_, err = lines.ReadSlice('\n')
		}
		t.addLine(string(content), author)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}
