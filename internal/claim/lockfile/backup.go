package lockfile

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/devtop/devtop/internal/host/clock"
)

// Everyone stands for all users where a function takes an owner.
const Everyone = -1

// A keeper reads the locks once a second.
const restoreTimeout, restorePoll = 10 * time.Second, 20 * time.Millisecond

// ErrNotRestored means that a keeper may still put back a lease or a booking that is missing now.
var ErrNotRestored = errors.New("a deleted lease or booking may still come back, because its keeper (devtop-leases) is stopped or stuck: try again when it runs")

// Backup lets a keeper put a lease or a booking back after its file was deleted. Two things keep it
// from putting back one that was unlocked:
//
//   - It has the file open, so it sees the mark of whoever ended the lock, also after a deletion.
//   - It has markers, so whoever wants to end the lock knows to wait for it: see [Dir.AwaitRestored].
type Backup struct {
	Entry
	dir           *Dir
	file, markers *os.File
}

func backupKey(owner int) string { return "backups of " + strconv.Itoa(owner) }

// backupMarker names the file and not the id, since a record that was put back is a new file.
func (e Entry) backupMarker() int64 { return int64(e.inode % (1 << markerBits)) }

// BackUp returns nil if the record has gone or markers cannot be set. The lock then has no backup.
func (d *Dir) BackUp(e Entry) *Backup {
	b := &Backup{Entry: e, dir: d}
	// The markers come first, so that they are there for all the time that the file may be missed.
	if b.markers = d.setMarkers([]string{backupKey(e.UID), backupKey(Everyone)}, e.backupMarker()); b.markers == nil {
		return nil
	}
	b.file, _ = os.OpenFile(filepath.Join(d.path, e.fileName()), openToRead, 0)
	if info, err := b.file.Stat(); err != nil || info.Sys().(*syscall.Stat_t).Ino != e.inode {
		b.Close()
		return nil
	}
	return b
}

// IsOf reports whether e was read from the file that b backs up.
func (b *Backup) IsOf(e Entry) bool { return b.inode == e.inode }

// Close gives up the backup.
func (b *Backup) Close() { _, _ = b.file.Close(), b.markers.Close() }

// markEnded dates a record's file at the start of Unix time, which only a [Backup] looks at.
func markEnded(path string) error {
	return unix.UtimesNanoAt(unix.AT_FDCWD, path, make([]unix.Timespec, 2), unix.AT_SYMLINK_NOFOLLOW)
}

func (b *Backup) isOver() bool {
	info, err := b.file.Stat()
	return err != nil || info.ModTime().Unix() == 0 || time.Now().After(b.Until)
}

// Restore publishes the record again, which was last seen at that time. It returns false if another
// user has claimed one of its devices since. There is nothing to do for one that is still there,
// has ended, or has been replaced.
func (b *Backup) Restore(seen time.Time) (bool, error) {
	h := &Handle{Record: b.Record, dir: b.dir}
	// In this order: a lock that is ended between the two checks has its mark before its file goes.
	if _, err := os.Lstat(filepath.Join(b.dir.path, b.fileName())); !errors.Is(err, fs.ErrNotExist) || b.isOver() {
		return true, nil
	}
	h.Expires = b.Until.UnixNano()
	if err := h.write(); err != nil {
		return false, err
	}
	kinds := []Kind{Hold, Lease}
	if b.Kind == Booking {
		kinds = []Kind{Booking}
	}
	entries, err := b.dir.Scan(kinds...)
	for _, other := range entries {
		isOwn := other.UID == b.UID
		if other.ID != b.ID && other.Since > seen.UnixNano() && b.Overlaps(other.Record) && (!isOwn || other.Kind == b.Kind) {
			return isOwn, h.Release()
		}
	}
	if err == nil {
		err = h.Grant()
	}
	if err != nil {
		return false, errors.Join(err, h.Release())
	}
	return true, h.Close()
}

// AwaitRestored calls scan until its result has every lease and booking of the owner that a keeper
// could put back. Whoever ends locks starts from such a scan, or one that was deleted would come back.
func (d *Dir) AwaitRestored(ctx context.Context, owner int, scan func() ([]Entry, error)) error {
	keys := []string{backupKey(owner)}
	for began := time.Now(); time.Since(began) < restoreTimeout; {
		// A keeper may give up a backup during the scan, or make one.
		before := d.markers(keys)
		entries, err := scan()
		isMissing := func(marker int64) bool {
			return !slices.ContainsFunc(entries, func(e Entry) bool { return e.Granted && e.backupMarker() == marker })
		}
		if err != nil || !slices.ContainsFunc(append(before, d.markers(keys)...), isMissing) {
			return err
		}
		if err := clock.Sleep(ctx, restorePoll); err != nil {
			return err
		}
	}
	return d.fail(ErrNotRestored)
}
