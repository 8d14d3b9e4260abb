package joblog

import (
	"bytes"
	"math"
	"strings"
	"time"
)

// count is a counter as one line gives it. A total of 0 is unknown.
type count struct {
	n, total float64
	seen     bool
}

// loopCount is a counter with a total that is not known to count epochs.
type loopCount struct {
	count
	bar      bool
	named    bool // as steps or batches
	ofEpochs bool // its label says "epochs"
	nested   bool // it was drawn below another bar
	// elapsed and left are as a bar prints them, or 0.
	elapsed, left time.Duration
}

type pair struct {
	word
	value   float64
	decimal bool
	// heading is the word, such as "test", under which the pair stands in its line.
	heading string
}

// facts is what one line says.
type facts struct {
	pairs []pair
	epoch count
	// partEpoch is an epoch with a decimal point, which counts the epochs that are done.
	partEpoch count
	step      count // without a total
	round     count
	loop      loopCount
	// epochs and steps are settings for the length of the job.
	epochs, steps float64
	// aside says that the line's loop validates, downloads or the like.
	aside bool
	// known says that a pair is a well-known metric, and bare that the line has nothing but pairs.
	known, bare bool
}

func (f *facts) counts() bool {
	return f.epoch.seen || f.partEpoch.seen || f.step.seen || f.round.seen || f.loop.bar || f.loop.named
}

// lineParser finds the facts of a line.
type lineParser struct {
	facts
	words dictionary
	line  []byte
	t     tokens
	// heading is the latest word for validation in the line, unless one for training came after it.
	heading  string
	loose    int // words that are not in a name
	literals int
	scratch  []byte
}

func (p *lineParser) parse(line []byte, t tokens) *facts {
	p.facts = facts{pairs: p.pairs[:0]}
	p.line, p.t = line, t
	p.heading = ""
	p.loose, p.literals = 0, 0
	for i := range t {
		switch tok := &t[i]; tok.kind {
		case name:
			p.readWord(i)
		case number:
			p.readNumber(i)
		case fraction:
			p.readFraction(i)
		}
	}
	p.settle()
	return &p.facts
}

func (p *lineParser) readWord(i int) {
	tok := &p.t[i]
	switch {
	case tok.is(validationWord):
		p.heading = tok.name
		if end := strings.IndexAny(tok.name, "_/."); end > 0 {
			p.heading = tok.name[:end]
		}
		if partSenses[p.heading]&validationWord == 0 {
			p.heading = ""
		}
	case tok.is(trainWord):
		p.heading = ""
	case tok.is(literalWord) && p.t.at(i-1).kind == colon:
		p.literals++
	}
	if !tok.is(fillerWord) {
		p.loose++
	}
}

// label is the word that a number belongs to.
type label struct {
	*token
	at        int
	explicit  bool // with a colon
	bracketed bool
}

func (p *lineParser) labelOf(i int) label {
	var l label
	t := p.t
	i--
	if t.at(i).char == '-' && t[i+1].gap == noGap && math.IsInf(t[i+1].value, 0) {
		t[i+1].value = math.Inf(-1)
		i--
	}
	for c := t.at(i).char; c == '[' || c == '(' || c == '#'; c = t.at(i).char {
		l.bracketed = true
		if i--; t.at(i).is(wrapperWord) {
			l.bracketed = false
			i--
		}
	}
	switch tok := t.at(i); {
	case tok.kind == colon, tok.is(linkWord) && t.at(i-1).isMetric(), tok.char == '|' && i <= 2 && len(t) <= i+3:
		l.explicit = true
		if i--; t.at(i).is(linkWord) || t.at(i).kind == colon {
			i--
		}
	}
	if t.at(i).char == ')' && t.at(i-2).char == '(' && t.at(i-3).kind == name { // Iter(train), Accuracy (%)
		i -= 3
	}
	l.token, l.at = t.at(i), i
	if l.kind != name {
		l.token = &noToken
	}
	return l
}

// nameOf joins the label to the words before it: "Val Pixel Acc".
func (p *lineParser) nameOf(l label) (w word, words int) {
	first := l.at
	for ; l.at-first < 3 && p.t[first].gap == oneSpace; first-- {
		before := p.t.at(first - 1)
		afterNumber := p.t.at(first-2).kind == number || p.t.at(first-2).kind == fraction
		if before.kind != name || before.is(fillerWord) || before.is(linkWord) && p.t.at(first-2).name != "number" ||
			before.is(unitWord) && afterNumber || strings.Contains(before.name, ".") {
			break
		}
	}
	inner := p.t.at(l.at + 2)
	qualified := p.t.at(l.at+1).char == '(' && inner.is(trainWord|validationWord) && p.t.at(l.at+3).char == ')'
	if first == l.at && !qualified {
		return l.word, 1
	}
	p.scratch = p.scratch[:0]
	if qualified {
		p.scratch = append(append(p.scratch, inner.name...), '_')
	}
	for _, part := range p.t[first:l.at] {
		p.scratch = append(append(p.scratch, part.name...), '_')
	}
	p.scratch = append(p.scratch, l.name...)
	return p.words.look(p.scratch), l.at - first + 1
}

func (p *lineParser) hasUnit(i int) bool {
	next := p.t.at(i + 1)
	isName := p.t.at(i+2).kind == colon || p.t.at(i+2).kind == number
	return next.is(unitWord) && next.gap == oneSpace && !isName || next.char == '*' && p.t.at(i+2).char != '*'
}

func (p *lineParser) readNumber(i int) {
	tok, next := &p.t[i], p.t.at(i+1)
	if tok.percent && (next.char == '|' && next.gap == noGap || next.kind == glyphs || next.kind == fraction) || p.hasUnit(i) {
		return // a bar's own figure, or an amount
	}
	l := p.labelOf(i)
	if l.kind != name {
		return
	}
	isCount := tok.whole && !tok.percent && tok.value >= 0
	if isCount && l.name == "for" && p.saysTrain(i) {
		p.readLength(next.sense, tok.value) // "training for 15 epochs"
		return
	}
	w, words := p.nameOf(l)
	switch {
	case w.is(epochsSetting|stepsSetting) && !tok.percent && !(l.is(counterWord) && next.is(linkWord)):
		p.readLength(w.sense, tok.value)
	case l.is(counterWord) && isCount:
		c := count{n: tok.value, seen: true}
		if total := p.t.at(i + 2); next.name == "of" && total.kind == number && total.whole {
			c.total = total.value
		}
		p.readCounter(l, c)
		p.loose -= words
	case l.is(epochWord) && !tok.percent:
		p.partEpoch = count{n: tok.value, seen: tok.value >= 0}
	case l.is(progressWord) && tok.percent && tok.value <= 100 && !p.loop.seen:
		p.readLoop(l.at, loopCount{count: count{tok.value, 100, true}, named: true})
	case l.is(trainWord) && isCount && next.char == '[' && p.t.at(i+2).kind == fraction: // Train: 3 [50/1251]
		p.epoch = count{n: tok.value, seen: true}
	case l.is(fillerWord|linkWord|counterWord) || l.bracketed && !l.explicit:
	case l.explicit || !tok.whole || tok.percent || l.isMetric():
		p.addPair(w, tok)
		p.loose -= words
	}
}

func (p *lineParser) saysTrain(before int) bool {
	for _, tok := range p.t[max(before-6, 0):before] {
		if tok.is(trainWord) {
			return true
		}
	}
	return false
}

func (p *lineParser) readLength(s sense, length float64) {
	switch {
	case !(length >= 1 && length < 1e12):
	case s&(epochsSetting|epochWord) != 0:
		p.epochs = length
	case s&(stepsSetting|stepWord) != 0:
		p.steps = length
	}
}

func (p *lineParser) addPair(w word, value *token) {
	decimal := !value.whole || value.percent
	if w.is(noiseWord) || len(w.name) > MaxNameBytes || w.name == "" || !decimal && len(p.pairs) == 0 && !p.counts() {
		return
	}
	p.pairs = append(p.pairs, pair{word: w, value: value.value, decimal: decimal, heading: p.heading})
}

func (p *lineParser) readCounter(l label, c count) {
	before := p.t.at(l.at - 1)
	inSentence := before.kind == name && l.gap == oneSpace && (before.is(bestWord|choreWord|settingWord) ||
		before.name == "at" || before.name == "from" || before.name == "in" || before.name == "last" || before.name == "per")
	switch {
	case c.total > 0 && c.n > c.total, inSentence && c.total == 0:
	case l.is(epochWord):
		if !p.epoch.seen {
			p.epoch = c
		}
	case l.is(roundWord):
		if c.total > 0 {
			p.round = c
		}
	case c.total > 0:
		p.readLoop(l.at, loopCount{count: c, named: true})
	case l.is(stepWord) && !p.step.seen && p.heading == "":
		p.step = c
	}
}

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
		case tok.kind != name || tok.is(metricWord) || strings.Contains(tok.name, ".") && !tok.is(choreWord):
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

// settle decides, now that the whole line is known, whether it reports or only lists settings.
func (p *lineParser) settle() {
	if p.literals >= 5 || p.literals >= 2 && !p.counts() {
		epochs := p.epochs
		if epochs == 0 && p.epoch.n > 1 {
			epochs = p.epoch.n
		}
		p.facts = facts{pairs: p.pairs[:0], epochs: epochs, steps: p.steps}
		return
	}
	for _, pair := range p.pairs {
		p.known = p.known || pair.isMetric() && (pair.decimal || p.counts())
	}
	p.bare = p.loose <= 0
	if p.known && !p.epoch.seen && p.epochs > 0 && !p.counts() { // "epochs: 3, loss: 0.2"
		p.epochs = 0
	}
}
