package devices

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/devtop/devtop/internal/claim/queue"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
)

// rules decide whether a request may have a device, and if not, why. The list, the monitor's keys,
// `run`, `run --host` and the library all ask here. A new rule is one function and one row. It may
// read only what a [Snapshot] carries, since that is all that `run --host` knows of a machine.
//
// The list shows the first objection. A request is told the one that lasts longest.
var rules = []func(*candidate) objection{
	(*candidate).unwell,
	(*candidate).excluded,
	(*candidate).lost,
	(*candidate).locked,
	(*candidate).allocatedBySlurm,
	(*candidate).masked,
	(*candidate).otherModel,
	(*candidate).tooSmall,
	(*candidate).notWhole,
	(*candidate).onlyByName,
	(*candidate).behindBrokenDriver,
	(*candidate).booked,
	(*candidate).renewedTooOften,
	(*candidate).tooLongInARow,
	(*candidate).overLimit,
	(*candidate).keptForWaiter,
	(*candidate).unfit,
}

// lasting says how long an objection stands, and so what a waiter does about it.
type lasting int

const (
	noObjection lasting = iota
	// untilFree: the waiter lists the device in its record, and the queue keeps it a turn there.
	untilFree
	// heldBack: the waiter waits, but leaves the device out of its record. Otherwise everyone
	// would keep for it a device that it cannot take.
	heldBack
	// forGood: waiting cannot help.
	forGood
)

// objection is what one rule has against one device. The zero value is none.
type objection struct {
	lasts  lasting
	state  State
	reason string
}

// candidate is one device as one request sees it.
type candidate struct {
	*machineState
	slot    int
	device  *Status
	request Request
	want    queue.Want
	allowance
	// automatic says that the request names no devices to choose among.
	automatic bool
	// ignoresMask says that this process's environment has no say, as for a job that already runs.
	ignoresMask bool
	inTheWay    []Claim
	keptFor     string // the id of an earlier waiter
}

// byName returns the slot as a request that names it sees it, with other people's locks left aside.
func (v *machineState) byName(slot int) *candidate {
	return &candidate{machineState: v, slot: slot, device: &v.Devices[slot], want: queue.Want{UID: v.uid, Count: 1, Named: true}}
}

// firstObjection is the one that the list shows.
func (c *candidate) firstObjection() objection {
	for _, rule := range rules {
		if o := rule(c); o.lasts != noObjection {
			return o
		}
	}
	return objection{}
}

// judge returns the objection that lasts longest.
func (c *candidate) judge() (longest objection) {
	for _, rule := range rules {
		// What is on a device now does not stand in the way of a booking.
		if o := rule(c); o.lasts > longest.lasts && (o.lasts > untilFree || !c.request.books()) {
			longest = o
		}
	}
	return longest
}

// eligible reports whether the device could be had once nobody else has it.
func (c *candidate) eligible() bool { return c.judge().lasts != forGood }

func (c *candidate) obstacle() (Obstacle, bool) {
	o := c.judge()
	return Obstacle{ID: c.device.ID, State: o.state, Reason: o.reason, Holders: c.inTheWay, Booked: o == c.booked()}, o.lasts != noObjection
}

// refusal returns the error for a device that is not eligible, or else nil.
func (c *candidate) refusal() error {
	if c.eligible() {
		return nil
	}
	o, _ := c.obstacle()
	return &BusyError{Summary: "cannot have " + o.ID, Obstacles: []Obstacle{o}}
}

func (c *candidate) ownLease() bool { return c.machine.Leased(c.uid, c.slot) }

// unrequested reports whether nothing that the user said points at the device.
func (c *candidate) unrequested() bool { return c.automatic && !c.device.Default && !c.ownLease() }

// unwell spares a named device, and the user's own lease on one that is only slow.
func (c *candidate) unwell() objection {
	if !c.device.unwell() || c.want.Named || c.device.onlySlowed() && c.ownLease() {
		return objection{}
	}
	return objection{heldBack, StateUnwell, c.describeHealth(c.device)}
}

func (c *candidate) excluded() objection {
	if !c.device.Excluded {
		return objection{}
	}
	return objection{forGood, StateExcluded, c.device.describeExclusion()}
}

func (c *candidate) lost() objection {
	if c.device.Health != HealthLost {
		return objection{}
	}
	return objection{forGood, StateUnwell, c.describeHealth(c.device)}
}

func (c *candidate) locked() objection {
	if len(c.inTheWay) == 0 {
		return objection{}
	}
	reason := c.describeClaims(c.inTheWay)
	switch {
	case c.want.Share == 0 || !c.machine.Shared(c.slot):
	case c.machine.Slots[c.slot].OneProcess:
		reason = "in exclusive mode without MPS, so it cannot be shared: " + reason
	default:
		reason = "no room for " + units.Size(c.want.Share) + ": " + reason
	}
	return objection{untilFree, StateLocked, reason}
}

func (c *candidate) masked() objection {
	if c.device.HiddenBy == "" || c.ignoresMask {
		return objection{}
	}
	return objection{forGood, StateMasked, hiddenBy + c.device.HiddenBy}
}

// plainModel leaves a model's letters and digits, so that "rtx4090" finds "GeForce RTX 4090".
func plainModel(name string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }), "")
}

func (c *candidate) otherModel() objection {
	if c.request.Model == "" || strings.Contains(plainModel(c.device.Name), plainModel(c.request.Model)) {
		return objection{}
	}
	return objection{forGood, c.device.State, "its model is " + c.device.Name}
}

func (c *candidate) tooSmall() objection {
	total, known := c.device.MemoryTotalBytes.Get()
	switch asked := max(c.want.Share, c.want.MinFree); {
	case !known || asked <= c.device.capacity():
		return objection{}
	case asked <= total:
		return objection{forGood, c.device.State, "has only " + units.Size(c.device.capacity()) + " for jobs"}
	}
	return objection{forGood, c.device.State, "has only " + units.Size(total) + " in all"}
}

func (c *candidate) notWhole() objection {
	switch {
	case c.want.Named:
	case c.request.wholeOnly && c.device.Parent != "":
		return objection{forGood, c.device.State, "a MIG instance cannot be a process's default"}
	case c.split(c.slot):
		return objection{forGood, StateSplit, "in MIG mode: use its instances"}
	}
	return objection{}
}

// onlyByName keeps a job from landing unasked on a device that it was not written for.
func (c *candidate) onlyByName() objection {
	const reason = "used only when named or made the default"
	switch {
	case !c.unrequested():
	case !slices.Contains(automaticTypes, c.device.Device().Type()):
		return objection{forGood, c.device.State, reason}
	case c.device.integrated() && c.hasDiscreteGPU():
		return objection{forGood, c.device.State, "an integrated GPU, " + reason}
	}
	return objection{}
}

// behindBrokenDriver keeps a job off a later type while it is unknown what an earlier one offers.
func (c *candidate) behindBrokenDriver() objection {
	if c.unrequested() {
		if failure := c.failureBefore(c.device.Device().Type()); failure != nil {
			return objection{forGood, c.device.State, "used only when named, while the " + failure.Backend + " driver does not work"}
		}
	}
	return objection{}
}

func (c *candidate) keptForWaiter() objection {
	if c.keptFor == "" {
		return objection{}
	}
	i := slices.IndexFunc(c.Waiters, func(w Waiter) bool { return w.ID == c.keptFor })
	if i < 0 {
		return objection{untilFree, c.device.State, "kept for someone ahead in the queue"}
	}
	waiter := c.Waiters[i]
	reason := fmt.Sprintf("kept for %s, who is ahead in the queue for %s", waiter.User, text.Count(waiter.Count, "device"))
	if waiter.Priority {
		reason += ", with priority"
	}
	return objection{untilFree, c.device.State, reason}
}

// unfit puts into words the test that the queue also applies to every other waiter.
func (c *candidate) unfit() objection {
	free, freeKnown := c.device.MemoryFreeBytes.Get()
	switch fit, use := c.machine.Fit(c.want, c.slot), c.uses[c.slot]; {
	case fit == queue.Occupied && c.device.Mismatch == MismatchUnlocked:
		return objection{untilFree, use.state, use.reason + ", with no lock"}
	case fit == queue.Occupied && c.want.Share > 0 && c.machine.Shared(c.slot):
		return objection{untilFree, use.state, use.reason + ", partly with no lock"}
	case fit == queue.Occupied:
		return objection{untilFree, use.state, use.reason}
	case fit == queue.LittleMemory && freeKnown:
		return objection{untilFree, c.device.State, "has only " + units.Size(free) + " free"}
	case fit == queue.NoRoom && freeKnown:
		room := c.machine.Room(queue.Claim{UID: c.uid, Lease: c.want.Lease}, c.slot)
		return objection{untilFree, c.device.State, "no room for " + units.Size(c.want.Share) + ": only " + units.Size(room) + " is free and not promised"}
	case fit == queue.LittleMemory, fit == queue.TooSmall, fit == queue.NoRoom:
		return objection{untilFree, c.device.State, "its memory cannot be read"}
	}
	return objection{}
}
