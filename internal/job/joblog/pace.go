package joblog

import (
	"slices"
	"sort"
	"time"
)

const (
	maxMarks = 128
	// shortestSpan is how long a job must be watched before its pace is believed.
	shortestSpan = 2 * time.Second
	longestLeft  = 365 * 24 * time.Hour
)

type milestone struct {
	at   time.Time
	done float64
}

// pace holds when a job got how far. Older milestones are kept more thinly.
type pace []milestone

func (p *pace) add(m milestone) {
	marks := *p
	if n := len(marks); n > 0 && !m.at.After(marks[n-1].at) {
		marks[n-1].done = m.done
		return
	}
	if len(marks) == maxMarks {
		// The one whose neighbours are closest in time says least.
		closest := 1
		for i := 2; i < len(marks)-1; i++ {
			if marks[i+1].at.Sub(marks[i-1].at) < marks[closest+1].at.Sub(marks[closest-1].at) {
				closest = i
			}
		}
		*p = slices.Delete(marks, closest, closest+1)
	}
	*p = append(*p, m)
}

// end goes by the last two thirds of the work so far, since a job starts slowly.
func (p pace) end() (time.Time, bool) {
	if len(p) < 2 {
		return time.Time{}, false
	}
	last := p[len(p)-1]
	third := p[0].done + (last.done-p[0].done)/3
	from := p[min(sort.Search(len(p), func(i int) bool { return p[i].done >= third }), len(p)-2)]
	if last.at.Sub(p[0].at) < shortestSpan || last.done <= from.done {
		return time.Time{}, false
	}
	left := last.at.Sub(from.at).Seconds() * (1 - last.done) / (last.done - from.done)
	return last.at.Add(time.Duration(left * float64(time.Second))), left < longestLeft.Seconds()
}

// estimate says when a job will end.
type estimate struct {
	last measure
	// turns has the start of each epoch. It is the better guide, as it takes in the validation between them.
	turns, all pace
}

func (e *estimate) see(m measure, now time.Time) {
	if !m.known || m.source != e.last.source || m.done < e.last.done-0.1 {
		e.turns, e.all = e.turns[:0], e.all[:0]
	}
	if m.known && (len(e.all) == 0 || m.turn != e.last.turn) {
		e.turns.add(milestone{now, m.done})
	}
	if m.known && (len(e.all) == 0 || m.done > e.last.done) {
		e.all.add(milestone{now, m.done})
	}
	e.last = m
}

// end is false if the job is late by every guide.
func (e *estimate) end(now time.Time) (time.Time, bool) {
	for _, p := range [...]pace{e.turns, e.all} {
		if end, known := p.end(); known && end.After(now) {
			return end, true
		}
	}
	if l := e.last.loop; l != nil && l.left > 0 && l.left < longestLeft {
		end := l.moved.Add(l.left)
		return end, end.After(now)
	}
	return time.Time{}, false
}
