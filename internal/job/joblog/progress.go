package joblog

import (
	"slices"
	"time"
)

const maxLoops = 16

// loop is a counter with a total, as it has gone so far. Its total tells it from the others.
type loop struct {
	loopCount
	advances int
	moved    time.Time
	epoch    int  // how often the epoch had changed by then
	reports  bool // metrics came with it
	repeats  bool // it has started again, so it is a part of the job
	spans    bool // it went on from one epoch into the next, so it is the whole job
}

func (l *loop) finished() bool { return l.n >= l.total }

// believable is false for a bare fraction until it has behaved as a counter does.
func (l *loop) believable() bool { return l.bar || l.named || l.reports || l.advances >= 3 }

// progress works out which of a log's counters measures the whole job.
type progress struct {
	epochs epochs
	loops  []*loop
	// main is the outermost loop that is running, and within is the first loop inside its present turn.
	main, within *loop
	withinDone   float64
	round        count
	roundDone    bool // its results have come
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
	if f.epochs > 0 && (p.epochs.changes <= 1 || p.setEpochs == 0) {
		p.setEpochs = f.epochs
	}
	if f.steps > 0 && p.stepRises == 0 {
		p.setSteps = f.steps
	}
	if f.round.seen && f.round != p.round {
		*p = progress{round: f.round, setEpochs: p.setEpochs, setSteps: p.setSteps}
	}
	p.roundDone = p.roundDone || f.round.seen && reports && !f.epoch.seen && !f.loop.seen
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
	case f.loop.n >= l.n:
	case l.epoch != p.epochs.changes || l.finished() || f.loop.n <= l.n/2 && l.n >= l.total/4:
		l.repeats = true
	case f.loop.n > l.n/2 || l.n < 10: // a process that lags behind the others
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
			p.within = nil
		}
	case p.main == nil || !l.nested && p.givesWay(l):
		p.main, p.within = l, nil
	case p.within == nil:
		p.within, p.withinDone = l, 0
		fallthrough
	case p.within == l:
		p.withinDone = max(p.withinDone, l.n/l.total)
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
		return !other.repeats && (!main.reports || other.ofEpochs)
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
		if p.roundDone && !m.known {
			m.done = 1
		}
		m = measure{done: (before + m.done) / p.round.total, known: true, source: -p.round.total, turn: p.round.n}
	}
	m.done = min(m.done, 1)
	return m
}

// isWhole reports whether a loop has shown that it measures the whole job.
func (p *progress) isWhole(l *loop) bool {
	switch {
	case l.repeats || !l.believable():
		return false
	case l.spans:
		return l == p.main || !l.finished()
	}
	return l.total == p.setSteps || l == p.main && (l.ofEpochs || l.outer)
}

func (p *progress) measureRound() measure {
	total := p.epochs.totalOr(p.setEpochs)
	for _, l := range p.loops {
		if p.isWhole(l) && (l.total != total || !p.epochs.seen) { // the epochs say more than a bar of them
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
	case p.main != nil && !p.main.repeats && (!p.main.finished() || p.main.reports || !p.step.seen && !p.partEpoch.seen):
		return p.measureLoop(p.main)
	case p.partEpoch.seen && p.partEpoch.n <= p.setEpochs && p.setEpochs > 0:
		return measure{done: p.partEpoch.n / p.setEpochs, known: true, source: p.setEpochs, turn: p.partEpoch.n}
	}
	return measure{}
}

func (p *progress) measureLoop(l *loop) measure {
	done := l.n
	if l == p.main && l.bar && p.within != nil {
		done += p.withinDone
	}
	return measure{done: done / l.total, known: true, source: l.total, turn: l.n, loop: l}
}
