package lockfile

import (
	"errors"
	"hash/fnv"
	"os"
	"path/filepath"
	"slices"
	"strconv"
)

// A record can be deleted, and is then missing until its keeper restores it. A marker cannot be
// deleted: it is a read lock on one byte of the lock directory's parent. The high bits of the byte's
// offset are the hash of a key, and the low bits are a number. A hold has a marker for each of its
// devices, with its short id as the number. A [Backup] has markers too.
const markerBits = 4 * shortIDDigits

// ErrDeleted means that a job runs whose record is missing.
var ErrDeleted = errors.New("the lock of a running job was deleted, and is not back yet")

// markersStart returns the first offset of a key's markers.
func (d *Dir) markersStart(key string) int64 {
	hash := fnv.New64a()
	hash.Write([]byte(filepath.Base(d.path) + "\x00" + key))
	return int64(hash.Sum64()%(1<<(62-markerBits))) << markerBits
}

// setMarkers returns the file that keeps the markers while it is open, or nil if they cannot be set.
func (d *Dir) setMarkers(keys []string, number int64) *os.File {
	parent, err := os.Open(filepath.Dir(d.path))
	if err != nil {
		return nil
	}
	for _, key := range keys {
		if lockByte(parent, d.markersStart(key)+number) != nil {
			_ = parent.Close()
			return nil
		}
	}
	return parent
}

// markers returns the numbers of the markers that have one of the keys.
func (d *Dir) markers(keys []string) (markers []int64) {
	parent, err := os.Open(filepath.Dir(d.path))
	if err != nil {
		return nil
	}
	defer parent.Close()
	for _, key := range keys {
		start := d.markersStart(key)
		for _, offset := range lockedBytes(parent, start, start+1<<markerBits) {
			markers = append(markers, offset-start)
		}
	}
	return markers
}

func markerOf(id string) int64 {
	marker, _ := strconv.ParseInt(id[:min(len(id), shortIDDigits)], 16, 64)
	return marker
}

// mark sets a hold's markers. Where that cannot be done, the record alone stands for the hold.
func (h *Handle) mark() {
	if h.Kind == Hold {
		h.markers = h.dir.setMarkers(h.Devices, markerOf(h.ID))
	}
}

// Markers returns the file that keeps a hold's markers while any copy of it is open, or nil.
func (h *Handle) Markers() *os.File { return h.markers }

// ScanBeforeGrant returns the live holds, leases and bookings. It fails with [ErrDeleted] if a job may have
// one of the devices with no record to show for it.
func (d *Dir) ScanBeforeGrant(keys []string) ([]Entry, error) {
	markers := d.markers(keys)
	entries, err := d.Scan(Hold, Lease, Booking)
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		markers = slices.DeleteFunc(markers, func(marker int64) bool { return marker == markerOf(e.ID) })
	}
	// A claim that has ended meanwhile has no record either.
	if slices.ContainsFunc(markers, func(marker int64) bool { return slices.Contains(d.markers(keys), marker) }) {
		return nil, d.fail(ErrDeleted)
	}
	return entries, nil
}
