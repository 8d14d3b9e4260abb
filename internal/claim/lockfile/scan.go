package lockfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/devtop/devtop/internal/host/account"
)

const (
	abandonedAfter = time.Minute
	maxListings    = 1000
	maxFiles       = 100_000

	openToRead = unix.O_RDONLY | unix.O_NOFOLLOW | unix.O_NONBLOCK | unix.O_CLOEXEC
)

// Entry is a live record with the facts that the kernel vouches for.
type Entry struct {
	Record
	UID     int
	Granted bool
	Until   time.Time // when a lease ends
	Served  time.Time // when a granted waiter had its turn
	// EstimatedEnd is when a hold's job should end, by its log. It is zero if unknown.
	EstimatedEnd time.Time
	// SimulatedUser names the owner of a record that the demo made up. It has no file, and never ends.
	SimulatedUser string
	// Booked marks a lease that is a booking whose time has come.
	Booked bool

	inode uint64
}

// Accountable reports whether the record itself can stand for usage. A hold with no birth cannot:
// it is another program's, which leaves nothing in the ledger when it ends.
func (e Entry) Accountable() bool {
	return e.Granted && (e.Kind == Lease || e.Kind == Hold && e.Birth != 0)
}

// Scan returns the live records of the given kinds, and removes the caller's own dead ones.
// An error never means that nothing is held.
func (d *Dir) Scan(kinds ...Kind) ([]Entry, error) {
	f, err := d.scan(kinds, false)
	return f.Entries, err
}

// ScanFront is [Dir.Scan] of every kind, for a caller that makes a plan. It leaves out the waiters
// that are too far back to change the plan, so that a long queue costs little more than a short one.
func (d *Dir) ScanFront() (Front, error) { return d.scan([]Kind{Hold, Lease, Wait, Booking}, true) }

func (d *Dir) scan(kinds []Kind, frontOnly bool) (f Front, err error) {
	for range maxListings {
		if f, err = d.scanOnce(kinds, frontOnly); !errors.Is(err, errLeaseVanished) {
			break
		}
	}
	return f, err
}

// errLeaseVanished asks for a fresh listing: a lease that went after this one was taken may have
// left a replacement that it lacks.
var errLeaseVanished = errors.New("its leases keep changing: try again")

func (d *Dir) scanOnce(kinds []Kind, frontOnly bool) (Front, error) {
	if err := d.Check(); err != nil {
		return Front{}, err
	}
	dir, err := os.Open(d.path)
	if errors.Is(err, fs.ErrNotExist) {
		return Front{}, nil
	} else if err != nil {
		return Front{}, d.fail(err)
	}
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Front{}, d.fail(err)
	}
	if len(names) > maxFiles {
		return Front{}, d.fail(fmt.Errorf("it has more than %d files: clean it up", maxFiles))
	}

	s := &scanner{dir: int(dir.Fd()), uid: os.Geteuid(), onEnd: d.OnEnd, onDead: d.OnDead}
	var f Front
	for _, name := range names {
		_, kind, ours := splitName(name)
		switch {
		case !ours:
		case kind == temporary:
			s.sweepTemporary(name)
		case !slices.Contains(kinds, kind) && (kind != Booking || !slices.Contains(kinds, Lease)):
		case kind == Wait:
			f.waiters = append(f.waiters, name)
		default:
			e, live, err := s.examine(name, kind)
			if err != nil {
				return Front{}, d.fail(err)
			}
			if live && slices.Contains(kinds, e.Kind) {
				f.Entries = append(f.Entries, e)
			}
		}
	}
	if err := s.readLines(&f, frontOnly); err != nil {
		return Front{}, d.fail(err)
	}
	f.Entries = s.dropSpentTurns(f.Entries)
	return f, nil
}

// dropSpentTurns keeps only the latest granted wait record of each user who still has a waiter.
func (s *scanner) dropSpentTurns(entries []Entry) []Entry {
	waiting, latest := map[int]bool{}, map[int]time.Time{}
	for _, e := range entries {
		if e.Kind == Wait && !e.Granted {
			waiting[e.UID] = true
		} else if e.Served.After(latest[e.UID]) {
			latest[e.UID] = e.Served
		}
	}
	return slices.DeleteFunc(entries, func(e Entry) bool {
		spent := e.Kind == Wait && e.Granted && (!waiting[e.UID] || e.Served.Before(latest[e.UID]))
		if spent {
			s.sweep(e.fileName(), e.UID)
		}
		return spent
	})
}

type scanner struct {
	dir, uid      int
	buffer        [maxRecordBytes + 1]byte
	onEnd, onDead func(Entry, time.Time)
}

func age(t unix.Timespec) time.Duration { return time.Since(time.Unix(t.Unix())) }

// probe opens a record and tests its flock. The stat comes last: taken first, it could
// show as pending a lease that was granted and closed just before the test.
func probe(dir int, name string) (fd int, held bool, stat unix.Stat_t, err error) {
	fd, err = unix.Openat(dir, name, openToRead, 0)
	if err != nil {
		return -1, false, stat, err
	}
	err = unix.Flock(fd, unix.LOCK_SH|unix.LOCK_NB)
	if held = errors.Is(err, unix.EWOULDBLOCK); held || err == nil {
		err = unix.Fstat(fd, &stat)
	}
	if err != nil {
		_ = unix.Close(fd)
	}
	return fd, held, stat, err
}

func (s *scanner) examine(name string, kind Kind) (e Entry, live bool, err error) {
	fd, held, stat, err := probe(s.dir, name)
	expires := kind == Lease || kind == Booking
	switch {
	case expires && errors.Is(err, unix.ENOENT):
		return e, false, errLeaseVanished
	case slices.Contains([]error{unix.ENOENT, unix.ELOOP, unix.EACCES, unix.ENXIO, unix.EOPNOTSUPP}, err):
		return e, false, nil
	case err != nil:
		return e, false, fmt.Errorf("%s: %w", name, err)
	}
	defer unix.Close(fd)
	if stat.Mode&unix.S_IFMT != unix.S_IFREG || kind == Wait && held && age(stat.Mtim) > WaiterSilence {
		return e, false, nil
	}

	e = Entry{UID: int(stat.Uid), Granted: stat.Mode&0o777 == modeGranted, inode: stat.Ino}
	live = held
	if kind == Hold && age(stat.Atim) < 0 && stat.Atim.Sec > stat.Mtim.Sec {
		e.EstimatedEnd = time.Unix(stat.Atim.Unix())
	}
	if kind == Wait && e.Granted {
		live, e.Served = true, time.Unix(stat.Mtim.Unix())
	}
	if live || expires && e.Granted {
		e.Record, err = s.read(fd, name)
	}
	if expires {
		e.Until = e.end(kind, time.Unix(stat.Ctim.Unix()))
		if e.Granted && !errors.Is(err, errGarbled) {
			live = time.Now().Before(e.Until)
		}
	}
	switch {
	case !live && err == nil:
		s.account(e, fd, name, &stat)
		s.sweep(name, int(stat.Uid))
	case live && err != nil && kind != Wait:
		return e, false, fmt.Errorf("cannot tell what %s of %s claims: %w", name, account.Name(e.UID), err)
	case live && err == nil:
		e.startIfDue()
	}
	return e, live && err == nil, nil
}

// account tells of a lock that is over. A hold was touched every second while its keeper ran.
func (s *scanner) account(e Entry, fd int, name string, stat *unix.Stat_t) {
	ending := s.onEnd != nil && s.maySweep(e.UID)
	if !e.Granted || stat.Nlink == 0 || !ending && s.onDead == nil {
		return
	}
	end := e.Until
	if e.ID == "" {
		e.Record, _ = s.read(fd, name) // a garbled one has no kind, and so is not accountable
		end = time.Unix(stat.Mtim.Unix())
	}
	if e.startIfDue(); !e.Accountable() {
		return
	}
	if ending {
		s.onEnd(e, end)
	}
	if s.onDead != nil {
		s.onDead(e, end)
	}
}

func (s *scanner) maySweep(owner int) bool { return s.uid == 0 || s.uid == owner }

func (s *scanner) read(fd int, name string) (Record, error) {
	n, err := unix.Read(fd, s.buffer[:])
	if err != nil || n > maxRecordBytes {
		return Record{}, errGarbled
	}
	return decode(name, s.buffer[:n])
}

func (s *scanner) sweepTemporary(name string) {
	var stat unix.Stat_t
	if unix.Fstatat(s.dir, name, &stat, unix.AT_SYMLINK_NOFOLLOW) == nil && age(stat.Mtim) > abandonedAfter {
		s.sweep(name, int(stat.Uid))
	}
}

// sweep removes a dead file if that is ours to do. One that stays is harmless.
func (s *scanner) sweep(name string, owner int) {
	if s.maySweep(owner) {
		_ = unix.Unlinkat(s.dir, name, 0)
	}
}
