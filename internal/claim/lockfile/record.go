// Package lockfile stores claims on devices as files in one shared directory.
// docs/dev/lock-format.md specifies the format; package queue decides who may have what.
package lockfile

import (
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
)

const (
	// Version is the record format. It rises only when the conflict rules change.
	Version = 1
	// MaxLease caps a lease, so that a temp cleaner never removes a live one.
	MaxLease = 7 * 24 * time.Hour
	// WaiterSilence is how long a waiter may leave its record untouched and keep its turn.
	WaiterSilence = 10 * time.Second

	maxRecordBytes = 16 << 10
	idLength       = 32
	modePending    = 0o644
	modeGranted    = 0o444
	modeEnded      = 0o400 // of a record that its process is asked to release
)

// Kind says what keeps a record live.
type Kind string

// The kinds of record.
const (
	Hold  Kind = "hold"  // its flock
	Lease Kind = "lease" // its flock while pending, then its expiry
	Wait  Kind = "wait"  // its flock and a recent mtime; once granted, its user's other waiters
	// Booking is a lease that starts later. From its start, a scan gives it as a Lease.
	Booking Kind = "booking"

	temporary Kind = "tmp"
)

// Record is the content of one file. All of it is self-reported.
type Record struct {
	V        int      `json:"v"`
	ID       string   `json:"id"`
	Kind     Kind     `json:"kind"`
	Devices  []string `json:"devices"`
	Names    []string `json:"names,omitempty"`
	Count    int      `json:"count,omitempty"`
	Named    bool     `json:"named,omitempty"`
	Share    int64    `json:"share,omitempty"`
	MinFree  int64    `json:"min_free,omitempty"`
	Since    int64    `json:"since"`
	Expires  int64    `json:"expires,omitempty"`
	ForLease bool     `json:"for_lease,omitempty"`
	PID      int      `json:"pid,omitempty"`
	Note     string   `json:"note,omitempty"`
	Command  string   `json:"command,omitempty"`
	// TimeLimit is the longest that the job runs once it is granted. A hold ends at Since plus this.
	TimeLimit time.Duration `json:"time_limit,omitempty"`
	// Likely is how long a waiter with no TimeLimit wants clear of bookings.
	Likely time.Duration `json:"likely,omitempty"`
	// OnlyFree marks a waiter that takes no device that is in use, not even by name or on its user's lease.
	OnlyFree bool `json:"only_free,omitempty"`
	// Birth and Namespace tell the process PID from any other with that number.
	Birth     uint64 `json:"birth,omitempty"`
	Namespace string `json:"pid_namespace,omitempty"`
	// SlurmJob is the Slurm job that it was made in. A lease ends with that job.
	SlurmJob string `json:"slurm_job,omitempty"`
	// Adopted marks a claim for a process that was already running. Its owner may end it early.
	Adopted bool `json:"adopted,omitempty"`
	// Expects holds the keys of the devices that a waiter counts on even if they read as in use,
	// because it has just seen them free or under a job.
	Expects []string `json:"expects,omitempty"`
	// Starts is when a booking begins. What is left of it after an unlock keeps it.
	Starts int64 `json:"starts,omitempty"`
	// FirstSince is, for a renewal, the Since of the first lease in its unbroken row.
	FirstSince int64 `json:"first_since,omitempty"`
	// Priority says that a waiter goes first in its own plan. It counts only if the site's file agrees.
	Priority bool `json:"priority,omitempty"`
	// Behind is how many more jobs a waiter's user has queued.
	Behind int `json:"behind,omitempty"`
	// HeldBack says what a waiter waits for besides its turn. Such a waiter may have no Devices.
	HeldBack string `json:"held_back,omitempty"`
	// Waited is the time spent in the queue before the grant.
	Waited time.Duration `json:"waited,omitempty"`
	// Memory has, for a share, each device's total memory.
	Memory []int64 `json:"memory,omitempty"`
}

// Name returns what the i-th device was called when the record was written, or "".
func (r Record) Name(i int) string {
	if i < len(r.Names) {
		return r.Names[i]
	}
	return ""
}

// Part returns how much of the i-th device the record claims, up to 1.
func (r Record) Part(i int) float64 {
	if i < len(r.Memory) {
		return PartOf(r.Share, r.Memory[i])
	}
	return 1
}

// PartOf returns how much a share is of a device with that memory. Without either, it is the whole.
func PartOf(share, memory int64) float64 {
	if share <= 0 || memory <= 0 {
		return 1
	}
	return min(float64(share)/float64(memory), 1)
}

// Ends returns when a hold's job reaches its time limit, or the zero time if it has none.
func (r Record) Ends() time.Time {
	if r.Kind != Hold || r.TimeLimit <= 0 {
		return time.Time{}
	}
	return time.Unix(0, r.Since).Add(r.TimeLimit)
}

func (r Record) fileName() string { return r.ID + "." + string(r.Kind) }

func newID() string {
	var id [idLength / 2]byte
	_, _ = rand.Read(id[:]) // documented never to fail
	return hex.EncodeToString(id[:])
}

// splitName returns the id and kind in a file name, or false for a foreign name.
func splitName(name string) (string, Kind, bool) {
	id, suffix, _ := strings.Cut(name, ".")
	kind := Kind(suffix)
	known := kind == Hold || kind == Lease || kind == Wait || kind == Booking || kind == temporary
	return id, kind, known && len(id) == idLength && strings.Trim(id, "0123456789abcdef") == ""
}

var (
	errGarbled = errors.New("it is garbled")
	errNewer   = errors.New("it was written by a newer devtop: upgrade this one")
)

// decode parses the content of the file called name. With errNewer, Expires is still set.
func decode(name string, content []byte) (Record, error) {
	var r Record
	err := json.Unmarshal(content, &r)
	switch {
	case r.V > Version:
		return r, fmt.Errorf("%w (format %d)", errNewer, r.V)
	case err != nil, r.V != Version, r.fileName() != name, r.Share < 0, r.MinFree < 0, len(r.Devices) == 0 && r.Kind != Wait,
		r.Kind == Wait && (r.Count < 1 || r.Count > len(r.Devices) && (r.HeldBack == "" || len(r.Devices) > 0)),
		r.Kind == Booking && (r.Starts < 1 || r.Starts >= r.Expires):
		return Record{}, errGarbled
	}
	return r, nil
}

const shortIDDigits = 6

// ShortID returns the name that people type for a record, such as "q3fa91c". It starts with a
// letter, so it never looks like a job's number or a range.
func ShortID(id string) string { return "q" + id[:min(len(id), shortIDDigits)] }

// HasID reports whether typed is the record's id or its short id, in either case.
func (r Record) HasID(typed string) bool {
	return strings.EqualFold(typed, r.ID) || strings.EqualFold(typed, ShortID(r.ID))
}

// IsShortID reports whether typed has the form of a short id, in either case.
func IsShortID(typed string) bool {
	digits, found := strings.CutPrefix(strings.ToLower(typed), "q")
	return found && len(digits) == shortIDDigits && strings.Trim(digits, "0123456789abcdef") == ""
}

// IsID reports whether typed has the form of a record's id or of its short id, in either case.
func IsID(typed string) bool {
	return IsShortID(typed) || len(typed) == idLength && strings.Trim(strings.ToLower(typed), "0123456789abcdef") == ""
}
