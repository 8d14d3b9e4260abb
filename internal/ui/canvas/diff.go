package canvas

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

// maxRewrite is the most unchanged cells that are cheaper to write again than to jump over.
const maxRewrite = 3

// AppendDiff appends the bytes that turn a terminal showing old into c. It starts and ends with the
// terminal's own colours, and relies on automatic wrapping being off. It uses old up.
func (c *Canvas) AppendDiff(out []byte, old *Canvas) []byte {
	p := pen{out: out, palette: c.palette, x: -1, y: -1}
	if old.width != c.width || old.height != c.height || old.palette != c.palette {
		p.out, old = append(p.out, ansi.EraseEntireScreen...), nil
	}
	c.runs = c.runs[:0]
	for y := range c.height {
		if old == nil {
			c.findRuns(y, nil)
		} else if line, before := c.line(y), old.line(y); !slices.Equal(line, before) {
			if c.palette.Substitutes == nil { // a terminal that lacks our symbols may be too old to slide
				p.slide(y, line, before)
			}
			c.findRuns(y, before)
		}
	}
	if old != nil {
		// A jump costs fewer bytes than a change of colour, so each colour is sent once.
		slices.SortStableFunc(c.runs, func(a, b run) int {
			return cmp.Or(strings.Compare(c.palette.Fg[a.style.Fg], c.palette.Fg[b.style.Fg]), cmp.Compare(a.style.Bg, b.style.Bg))
		})
	}
	for _, r := range c.runs {
		line := c.line(int(r.y))
		for x := int(r.from); x < int(r.to); x++ {
			if line[x].char != 0 {
				p.moveTo(x, int(r.y), line)
				p.draw(line[x])
			}
		}
	}
	if p.ink != (inkState{}) {
		p.out = append(p.out, ansi.ResetStyle...)
	}
	return p.out
}

// run is neighbouring cells of one style that have to be sent.
type run struct {
	y, from, to int32
	style       Style
}

// findRuns adds what differs in line y from before, or from an erased line if that is nil.
func (c *Canvas) findRuns(y int, before []cell) {
	for x, cell := range c.line(y) {
		if before != nil && cell == before[x] || before == nil && cell == blank && c.palette.Bg[0] == "" {
			continue
		}
		if n := len(c.runs); n > 0 {
			last := &c.runs[n-1]
			if int(last.y) == y && int(last.to) == x && (cell.style == last.style || cell.char == ' ') {
				last.to++
				continue
			}
		}
		c.runs = append(c.runs, run{int32(y), int32(x), int32(x + 1), cell.style})
	}
}

type inkState struct {
	fg, bg        string
	bold, reverse bool
}

// pen tracks the terminal's cursor and colours, so as to send only what changes.
type pen struct {
	out     []byte
	palette *Palette
	ink     inkState
	x, y    int // negative if not known
}

func (p *pen) moveTo(x, y int, line []cell) {
	if y != p.y || p.x < 0 || x < p.x || x-p.x > maxRewrite || !p.canRewrite(line[p.x:x]) {
		p.jumpTo(x, y)
		return
	}
	for _, cell := range line[p.x:x] {
		p.out = append(p.out, byte(cell.char))
	}
	p.x = x
}

func (p *pen) jumpTo(x, y int) {
	if y != p.y || p.x < 0 || x < p.x {
		p.out = strconv.AppendInt(append(p.out, "\x1b["...), int64(y+1), 10)
		p.out = append(strconv.AppendInt(append(p.out, ';'), int64(x+1), 10), 'H')
	} else if x > p.x {
		p.out = append(strconv.AppendInt(append(p.out, "\x1b["...), int64(x-p.x), 10), 'C')
	}
	p.x, p.y = x, y
}

func (p *pen) canRewrite(cells []cell) bool {
	for _, cell := range cells {
		if cell.char == 0 || cell.char >= utf8.RuneSelf || cell.mark != 0 || p.inkFor(cell) != p.ink {
			return false
		}
	}
	return true
}

func (p *pen) inkFor(c cell) inkState {
	ink := inkState{p.palette.Fg[c.style.Fg], p.palette.Bg[c.style.Bg], c.style.Bold, c.style.Reverse}
	if c.char == ' ' && c.mark == 0 && !ink.reverse {
		ink.fg, ink.bold = p.ink.fg, p.ink.bold // neither shows on a space
	}
	return ink
}

func (p *pen) draw(c cell) {
	if c.char == 0 {
		return
	}
	p.setInk(p.inkFor(c))
	p.out = utf8.AppendRune(p.out, c.char)
	p.x++
	if c.mark != 0 {
		p.out = utf8.AppendRune(p.out, c.mark)
	}
	// Terminals disagree on the width of other characters, so the next cell is addressed outright.
	if c.mark != 0 || !surelyNarrow(c.char) {
		p.x = -1
	}
}

func (p *pen) setInk(ink inkState) {
	if ink == p.ink {
		return
	}
	p.out = append(p.out, "\x1b["...)
	p.parameter(ink.fg != p.ink.fg, ink.fg != "", ink.fg, "39")
	p.parameter(ink.bg != p.ink.bg, ink.bg != "", ink.bg, "49")
	p.parameter(ink.bold != p.ink.bold, ink.bold, "1", "22")
	p.parameter(ink.reverse != p.ink.reverse, ink.reverse, "7", "27")
	p.out[len(p.out)-1] = 'm'
	p.ink = ink
}

func (p *pen) parameter(changed, on bool, set, unset string) {
	if !on {
		set = unset
	}
	if changed {
		p.out = append(append(p.out, set...), ';')
	}
}
