package screen

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/format/wording"
)

// Verdict answers "may I use it?" with a symbol, a word and a tone, each enough alone.
type Verdict struct {
	Symbol rune
	Word   string
	Tone   Tone
}

var (
	verdictFree     = Verdict{'●', "free", Good}
	verdictYours    = Verdict{'◆', "yours", Accent}
	verdictLocked   = Verdict{'■', "locked", Locked}
	verdictIdle     = Verdict{'□', "locked, idle", Warning}
	verdictIntruder = Verdict{'!', "lock ignored", Danger}
	verdictInUse    = Verdict{'◐', "in use", Warning}
	verdictExcluded = Verdict{'x', "excluded", Muted}
	verdictMasked   = Verdict{'-', "masked", Muted}
	verdictSplit    = Verdict{'/', "split", Muted}
	verdictUnknown  = Verdict{'?', "unknown", Warning}
	verdictDegraded = Verdict{'▼', "degraded", Danger}
	verdictStale    = Verdict{'~', "stale", Danger}
	verdictLost     = Verdict{'✗', "lost", Danger}
	verdictHost     = Verdict{'○', "host", Muted}
)

// Verdicts lists those of accelerators, for a legend.
func Verdicts() []Verdict {
	return []Verdict{
		verdictFree, verdictYours, verdictLocked, verdictIdle, verdictIntruder, verdictInUse, verdictExcluded,
		verdictMasked, verdictSplit, verdictUnknown, verdictDegraded, verdictStale, verdictLost,
	}
}

// VerdictOn sums a device up for the user whose snapshot it is.
func VerdictOn(d *devices.Status, snapshot *devices.Snapshot) Verdict {
	user := snapshot.User
	switch {
	case d.Health == devices.HealthLost:
		return verdictLost
	case d.Health == devices.HealthStale:
		return verdictStale
	case d.Health == devices.HealthDegraded:
		return verdictDegraded
	case d.State == devices.StateExcluded:
		return verdictExcluded
	case d.Mismatch == devices.MismatchIntruder:
		return verdictIntruder
	case d.State == devices.StateYours,
		d.State == devices.StateLocked && len(d.Locks) > 0 && !slices.ContainsFunc(d.Locks, func(c devices.Claim) bool { return c.User != user }):
		return verdictYours
	case d.State == devices.StateLocked && lockedButIdle(d, snapshot.Time):
		return verdictIdle
	}
	switch d.State {
	case devices.StateLocked:
		return verdictLocked
	case devices.StateMasked:
		return verdictMasked
	case devices.StateHost:
		return verdictHost
	case devices.StateSplit:
		return verdictSplit
	case devices.StateInUse:
		return verdictInUse
	case devices.StateFree:
		return verdictFree
	}
	return verdictUnknown
}

// Brief says in a few cells what Explain says at length, with the most telling part first.
func Brief(d *devices.Status, snapshot *devices.Snapshot) []Phrase {
	verdict := VerdictOn(d, snapshot)
	phrases := []Phrase{{verdict.Word, verdict.Tone}}
	held := len(d.Locks) > 0
	switch {
	case verdict == verdictIntruder:
		phrases[0].Text = strings.Join(d.Intruders, ",") + " on " + holders(d, snapshot.User) + "'s lock"
		if holders(d, snapshot.User) == "you" {
			phrases[0].Text = strings.Join(d.Intruders, ",") + " on your lock"
		}
	case held && (verdict == verdictYours || verdict == verdictLocked || verdict == verdictIdle):
		phrases[0].Text = holders(d, snapshot.User)
	case verdict == verdictInUse && d.Mismatch == devices.MismatchUnlocked:
		phrases[0].Text = UnlockedUse(d, snapshot.User)
	case held:
		phrases = append(phrases, Phrase{holders(d, snapshot.User), Locked})
	}
	if n := len(d.Nudges); n > 0 {
		phrases = appendNote(append(phrases, Phrase{"nudged by " + d.Nudges[n-1].User, Danger}), d.Nudges[n-1].Note)
	}
	if wording.OverShare(d) != "" {
		phrases = append(phrases, Phrase{"over share", Danger})
	}
	if lockedButIdle(d, snapshot.Time) {
		phrases = append(phrases, Phrase{Idleness(d, snapshot.Time), Warning})
	}
	if d.Waiting > 0 {
		phrases[len(phrases)-1].Text += ","
		phrases = append(phrases, Phrase{strconv.Itoa(d.Waiting) + " waiting", Accent})
	}
	if len(d.Locks) == 1 {
		switch term := wording.Words(&d.Locks[0]).Term(snapshot.Time); {
		case d.Waiting == 0:
			phrases = append(phrases, Phrase{term, Plain})
		case d.Locks[0].Kind == devices.ClaimLease: // a hold's "for 16s" would seem to be about the wait
			phrases = append(phrases, Phrase{"· " + term, Plain})
		}
		phrases = appendNote(phrases, d.Locks[0].Note)
	}
	why := causes(d)
	if len(phrases) == 1 && len(why) > 0 {
		phrases[0].Text += ":"
	}
	if next := wording.BookedSoon(d, snapshot); next != nil {
		why = append(why, Phrase{"booked " + next.Since.Local().Format("15:04"), Muted})
	}
	return append(phrases, why...)
}

// Explain says what stands behind a device's verdict: its health, holders, waiters and mismatches.
func Explain(d *devices.Status, snapshot *devices.Snapshot) []Phrase {
	phrases := causes(d)
	for _, n := range d.Nudges {
		phrases = appendNote(append(phrases, Phrase{"nudged by " + n.User, Danger}), n.Note)
	}
	switch d.Mismatch {
	case devices.MismatchUnlocked:
		phrases = append(phrases, Phrase{UnlockedUse(d, snapshot.User), Warning})
	case devices.MismatchIntruder:
		phrases = append(phrases, Phrase{"used by " + strings.Join(d.Intruders, ", "), Danger})
	}
	for i := range d.Locks {
		claim := &d.Locks[i]
		holder := wording.Who(claim.User, snapshot.User)
		if claim.Command != "" {
			holder += " (" + claim.Command + ")"
		}
		if claim.ShareBytes > 0 {
			holder += " " + units.Size(claim.ShareBytes)
		}
		phrases = append(phrases, Phrase{holder + " " + wording.Words(claim).Term(snapshot.Time), Locked})
		if claim.OverShare {
			phrases = append(phrases, Phrase{"over share", Danger})
		}
	}
	if lockedButIdle(d, snapshot.Time) {
		phrases = append(phrases, Phrase{Idleness(d, snapshot.Time), Warning})
	}
	if d.Waiting > 0 {
		phrases = append(phrases, Phrase{waiting(d, snapshot), Accent})
	}
	for i := range d.Locks {
		phrases = appendNote(phrases, d.Locks[i].Note)
	}
	if next := wording.BookedSoon(d, snapshot); next != nil {
		phrases = append(phrases, Phrase{"booked by " + wording.Who(next.User, snapshot.User) + " " + wording.Words(next).Period(snapshot.Time), Muted})
	}
	return phrases
}

func causes(d *devices.Status) []Phrase {
	var phrases []Phrase
	if d.Health == devices.HealthAsleep {
		phrases = append(phrases, Phrase{"asleep", Muted})
	}
	switch {
	case d.HealthNote != "" && d.State == devices.StateUnwell:
		phrases = append(phrases, Phrase{d.HealthNote, Danger})
	case d.HealthNote != "":
		phrases = append(phrases, Phrase{d.HealthNote, Muted})
	case d.State == devices.StateUnknown, d.State == devices.StateMasked, d.State == devices.StateSplit,
		d.State == devices.StateLocked && len(d.Locks) == 0:
		phrases = append(phrases, Phrase{d.Reason, Muted})
	}
	if d.SharedMemory {
		phrases = append(phrases, Phrase{"shared memory", Muted})
	}
	if d.ExcludedForAll {
		phrases = append(phrases, Phrase{"for everyone", Muted})
	}
	return appendNote(phrases, d.ExclusionNote)
}

func appendNote(phrases []Phrase, note string) []Phrase {
	if note == "" {
		return phrases
	}
	return append(phrases, Phrase{`"` + note + `"`, Muted})
}

func holders(d *devices.Status, viewer string) string {
	var names []string
	for i := range d.Locks {
		names = appendNew(names, wording.Who(d.Locks[i].User, viewer))
	}
	return strings.Join(names, ",")
}

const inUseBy = "in use by "

// UnlockedUse says who runs on a device that has no lock.
func UnlockedUse(d *devices.Status, viewer string) string {
	var names []string
	for i := range d.Processes {
		if user, known := d.Processes[i].User.Get(); known && !d.Processes[i].Graphics {
			names = appendNew(names, wording.Who(user, viewer))
		}
	}
	if len(names) == 0 {
		return "in use, no lock"
	}
	return inUseBy + strings.Join(names, " and ") + ", no lock"
}

func appendNew(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// lockedButIdle spares a lock its first minute, in which its job is still starting. A renewal gets none.
func lockedButIdle(d *devices.Status, now time.Time) bool {
	old := func(t time.Time) bool { return !t.IsZero() && now.Sub(t) >= time.Minute }
	return d.Mismatch == devices.MismatchIdle && (old(d.IdleSince) || slices.ContainsFunc(d.Locks, func(c devices.Claim) bool { return old(c.Since) }))
}

// Idleness is a lower bound, since nobody knows what the device did before it was watched.
func Idleness(d *devices.Status, now time.Time) string {
	if d.IdleSince.IsZero() || now.Sub(d.IdleSince) < time.Second {
		return "idle"
	}
	if now.Sub(d.IdleSince) >= 24*time.Hour {
		return "idle since " + units.Since(d.IdleSince, now)
	}
	return "idle ≥" + units.Span(now.Sub(d.IdleSince))
}

func waiting(d *devices.Status, snapshot *devices.Snapshot) string {
	for i := range snapshot.Waiters {
		if w := &snapshot.Waiters[i]; slices.Contains(w.Devices, d.ID) {
			first := wording.Who(w.User, snapshot.User) + " " + units.Span(snapshot.Time.Sub(w.Since))
			if d.Waiting > 1 {
				return strconv.Itoa(d.Waiting) + " waiting, first " + first
			}
			return "waiting: " + first
		}
	}
	return strconv.Itoa(d.Waiting) + " waiting"
}
