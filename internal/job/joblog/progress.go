package joblog

import (
	"math"
	"slices"
	"time"
)

const maxLoops = 16

// loop is a counter with a total, as it has gone so far. Its total tells it from the others.
type loop struct {
	loopCount
	advances int
	epoch    int       // how often the epoch had changed when it last moved
	moved    time.Time //
	reports  bool      // metrics came with it
	repeats  bool      // it has started again, so it is a part of the job
	spans    bool      // it went on from one epoch into the next, so it is the whole job
}

func (l *loop) finished() bool { return l.n >= l.total }

// believable is false for a bare fraction until it has behaved as a counter does.
func (l *loop) believable() bool { return l.bar || l.named || l.reports || l.advances >= 3 }

// inner is how far the loop inside one epoch, or inside one turn of an outer loop, has got.
type inner struct {
	done float64
	// longest is the largest total of such a loop. Much shorter ones validate.
	longest float64
}

func (in *inner) see(c count) {
	if in.longest = max(in.longest, c.total); c.total >= in.longest/2 {
		in.done = max(in.done, c.n/c.total)
	}
}

// progress works out which of a log's counters measures the whole job.
type progress struct {
	epochs epochs
	loops  []*loop
	// main is the outermost loop that is running, and within is the loop inside it.
	main   *loop
	within inner
	round  count
	// step is the last step that came without a total, and stepsRepeat says that it has gone back.
	step        count
	stepsRepeat bool
	stepRises   int
	partEpoch   count
	lastStep    count
	// setEpochs and setSteps are from the job's settings.
	setEpochs, setSteps float64
}

// see takes a line, and reports whether a counter of the job's own work has moved on.
func (p *progress) see(f *facts, reports bool, now time.Time) (moved bool) {
	if f.epochs > 0 && p.epochs.changes <= 1 {
		p.setEpochs = f.epochs
	}
	if f.steps > 0 && p.stepRises == 0 {
		p.setSteps = f.steps
	}
	if f.round.seen && f.round != p.round {
		*p = progress{round: f.round, setEpochs: p.setEpochs, setSteps: p.setSteps}
	}
	if f.partEpoch.seen {
		p.partEpoch = f.partEpoch
	}
	if f.epoch.seen {
		moved = p.epochs.see(f, reports)
	}
	if f.step.seen && (reports || f.epoch.seen) {
		moved = p.seeStep(f.step) || moved
	}
	if f.loop.seen && !f.aside {
		moved = p.seeLoop(f, reports, now) || moved
	} else if reports && p.main != nil && !p.main.finished() {
		p.main.reports = true
	}
	return moved
}

func (p *progress) seeStep(step count) (moved bool) {
	moved = step.n > p.step.n
	if moved && p.step.seen {
		p.stepRises++
	}
	p.stepsRepeat = p.stepsRepeat || p.stepRises > 0 && step.n < p.step.n/2
	p.step, p.lastStep = step, step
	return moved
}

func (p *progress) seeLoop(f *facts, reports bool, now time.Time) (moved bool) {
	l, isNew := p.find(f.loop)
	moved = !isNew && f.loop.n > l.n
	switch {
	case moved:
		l.advances++
		l.spans = l.spans || l.epoch != p.epochs.changes && l.n > 0 || l.epoch+1 < p.epochs.changes
	case f.loop.n < l.n && (f.loop.n <= l.n/2 || l.finished()):
		l.repeats = l.repeats || l.reports || reports || l.advances > 0 && l.finished()
		l.advances = 0
	case f.loop.n < l.n: // a rank that lags
		return false
	}
	if moved || isNew || f.loop.n < l.n {
		l.epoch, l.moved = p.epochs.changes, now
	}
	l.loopCount = f.loop
	l.reports = l.reports || reports
	if !l.believable() {
		return false
	}
	if !l.ofEpochs {
		p.lastStep = l.count
	}
	if p.epochs.seen && !l.ofEpochs && (l.repeats || !l.spans) && (l.total != p.epochs.total || l.repeats || l.named) {
		p.epochs.seeInner(l.count, f.epoch.seen)
	}
	switch {
	case l == p.main:
		if moved {
			p.within.done = 0
		}
	case p.main == nil || !l.nested && p.givesWay(l):
		p.main, p.within = l, inner{}
	default:
		p.within.see(l.count)
	}
	return moved
}

func (p *progress) find(c loopCount) (l *loop, isNew bool) {
	for _, l := range p.loops {
		if l.total == c.total && l.ofEpochs == c.ofEpochs && l.nested == c.nested {
			return l, false
		}
	}
	if len(p.loops) == maxLoops {
		oldest := slices.IndexFunc(p.loops, func(l *loop) bool { return l != p.main })
		p.loops = slices.Delete(p.loops, oldest, oldest+1)
	}
	l = &loop{loopCount: c}
	p.loops = append(p.loops, l)
	return l, true
}

// givesWay reports whether the main loop is over, so that the other is not inside it.
func (p *progress) givesWay(other *loop) bool {
	main := p.main
	switch {
	case main.repeats:
		return !other.repeats && other.advances > 0 && other.epoch == p.epochs.changes && other.total < main.total && other.ofEpochs ||
			!main.reports && other.reports
	case main.finished():
		return other.reports || !main.reports
	case other.repeats || main.ofEpochs:
		return false
	case main.total >= 50 && main.n >= 0.9*main.total && !main.reports:
		return true
	}
	// It was left early if the other has trained for much longer than one of its turns takes.
	turn := time.Duration(float64(main.elapsed) / max(main.n, 1))
	return other.reports && !main.reports && (main.n > 0 && main.bar && other.elapsed > 20*max(turn, time.Second) || !main.bar && other.bar)
}

// measure is a progress, and what it was read from.
type measure struct {
	done  float64
	known bool
	// source changes when another counter takes over, and turn when the outer counter moves.
	source, turn float64
	// loop is set if one loop is all that was read.
	loop *loop
}

func (p *progress) measure() measure {
	m := p.measureRound()
	if p.round.seen {
		before := max(p.round.n-1, 0)
		m = measure{done: (before + m.done) / p.round.total, known: true, source: -p.round.total, turn: p.round.n}
	}
	m.done = min(m.done, 1)
	return m
}

func (p *progress) measureRound() measure {
	total := p.epochs.totalOr(p.setEpochs)
	for _, l := range p.loops {
		whole := l.spans || l.ofEpochs || l.total == p.setSteps && !p.epochs.seen || l.total == p.setSteps && p.epochs.total != 1 && l.named
		if whole && !l.repeats && l.believable() && (l.total != total || !p.epochs.seen) && (l == p.main || l.spans && !l.finished()) {
			return p.measureLoop(l)
		}
	}
	var bySteps measure
	if p.step.seen && !p.stepsRepeat && p.step.n <= p.setSteps && p.setSteps > 0 {
		bySteps = measure{done: p.step.n / p.setSteps, known: true, source: p.setSteps, turn: p.step.n}
	}
	switch {
	case p.epochs.seen && p.epochs.repeats:
		return measure{}
	case p.epochs.seen && total > 0:
		byEpochs := measure{done: p.epochs.done() / total, known: true, source: total, turn: p.epochs.n}
		if p.epochs.total == 0 && bySteps.done > byEpochs.done { // the first limit to be reached ends the job
			return bySteps
		}
		return byEpochs
	case bySteps.known, p.epochs.seen:
		return bySteps
	case p.main != nil && !p.main.repeats && !(p.main.finished() && !p.main.reports && (p.step.seen || p.partEpoch.seen)):
		return p.measureLoop(p.main)
	case p.partEpoch.seen && p.partEpoch.n <= p.setEpochs && p.setEpochs > 0:
		return measure{done: p.partEpoch.n / p.setEpochs, known: true, source: p.setEpochs, turn: p.partEpoch.n}
	}
	return measure{}
}

func (p *progress) measureLoop(l *loop) measure {
	done := l.n
	if l == p.main && l.bar {
		done += p.within.done
	}
	return measure{done: done / l.total, known: true, source: l.total, turn: l.n, loop: l}
}

// epochs follows the counter of epochs.
type epochs struct {
	count
	changes  int
	fromZero bool
	// repeats says that the count has started again, an unknown number of times.
	repeats bool
	within  inner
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
			within: inner{longest: e.within.longest}, lastReports: e.reports, lastSteps: e.step - e.firstStep,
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
	switch {
	case namesEpoch:
		e.within.longest = max(e.within.longest, c.total)
		e.within.see(c)
	case e.reports > 0 && e.reports >= e.lastReports && c.total >= e.within.longest:
		e.within.longest = c.total
		e.next = c.n / c.total
	default:
		e.within.see(c)
	}
}

// done returns how many epochs are done.
func (e *epochs) done() float64 {
	before := e.n
	if !e.fromZero {
		before--
	}
	part := e.within.done
	switch {
	case e.stepped && e.lastSteps > 0:
		part = max(part, min(max(e.step-e.firstStep, 0)/e.lastSteps, 1))
	case e.stepped && e.reports == 0 || e.stepped && e.step > e.firstStep:
	case e.lastReports > 0:
		part = max(part, min(float64(e.reports)/float64(e.lastReports), 1))
	case e.reports == 1 || e.reports == 2 || e.stepped:
		part = 1
	}
	if e.stepped && e.lastSteps == 0 && e.changes > 1 { // one line for each epoch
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
	case e.fromZero && set != e.total && (e.n == e.total || set == e.total+1 || math.Mod(e.total, 5) == 4):
		return e.total + 1 // "Epoch 0/24" is the first of 25
	}
	return e.total
}
