package lockfile

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/naming"
)

// Description is what there is to say about a lock. wording.Words makes one from a devices.Claim.
type Description struct {
	Holder, Command, Note string
	PID                   int
	ShareBytes            uint64
	Since                 time.Time
	// Expires is set for a lease, and Ends for a hold whose job has a time limit.
	Expires, Ends time.Time
	// Booking says that it is a lease which starts only at Since.
	Booking bool
}

func (c Description) isLease() bool { return !c.Expires.IsZero() }

func left(end, now time.Time) string { return units.Span(end.Sub(now)) + " left" }

func deadline(end, now time.Time) string { return units.Clock(end, now) + " (" + left(end, now) + ")" }

// Term is the time that a lease has left, or for which a hold has lasted: "2h10m left", "for 18m".
func (c Description) Term(now time.Time) string {
	if c.Booking {
		return c.Period(now)
	} else if c.isLease() {
		return left(c.Expires, now)
	}
	return "for " + units.Span(now.Sub(c.Since))
}

// Period is the time of a booking: "from Jan 5 09:00 to 13:00".
func (c Description) Period(now time.Time) string {
	return "from " + units.Clock(c.Since, now) + " to " + units.Clock(c.Expires, c.Since)
}

// Until is what ends it: "16:00 (2h10m left)", "pid 4000 ends".
func (c Description) Until(now time.Time) string {
	if end := cmp.Or(c.Expires, c.Ends); !end.IsZero() {
		return deadline(end, now)
	}
	return fmt.Sprintf("pid %d ends", c.PID)
}

// Sentence says whose it is and until when: "leased to usera until 16:00 (2h10m left): notebook".
func (c Description) Sentence(now time.Time) string {
	sentence := "held by " + c.Holder + " until " + strings.TrimSpace(fmt.Sprintf("%s (pid %d) ends", c.Command, c.PID))
	if c.Booking {
		sentence = "booked by " + c.Holder + " " + c.Period(now)
	} else if c.isLease() {
		sentence = "leased to " + c.Holder + " until " + c.Until(now)
	}
	if c.ShareBytes > 0 {
		sentence = units.Size(c.ShareBytes) + " " + sentence
	}
	if c.Note != "" {
		sentence += ": " + c.Note
	}
	return sentence
}

// Facts lists all that is known of it, for a page with room.
func (c Description) Facts(now time.Time) []string {
	facts := []string{c.Holder, c.Term(now)}
	if !c.Booking {
		facts = append(facts, "since "+units.Clock(c.Since, now))
	}
	if c.PID != 0 && !c.isLease() {
		facts = append(facts, "pid "+strconv.Itoa(c.PID))
	}
	if !c.Ends.IsZero() {
		facts = append(facts, "ends by "+deadline(c.Ends, now))
	}
	return append(facts, c.Purpose()...)
}

// Purpose lists its share, note and command. A request in the queue has those too.
func (c Description) Purpose() []string {
	var facts []string
	if c.ShareBytes > 0 {
		facts = append(facts, "a share of "+units.Size(c.ShareBytes))
	}
	if c.Note != "" {
		facts = append(facts, `"`+c.Note+`"`)
	}
	if c.Command != "" {
		facts = append(facts, text.Clip(c.Command, 120))
	}
	return facts
}

// Granted tells its holder that it has these devices now.
func (c Description) Granted(ids []string, now time.Time) string {
	what := naming.FormatList(ids)
	if c.ShareBytes > 0 {
		what = units.Size(c.ShareBytes) + " of " + what
	}
	if c.Booking {
		return fmt.Sprintf("booked %s %s, which is in %s", what, c.Period(now), units.Span(c.Since.Sub(now)))
	} else if c.isLease() {
		return fmt.Sprintf("leased %s for %s, until %s", what, units.Typed(c.Expires.Sub(c.Since)), units.Clock(c.Expires, now))
	}
	return fmt.Sprintf("holding %s until process %d ends", what, c.PID)
}
