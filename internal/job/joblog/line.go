package joblog

import (
	"math"
	"slices"
	"strings"
)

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
	*p = lineParser{facts: facts{pairs: p.pairs[:0]}, words: p.words, line: line, t: t, scratch: p.scratch}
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
	case tok.is(validationWord) && partSenses()[tok.name] != 0:
		p.heading = tok.name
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
	if sign, value := t.at(i).char, &t[i+1]; (sign == '-' || sign == '+') && value.gap == noGap && !Value(value.value).Finite() {
		if i--; sign == '-' { // C prints -nan, too
			value.value = -math.Abs(value.value)
		}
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
	return next.is(unitWord) && next.gap == oneSpace && !isName || next.char == '*' && (p.t.at(i+2).kind == name || p.t.at(i+2).kind == number)
}

func (p *lineParser) readNumber(i int) {
	tok, next := &p.t[i], p.t.at(i+1)
	if tok.percent && (next.char == '|' && next.gap == noGap || next.kind == glyphs || next.kind == fraction) || p.hasUnit(i) {
		return // a bar's own figure, or an amount
	}
	l := p.labelOf(i)
	if tok.percent && (l.is(progressWord) || next.is(doneWord)) && !l.isMetric() {
		if tok.value >= 0 && tok.value <= 100 && !p.loop.seen {
			p.readLoop(i, loopCount{count: count{tok.value, 100, true}, named: true})
		}
		return
	}
	if l.kind != name {
		return
	}
	isCount := tok.whole && !tok.percent && tok.value >= 0
	if isCount && l.name == "for" && slices.ContainsFunc(p.t[max(i-6, 0):i], func(before token) bool { return before.is(trainWord) }) {
		p.readLength(next.sense, tok.value) // "training for 15 epochs"
		return
	}
	w, words := p.nameOf(l)
	switch {
	case w.is(epochsSetting|stepsSetting) && !tok.percent && (!l.is(counterWord) || !next.is(linkWord)):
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
	case l.is(trainWord) && isCount && next.char == '[' && p.t.at(i+2).kind == fraction: // Train: 3 [50/1251]
		p.epoch = count{n: tok.value, seen: true}
	case l.is(fillerWord|linkWord|counterWord) || l.bracketed && !l.explicit:
	case l.explicit || !tok.whole || tok.percent || l.isMetric():
		p.addPair(w, tok)
		p.loose -= words
	}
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
	if w.is(noiseWord) || len(w.name) > MaxNameBytes || w.name == "" || !decimal && len(p.pairs) == 0 && !p.counts() && !w.isMetric() {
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
			p.loop.outer = p.loop.named // "step 10/9000, epoch 0"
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
	p.bare = p.loose <= 0
	for _, pair := range p.pairs {
		// A whole number is more often a setting or a code: "precision: 16", "error 404".
		sure := pair.decimal || p.counts() || p.bare && (pair.is(validationWord) || pair.name == "loss")
		p.known = p.known || pair.isMetric() && sure
	}
}
