package lockfile

import (
	"errors"
	"hash/fnv"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/devtop/devtop/internal/host/procinfo"
)

// A hold's record can be deleted, and is then missing until its keeper restores it. So each hold
// also has a marker that cannot be deleted: a read lock on one byte of the lock directory's parent
// for each of its devices. The byte's offset tells the device and the hold's short id.
const shortIDBits = 4 * shortIDDigits

const (
	// KeeperName is what the process that keeps a hold is called. Its next two arguments are the
	// lock directory and the job's PID.
	KeeperName = "devtop-keeper"
	// For this long after the directory was made, it may lack holds of a release that has no markers.
	youngDirectory = 5 * time.Second
)

// ErrDeleted means that a job runs whose record is missing.
var ErrDeleted = errors.New("the lock of a running job was deleted, and is not back yet")

// markersStart returns the first offset of a device's markers.
func (d *Dir) markersStart(key string) int64 {
	hash := fnv.New64a()
	hash.Write([]byte(filepath.Base(d.path) + "\x00" + key))
	return int64(hash.Sum64()%(1<<(62-shortIDBits))) << shortIDBits
}

func markerOf(id string) int64 {
	marker, _ := strconv.ParseInt(id[:min(len(id), shortIDDigits)], 16, 64)
	return marker
}

// mark sets a hold's markers. Where that cannot be done, the record alone stands for the hold.
func (h *Handle) mark() {
	if h.Kind != Hold {
		return
	}
	if h.markers, _ = os.Open(filepath.Dir(h.dir.path)); h.markers != nil {
		for _, key := range h.Devices {
			lockByte(h.markers, h.dir.markersStart(key)+markerOf(h.ID))
		}
	}
}

func (h *Handle) unmark() {
	_ = h.markers.Close() // nil and a second time are harmless
}

// Markers returns the file that keeps a hold's markers while any copy of it is open, or nil.
func (h *Handle) Markers() *os.File { return h.markers }

// ScanBeforeGrant returns the live holds, leases and bookings. It fails with [ErrDeleted] if a job may have
// one of the devices with no record to show for it.
func (d *Dir) ScanBeforeGrant(keys []string) ([]Entry, error) {
	markers, jobs := d.markers(keys), d.jobsOfYoungDirectory()
	entries, err := d.Scan(Hold, Lease, Booking)
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		markers = slices.DeleteFunc(markers, func(marker int64) bool { return marker == markerOf(e.ID) })
		jobs = slices.DeleteFunc(jobs, func(pid int) bool { return pid == e.PID })
	}
	// A claim that has ended meanwhile has no record either.
	stillMarked := func(marker int64) bool { return slices.Contains(d.markers(keys), marker) }
	stillRuns := func(pid int) bool { _, running := procinfo.Running(pid); return running }
	if slices.ContainsFunc(markers, stillMarked) || slices.ContainsFunc(jobs, stillRuns) {
		return nil, d.fail(ErrDeleted)
	}
	return entries, nil
}

// Restore publishes one of the caller's leases or bookings again, which was last seen at that time.
// It returns false if another user has claimed one of its devices since. There is nothing to do for
// one that is still there, is over, or has been replaced.
func (d *Dir) Restore(e Entry, seen time.Time) (bool, error) {
	h := &Handle{Record: e.Record, dir: d}
	if _, err := os.Lstat(filepath.Join(d.path, e.fileName())); err == nil || time.Now().After(e.Until) {
		return true, nil
	}
	h.Expires = e.Until.UnixNano()
	if err := h.write(); err != nil {
		return false, err
	}
	kinds, grant := []Kind{Hold, Lease}, h.Grant
	if e.Kind == Booking {
		kinds, grant = []Kind{Booking}, h.GrantBooking
	}
	entries, err := d.Scan(kinds...)
	for _, other := range entries {
		isOwn := other.UID == e.UID
		if other.ID != e.ID && other.Since > seen.UnixNano() && e.overlaps(other.Record) && (!isOwn || other.Kind == e.Kind) {
			return isOwn, h.Release()
		}
	}
	if err == nil {
		err = grant()
	}
	if err != nil {
		return false, errors.Join(err, h.Release())
	}
	return true, h.Close()
}

func (d *Dir) markers(keys []string) (markers []int64) {
	parent, err := os.Open(filepath.Dir(d.path))
	if err != nil {
		return nil
	}
	defer parent.Close()
	for _, key := range keys {
		start := d.markersStart(key)
		for _, offset := range lockedBytes(parent, start, start+1<<shortIDBits) {
			markers = append(markers, offset-start)
		}
	}
	return markers
}

// jobsOfYoungDirectory returns the PIDs of the jobs that have a keeper, if the directory is new.
func (d *Dir) jobsOfYoungDirectory() (jobs []int) {
	if made, known := creationTime(d.path); !known || time.Since(made) > youngDirectory {
		return nil
	}
	pids, _ := procinfo.PIDs()
	for _, pid := range pids {
		if !strings.HasPrefix(procinfo.Title(pid), KeeperName) {
			continue
		}
		keeper, _ := procinfo.Find(pid)
		_, arguments, _ := strings.Cut(keeper.Command, " "+d.path+" ")
		number, _, _ := strings.Cut(arguments, " ")
		if job, err := strconv.Atoi(number); err == nil {
			jobs = append(jobs, job)
		}
	}
	return jobs
}
