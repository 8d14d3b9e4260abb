// Package ledger remembers who had which device, in files that every user appends to and reads.
// docs/dev/ledger-format.md specifies them. Entries may overlap and repeat: [Ledger.Tally] counts
// each moment once, so writers never need to agree with each other.
package ledger

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/format/text"
)

// Kind says by what right a device was used.
type Kind uint8

// The kinds of entry.
const (
	Hold Kind = iota
	Lease
	Locked   // a watcher saw a lock that no keeper reported on
	Unlocked // a watcher saw use with no lock
)

var kindNames = [...]string{Hold: "hold", Lease: "lease", Locked: "locked", Unlocked: "unlocked"}

// Unknown stands for a busy share or a power that nobody read.
const Unknown = -1

// Entry is a stretch of time in which one user had one device.
type Entry struct {
	Kind Kind
	// User is empty in an entry about its own author.
	User string
	// Device is the device's ID then, and Key identifies it.
	Device, Key string
	// Claim tells a lock from the user's others. It is the time of its grant, in Unix nanoseconds.
	Claim      int64
	Start, End time.Time
	// Part is how much of the device the user had, up to 1.
	Part float64
	// Waited is this device's part of the time in the queue. Only a lock's first entry has it.
	Waited time.Duration
	// Busy is the share of the time with work, up to 1, and Watts the whole device's mean power.
	Busy, Watts float64
}

// Of returns an unobserved entry for each device of a lock, from its grant until end.
func Of(r lockfile.Record, end time.Time) []Entry {
	entries := make([]Entry, len(r.Devices))
	for i, key := range r.Devices {
		entries[i] = Entry{
			Kind: Hold, Device: r.Name(i), Key: key, Claim: r.Since, Start: time.Unix(0, r.Since), End: end,
			Part: r.Part(i), Waited: r.Waited / time.Duration(len(entries)), Busy: Unknown, Watts: Unknown,
		}
		if r.Kind == lockfile.Lease {
			entries[i].Kind = Lease
		}
	}
	return entries
}

const (
	version = "1"
	absent  = "-"
	// lineEnd is the last field, so that a line that was cut anywhere does not pass for whole.
	lineEnd      = "\t."
	maxNameBytes = 128
)

// encode returns the entry as a line, with a length of at least a millisecond.
func (e Entry) encode() string {
	name := func(s string) string {
		if s == "" {
			return absent
		}
		return text.Clean(text.Clip(strings.ReplaceAll(s, "\t", " "), maxNameBytes))
	}
	scaled := func(x, times float64) string {
		if x < 0 {
			return absent
		}
		return strconv.FormatInt(int64(math.Round(x*times)), 10)
	}
	whole := func(n int64) string { return strconv.FormatInt(n, 10) }
	start := e.Start.UnixMilli()
	return strings.Join([]string{
		version, kindNames[e.Kind], name(e.User), name(e.Device), name(e.Key), whole(e.Claim), whole(start), whole(max(e.End.UnixMilli()-start, 1)),
		scaled(e.Part, millionths), whole(e.Waited.Milliseconds()), scaled(e.Busy, millionths), scaled(e.Watts, thousandths),
	}, "\t") + lineEnd + "\n"
}

const millionths, thousandths = 1e6, 1e3

// span is an entry as the tally keeps it. Times are in milliseconds.
type span struct {
	start, end, claim int64
	waited            float32
	part, busy, watts float32
	kind              Kind
	witnessed         bool // its user did not vouch for it
}

// line is a parsed line.
type line struct {
	span
	user, device, key string
}

// parseLine reads a line without its newline.
func parseLine(content string) (l line, valid bool) {
	const longest = int64(366 * 24 * time.Hour / time.Millisecond)
	content, valid = strings.CutSuffix(content, lineEnd)
	var f [12]string // a later version may add more
	for i := range f {
		f[i], content, _ = strings.Cut(content, "\t")
	}
	if f[0] != version || slices.Contains(f[:], "") {
		return l, false
	}
	number := func(field string, least, most int64) int64 {
		if field == absent {
			field = strconv.Itoa(Unknown)
		}
		n, err := strconv.ParseInt(field, 10, 64)
		valid = valid && err == nil && n >= least && n <= most
		return n
	}
	kind := slices.Index(kindNames[:], f[1])
	l = line{user: f[2], device: f[3], key: f[4], span: span{
		kind: Kind(kind), claim: number(f[5], 0, math.MaxInt64), start: number(f[6], 0, math.MaxInt64/2),
		part: float32(number(f[8], 0, millionths)) / millionths, waited: float32(number(f[9], 0, longest)),
		busy: float32(number(f[10], Unknown, millionths)) / millionths, watts: float32(number(f[11], Unknown, 1e5*thousandths)) / thousandths,
	}}
	l.end, l.witnessed = l.start+number(f[7], 1, longest), l.kind >= Locked || l.user != absent
	return l, valid && kind >= 0 && max(len(l.user), len(l.device), len(l.key)) <= 2*maxNameBytes
}
