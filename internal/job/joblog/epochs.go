package joblog

import "math"

// epochs follows the counter of epochs.
type epochs struct {
	count
	changes  int
	fromZero bool
	// repeats says that the count has started again, an unknown number of times.
	repeats bool
	// within is how far the loop inside this epoch has got, and longest is the largest total of such a loop.
	within, longest float64
	// reports counts this epoch's lines that have its number and metrics, but no other counter.
	// lastReports is that of the epoch before.
	reports, lastReports int
	// next is how far the loop has got that began after this epoch's last report.
	next float64
	// stepped says that this epoch's lines have steps without a total, and lastSteps is their span in the epoch before.
	firstStep, step, lastSteps float64
	stepped                    bool
}

func (e *epochs) see(f *facts, reports bool) (moved bool) {
	c := f.epoch
	switch {
	case !e.seen || c.total != 0 && e.total != 0 && c.total != e.total:
		*e = epochs{count: c, changes: e.changes + 1}
	case c.n < e.n && (c.n > 1 || e.n == 1 && e.fromZero || c.total == 0 && e.total != 0):
		return false // it speaks of an earlier epoch
	case c.n < e.n:
		*e = epochs{count: c, changes: e.changes + 1, repeats: e.repeats || e.changes > 2}
	case c.n > e.n:
		moved = true
		*e = epochs{
			count: count{c.n, max(c.total, e.total), true}, changes: e.changes + 1, fromZero: e.fromZero, repeats: e.repeats,
			longest: e.longest, lastReports: e.reports, lastSteps: e.step - e.firstStep,
		}
	default:
		e.total = max(e.total, c.total)
	}
	e.fromZero = e.fromZero || c.n == 0
	switch {
	case f.step.seen && !f.loop.seen:
		if !e.stepped {
			e.firstStep, e.stepped = f.step.n, true
		}
		e.step = f.step.n
	case reports && !f.loop.seen:
		e.reports++
	}
	return moved
}

func (e *epochs) seeInner(c count, namesEpoch bool) {
	e.longest = max(e.longest, c.total)
	switch {
	case !namesEpoch && e.reports > 0 && e.reports >= e.lastReports && c.total == e.longest:
		e.next = c.n / c.total
	case c.total >= e.longest/2: // much shorter ones validate
		e.within = max(e.within, c.n/c.total)
	}
}

// done returns how many epochs are done.
func (e *epochs) done() float64 {
	before := e.n
	if !e.fromZero {
		before--
	}
	part := e.within
	switch {
	case e.lastSteps > 0 && e.stepped:
		part = max(part, min(max(e.step-e.firstStep, 0)/e.lastSteps, 1))
	case e.stepped && e.changes > 1: // one line for each epoch
		part = 1
	case e.lastReports > 0:
		part = max(part, min(float64(e.reports)/float64(e.lastReports), 1))
	case e.reports == 1 || e.reports == 2: // it is summed up, for training and perhaps for validation
		part = 1
	}
	return before + part + e.next
}

// totalOr returns the number of epochs, which the settings give if the counter does not. It is 0 if unknown.
func (e *epochs) totalOr(set float64) float64 {
	switch {
	case e.total == 0 && e.n > set:
		return 0
	case e.total == 0:
		return set
	case e.fromZero && set != e.total && (e.n == e.total || set == e.total+1 || e.total >= 9 && math.Mod(e.total, 5) == 4):
		return e.total + 1 // "Epoch 0/24" is the first of 25
	}
	return e.total
}
