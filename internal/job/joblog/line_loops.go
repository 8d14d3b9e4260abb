package joblog

import (
	"bytes"
	"strings"
	"time"
)

func (p *lineParser) readFraction(i int) {
	tok, next := &p.t[i], p.t.at(i+1)
	c := count{tok.value, tok.total, true}
	l := p.labelOf(i)
	isDate := c.total <= 31 && next.kind == figure && next.gap == oneSpace && bytes.Count(p.line[next.start:next.end], []byte(":")) == 2
	switch {
	case c.total == 0 || c.n < 0 || c.n > c.total || c.total > 1e12:
	case l.is(counterWord) && !p.followsBar(i):
		p.readCounter(l, c)
	case p.followsBar(i) || p.leadsBar(i):
		p.readBar(i, c)
	case l.isMetric() && !l.bracketed:
		if share := p.t.at(i + 2); next.char == '(' && share.percent { // Accuracy: 9871/10000 (99%)
			w, _ := p.nameOf(l)
			p.addPair(w, share)
		}
	case isDate || p.hasUnit(i):
	case l.is(settingWord|noiseWord) && !l.bracketed || l.name == "counter" || len(p.pairs) > 0 && (l.kind == name || p.t.at(i-2).percent):
		// "rank 1/8", or one more result: "loss 0.3, patience 2/5"
	case p.loop.seen && !p.loop.named && !p.loop.bar && !p.epoch.seen: // [3/25][10/782]
		p.epoch, p.loop.count = p.loop.count, c
	default:
		p.readLoop(i, loopCount{count: c})
	}
}

func (p *lineParser) followsBar(i int) bool {
	before := p.t.at(i - 1)
	timed := p.t.at(i+1).char == '[' && p.t.at(i+2).kind == figure && p.t.at(i+3).char == '<'
	return timed || before.kind == glyphs || before.percent && before.gap != noGap && p.t[i].gap == oneSpace
}

// leadsBar reports whether a bar comes after the fraction, or only the time does: "30/30 - 2s".
func (p *lineParser) leadsBar(i int) bool {
	next, then := p.t.at(i+1), p.t.at(i+2)
	return next.kind == glyphs || next.char == '[' && (then.char == '=' || then.char == '.' || then.char == '>') ||
		i == 0 && next.char == '-' && then.kind == figure
}

func (p *lineParser) readBar(i int, c count) {
	if !p.followsBar(i) && i > 0 && !p.epoch.seen && p.t[i-1].kind == name {
		return
	}
	if p.loop.seen && !p.loop.bar && !p.loop.named && !p.epoch.seen && p.loop.total != c.total { // "3/15 ... 9/85"
		p.epoch = p.loop.count
	}
	p.loop = loopCount{}
	bar := loopCount{count: c, bar: true}
	if p.t.at(i+3).char == '<' {
		bar.elapsed, bar.left = p.clock(i+2), p.clock(i+4)
	}
	for _, tok := range p.t[:i] {
		bar.ofEpochs = bar.ofEpochs || tok.is(epochWord) && !p.epoch.seen
	}
	p.readLoop(i, bar)
	p.aside = p.aside || p.t.at(0).name == "map" || i == 0 && !p.namesMetricAfter(i)
}

func (p *lineParser) namesMetricAfter(i int) bool {
	for ; i < len(p.t); i++ {
		if p.t[i].kind == name && p.t[i].name != "eta" && p.t.at(i+1).kind == colon {
			return true
		}
	}
	return false
}

// readLoop takes the line's first loop. The words before it say whether it is the job's own work.
func (p *lineParser) readLoop(at int, loop loopCount) {
	if p.loop.seen && (p.loop.named || p.loop.bar || !loop.named) {
		return
	}
	if p.loop.seen && !p.epoch.seen && p.loop.total != loop.total { // [3/25] step 10/782
		p.epoch = p.loop.count
	}
	p.loop, p.aside = loop, false
	for i := max(at-24, 0); i < at; i++ {
		switch tok := &p.t[i]; {
		case tok.kind != name || tok.is(metricWord) || p.t.at(i+1).is(metricWord) || strings.Contains(tok.name, ".") && !tok.is(choreWord):
		case tok.is(choreWord):
			p.aside = true
			return
		case tok.is(validationWord):
			p.aside = true
		case tok.is(trainWord):
			p.aside = false
		}
	}
}

// clock reads a time such as 1:02:03, or returns 0.
func (p *lineParser) clock(i int) time.Duration {
	tok := p.t.at(i)
	if tok.kind != figure || tok.end-tok.start > 10 {
		return 0
	}
	seconds, part := 0, 0
	for _, c := range p.line[tok.start:tok.end] {
		switch {
		case c == ':':
			seconds, part = (seconds+part)*60, 0
		case isDigit(c):
			part = part*10 + int(c-'0')
		default:
			return 0
		}
	}
	return time.Duration(min(seconds+part, 1e9)) * time.Second
}
