package joblog

import "bytes"

const (
	esc = 0x1b
	// longestSequence ends an escape sequence that binary output has begun by chance.
	longestSequence = 2048
)

// A move is something that a program does to the cursor. Each is named by its byte, or by the
// last letter of its escape sequence.
type move byte

const (
	newLine        move = '\n'
	carriageReturn move = '\r'
	backspace      move = '\b'
	up             move = 'A'
	down           move = 'B'
	right          move = 'C'
	left           move = 'D'
	upToStart      move = 'F'
	toColumn       move = 'G'
	eraseBelow     move = 'J'
	eraseLine      move = 'K'
)

// display is what a decoder draws on. The count of a move is 0 if the program gave none.
type display interface {
	text([]byte)
	move(m move, count int)
}

// decoder splits output into text and moves. It drops colours and all other control codes.
// The output may come in pieces of any size.
type decoder struct {
	state  decoderState
	count  int
	length int
}

type decoderState uint8

const (
	inText decoderState = iota
	afterEscape
	inControl // ESC [
	inString  // ESC ], as for a title or a link
)

func (d *decoder) decode(p []byte, to display) {
	for len(p) > 0 {
		if d.state != inText && p[0] != '\n' {
			d.continueSequence(p[0], to)
			p = p[1:]
			continue
		}
		d.state = inText
		n := 0
		for n < len(p) && (p[n] >= ' ' && p[n] != 0x7f || p[n] == '\t') {
			n++
		}
		if n > 0 {
			to.text(p[:n])
		}
		if n == len(p) {
			return
		}
		switch c := p[n]; move(c) {
		case newLine, carriageReturn, backspace:
			to.move(move(c), 0)
		case esc:
			*d = decoder{state: afterEscape}
		}
		p = p[n+1:]
	}
}

func (d *decoder) continueSequence(c byte, to display) {
	d.length++
	switch {
	case c == esc:
		*d = decoder{state: afterEscape}
	case d.length > longestSequence:
		d.state = inText
	case d.state == inString:
		if c == '\a' {
			d.state = inText
		}
	case d.state == afterEscape && c == '[':
		d.state = inControl
	case d.state == afterEscape && c == ']':
		d.state = inString
	case d.state == inControl && isDigit(c):
		d.count = min(d.count*10+int(c-'0'), MaxLineBytes)
	case c >= ' ' && c < '0', d.state == inControl && c >= ':' && c < '@': // more is to come
	default:
		if d.state == inControl && bytes.IndexByte([]byte("ABCDFGJK"), c) >= 0 {
			to.move(move(c), d.count)
		}
		d.state = inText
	}
}

func isDigit(c byte) bool { return c-'0' < 10 }

func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }
