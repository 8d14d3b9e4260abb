package joblog

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// metric is one name's values so far.
type metric struct {
	word
	last Point
	// points has every stride-th value.
	points         []Point
	values, stride int
	// trained says that it was printed under no heading such as "Test:".
	trained bool
	// bad counts the latest values that were not finite. badFrom is the first of them.
	bad     int
	badFrom Point
}

func (m *metric) add(p Point) {
	if p.Value.Finite() {
		m.bad = 0
	} else if m.bad++; m.bad == 1 {
		m.badFrom = p
	}
	if m.values%m.stride == 0 && len(m.points) == MaxPoints-2 {
		for i := range len(m.points) / 2 {
			m.points[i] = m.points[2*i]
		}
		m.points, m.stride = m.points[:len(m.points)/2], 2*m.stride
	}
	if m.values%m.stride == 0 {
		m.points = append(m.points, p)
	}
	m.last = p
	m.values++
}

func (m *metric) series() Series {
	points := slices.Clone(m.points)
	if (m.values-1)%m.stride != 0 {
		points = append(points, m.last)
	}
	return Series{Name: m.name, Points: points}
}

// metrics holds every metric of a log.
type metrics struct {
	byName map[string]*metric
	// candidates has names that the reader does not know, from lines without a counter. One becomes
	// a metric when it has changed twice, which a setting does not do.
	candidates map[string]candidate
	lines      int
	// goodLine is the last line in which a loss was finite.
	goodLine int
}

type candidate struct {
	value   float64
	changes int
}

// accept reports whether the pairs of a line are metrics.
func (s *metrics) accept(f *facts) bool {
	if f.known {
		return true
	}
	accepted := false
	for _, p := range f.pairs {
		switch {
		case f.bare && s.byName[p.name] != nil:
			return true
		case !p.decimal || p.is(settingWord):
		case f.counts() && !f.aside:
			return true
		case f.bare:
			c, found := s.candidates[p.name]
			if found && c.value != p.value {
				c.changes++
			}
			if !found && len(s.candidates) == 4*MaxMetrics {
				clear(s.candidates)
			}
			s.candidates[p.name] = candidate{p.value, c.changes}
			accepted = accepted || c.changes >= 2
		}
	}
	return accepted
}

// add takes the pairs of a line. A bar repeats its values each time that it is drawn.
func (s *metrics) add(f *facts, at Point, words dictionary) {
	s.lines++
	at.Report = s.lines
	for _, p := range f.pairs {
		w := p.word
		if p.heading != "" && !p.is(validationWord|trainWord) && p.isMetric() {
			if plain := s.byName[p.name]; p.name == "loss" || plain != nil && plain.trained {
				w = words.look([]byte(p.heading + "_" + p.name))
			}
			if slices.ContainsFunc(f.pairs, func(other pair) bool { return other.name == w.name }) {
				w = p.word // "val loss 0.3, loss 0.2"
			}
		}
		m := s.find(w)
		if m == nil {
			continue
		}
		m.trained = m.trained || p.heading == ""
		at.Value = Value(p.value)
		if m.is(lossWord) && at.Value.Finite() {
			s.goodLine = s.lines
		}
		if !f.loop.bar || m.values == 0 || at.Value != m.last.Value {
			m.add(at)
		}
	}
}

func (s *metrics) find(w word) *metric {
	if m := s.byName[w.name]; m != nil || len(w.name) > MaxNameBytes {
		return m
	}
	if len(s.byName) == MaxMetrics && !s.makeRoom(w) {
		return nil
	}
	m := &metric{word: w, stride: 1}
	s.byName[w.name] = m
	return m
}

// makeRoom drops the metric that matters least, if the new one matters more.
func (s *metrics) makeRoom(newcomer word) bool {
	if !newcomer.isMetric() {
		return false
	}
	least := newcomer
	for _, m := range s.byName {
		if compareWords(m.word, least) > 0 {
			least = m.word
		}
	}
	delete(s.byName, least.name)
	return least != newcomer
}

func (s *metrics) last() Metrics {
	if len(s.byName) == 0 {
		return nil
	}
	last := make(Metrics, len(s.byName))
	for name, m := range s.byName {
		last[name] = m.last.Value
	}
	return last
}

func (s *metrics) history() []Series {
	all := slices.SortedStableFunc(maps.Values(s.byName), func(a, b *metric) int { return compareWords(a.word, b.word) })
	history := make([]Series, len(all))
	for i, m := range all {
		history[i] = m.series()
	}
	return history
}

// diverged finds the first loss that stopped being finite. One bad value may be a skipped step, so it counts only at the end.
func (s *metrics) diverged(ended bool) *Divergence {
	var first *metric
	for _, m := range s.byName {
		stayed := m.bad > 1 || m.bad == 1 && ended && (m.values > 1 || m.badFrom.Report+1 >= s.goodLine)
		if !stayed || !m.is(lossWord) || !m.isMetric() || m.is(bestWord) {
			continue
		}
		if first == nil || cmp.Or(cmp.Compare(m.badFrom.Report, first.badFrom.Report), strings.Compare(m.name, first.name)) < 0 {
			first = m
		}
	}
	if first == nil {
		return nil
	}
	return &Divergence{Metric: first.name, Progress: first.badFrom.Progress}
}
