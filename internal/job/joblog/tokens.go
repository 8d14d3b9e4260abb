package joblog

import (
	"bytes"
	"math"
	"strconv"
	"unicode"
	"unicode/utf8"
)

type kind uint8

const (
	nothing  kind = iota // before the start of a line, and past its end
	name                 // a word
	number               // 0.31, 1e-4, 91.2%, nan
	fraction             // 3/10
	figure               // any other run of digits: a date, a time, 5.1GiB
	colon                // or an equals sign
	glyphs               // the blocks and lines that bars are drawn with
	mark                 // any other character
)

type token struct {
	word
	value, total float64
	start, end   int
	kind         kind
	char         byte // of a mark or a colon
	gap          uint8
	whole        bool // a number without a point or an exponent
	percent      bool
}

// The gaps before a token. Only words with a single space between them make one name.
const (
	noGap = iota
	oneSpace
	wideGap
)

type tokens []token

var noToken token

func (t tokens) at(i int) *token {
	if uint(i) < uint(len(t)) {
		return &t[i]
	}
	return &noToken
}

// split appends the tokens of a line. Quotes are gaps, so JSON reads like any other line.
func (t tokens) split(line []byte, words dictionary) tokens {
	gap := uint8(wideGap)
	for i := 0; i < len(line); {
		c := line[i]
		switch c {
		case ' ':
			gap = min(gap+1, wideGap)
			i++
			continue
		case '\t', '"', '\'':
			gap = wideGap
			i++
			continue
		}
		t = append(t, token{start: i, end: i + 1, gap: gap})
		next := &t[len(t)-1]
		switch {
		case isLetter(c) || c == '_':
			next.readWord(line, words)
		case startsNumber(line, i):
			next.readNumber(line)
		case c == ':' || c == '=':
			next.kind, next.char = colon, c
		case c < utf8.RuneSelf:
			next.kind, next.char = mark, c
		default:
			next.readWide(line, words)
		}
		i, gap = next.end, noGap
	}
	return t
}

func byteAt(line []byte, i int) byte {
	if uint(i) < uint(len(line)) {
		return line[i]
	}
	return 0
}

func isAlphanumeric(c byte) bool { return isLetter(c) || isDigit(c) }

func skipDigits(line []byte, i int) int {
	for i < len(line) && isDigit(line[i]) {
		i++
	}
	return i
}

func skipSpaces(line []byte, i int) int {
	for i < len(line) && line[i] == ' ' {
		i++
	}
	return i
}

func startsNumber(line []byte, i int) bool {
	c := line[i]
	return isDigit(c) || (c == '-' || c == '+' || c == '.') && isDigit(byteAt(line, i+1)) && !isAlphanumeric(byteAt(line, i-1)) && byteAt(line, i-1) != c
}

func (t *token) readWide(line []byte, words dictionary) {
	r, size := utf8.DecodeRune(line[t.start:])
	t.kind, t.end = mark, t.start+size
	switch {
	case r == '│' || r == '┃':
		t.char = '|'
	case r == '：':
		t.kind, t.char = colon, ':'
	case r >= '─' && r <= '▟':
		t.kind = glyphs
		for t.end+2 < len(line) && line[t.end] == 0xe2 && line[t.end+1] >= 0x94 && line[t.end+1] <= 0x96 {
			t.end += 3
		}
	case unicode.IsLetter(r):
		t.readWord(line, words)
	}
}

func (t *token) readWord(line []byte, words dictionary) {
	i := t.start
scan:
	for i < len(line) {
		switch c := line[i]; {
		case isLetter(c) || c == '_':
			i++
		case isDigit(c):
			if n := i - t.start; (n == 4 || n == 5) && isLetter(line[i-1]) && words.look(line[t.start:i]).is(epochWord|stepWord) {
				break scan // Epoch3/10
			}
			i++
		case c == '/' || c == '.' || c == '-' || c == '@' || c == '\'':
			if !isAlphanumeric(byteAt(line, i+1)) {
				break scan
			}
			i++
		case c >= utf8.RuneSelf:
			r, size := utf8.DecodeRune(line[i:])
			if !unicode.IsLetter(r) {
				break scan
			}
			i += size
		default:
			break scan
		}
	}
	t.end = i
	t.kind, t.word = name, words.look(line[t.start:i])
	switch t.name {
	case "nan", "nan.0":
		t.kind, t.value = number, math.NaN()
	case "inf", "inf.0", "infinity":
		t.kind, t.value = number, math.Inf(1)
	}
}

func (t *token) readNumber(line []byte) {
	i := skipThousands(line, t.start, skipDigits(line, t.start+1))
	t.whole = line[t.start] != '.'
	if next := byteAt(line, i+1); t.whole && byteAt(line, i) == '.' && (isDigit(next) || next == 'e' && !isLetter(byteAt(line, i+2))) { // NumPy prints 1.e-05
		i, t.whole = skipDigits(line, i+1), false
	}
	if byteAt(line, i)|0x20 == 'e' {
		digits := i + 1
		if c := byteAt(line, digits); c == '-' || c == '+' {
			digits++
		}
		if end := skipDigits(line, digits); end > digits {
			i, t.whole = end, false
		}
	}
	t.kind, t.end = number, i
	if slash := skipSpaces(line, i); t.whole && byteAt(line, slash) == '/' {
		if start := skipSpaces(line, slash+1); isDigit(byteAt(line, start)) {
			t.kind, t.end = fraction, skipThousands(line, start, skipDigits(line, start))
			t.total = parse(line[start:t.end])
		}
	}
	if end := skipFigure(line, t.end); end > t.end {
		t.kind, t.end = figure, end
		return
	}
	if t.kind == number && t.whole && mayHaveDecimalComma(line, t.start, i) {
		t.kind, t.end = figure, skipFigure(line, i+1)
		return
	}
	t.value = parse(line[t.start:i])
	if sign := skipSpaces(line, t.end); t.kind == number && sign <= t.end+1 && byteAt(line, sign) == '%' {
		t.percent, t.end = true, sign+1
	}
}

// mayHaveDecimalComma is true of the 0 in "loss: 0,31", which may also start a list, and false in a row of CSV.
func mayHaveDecimalComma(line []byte, start, end int) bool {
	if byteAt(line, end) != ',' || !isDigit(byteAt(line, end+1)) || start == 0 || line[start-1] == ',' {
		return false
	}
	after := skipDigits(line, end+1)
	return byteAt(line, after) != '.' && byteAt(line, after) != ',' || !isDigit(byteAt(line, after+1))
}

// skipThousands goes on from the end of a number's first digits, over groups such as ",000" or "_000".
func skipThousands(line []byte, start, i int) int {
	if i-start > 3 || line[start] == '0' || line[start] == '.' {
		return i
	}
	for (byteAt(line, i) == ',' || byteAt(line, i) == '_') && skipDigits(line, i+1) == i+4 {
		i += 4
	}
	return i
}

// skipFigure goes over what makes a number into something else: a unit, or more of a date or a time.
func skipFigure(line []byte, i int) int {
	for i < len(line) {
		c := line[i]
		joins := (c == ':' || c == '.' || c == '-' || c == '/') && isDigit(byteAt(line, i+1))
		isRate := c == '/' && isLetter(line[i-1]) && isLetter(byteAt(line, i+1)) // 8.2it/s
		if !joins && !isRate && !isAlphanumeric(c) {
			break
		}
		i++
	}
	return i
}

func parse(digits []byte) float64 {
	if bytes.IndexByte(digits, ',') >= 0 {
		digits = bytes.ReplaceAll(digits, []byte(","), nil)
	}
	value, _ := strconv.ParseFloat(string(digits), 64) // out of range is infinite
	return value
}
