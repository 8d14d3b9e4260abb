// Package canvas is a grid of terminal cells. Whatever is drawn on it is clipped and inert, and
// two grids give the bytes that turn one into the other.
package canvas

import (
	"slices"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"github.com/devtop/devtop/internal/format/text"
)

// Ink is the index of a colour in a [Palette]. Zero is the usual text or background.
type Ink uint8

// Style is the look of a cell.
type Style struct {
	Fg, Bg        Ink
	Bold, Reverse bool
}

// Palette says how inks and symbols reach one terminal.
type Palette struct {
	// Fg and Bg hold each ink's SGR parameters, such as "38;5;75", or "" for the terminal's own.
	Fg, Bg []string
	// Substitutes replaces symbols that the terminal may lack.
	Substitutes map[rune]rune
}

type cell struct {
	char  rune // 0 in the right half of a wide character
	mark  rune // a combining mark, or 0
	style Style
}

var blank = cell{char: ' '}

// Canvas is a screenful of cells. The zero value is empty.
type Canvas struct {
	width, height int
	cells         []cell
	palette       *Palette
	runs          []run // kept between diffs for its memory
}

// Reset blanks the canvas at a size, reusing its memory, and returns all of it to draw on.
func (c *Canvas) Reset(width, height int, palette *Palette) Area {
	c.width = max(width, 0)
	c.height = max(height, 0)
	c.palette = palette
	c.cells = slices.Grow(c.cells[:0], c.width*c.height)[:c.width*c.height]
	if len(c.cells) > 0 {
		c.cells[0] = blank
		for filled := 1; filled < len(c.cells); filled *= 2 {
			copy(c.cells[filled:], c.cells[:filled])
		}
	}
	return Area{canvas: c, W: c.width, H: c.height}
}

func (c *Canvas) line(y int) []cell { return c.cells[y*c.width : (y+1)*c.width] }

// Area is a part of a canvas, with its own origin. Drawing never leaves it.
type Area struct {
	canvas *Canvas
	x, y   int
	W, H   int
}

// Bounds returns the area in its own coordinates.
func (a Area) Bounds() Rect { return Rect{W: a.W, H: a.H} }

// Palette returns what the terminal can show.
func (a Area) Palette() *Palette { return a.canvas.palette }

// Sub returns the part of a that lies in r.
func (a Area) Sub(r Rect) Area {
	x, y := max(r.X, 0), max(r.Y, 0)
	return Area{a.canvas, a.x + x, a.y + y, max(min(r.X+r.W, a.W)-x, 0), max(min(r.Y+r.H, a.H)-y, 0)}
}

// Line returns width cells of line y, from x on.
func (a Area) Line(x, y, width int) Area { return a.Sub(Rect{x, y, width, 1}) }

// Put draws one of the program's own symbols, which must be one cell wide.
func (a Area) Put(x, y int, char rune, style Style) {
	if x < 0 || y < 0 || x >= a.W || y >= a.H {
		return
	}
	if char > unicode.MaxASCII && a.canvas.palette.Substitutes != nil {
		if substitute, ok := a.canvas.palette.Substitutes[char]; ok {
			char = substitute
		}
	}
	if char == ' ' && !style.Reverse {
		style = Style{Bg: style.Bg}
	}
	line, x := a.canvas.line(a.y+y), a.x+x
	// Half of a wide character cannot be shown.
	if line[x].char == 0 && x > 0 {
		line[x-1] = blank
	}
	if x+1 < len(line) && line[x+1].char == 0 {
		line[x+1] = blank
	}
	line[x] = cell{char: char, style: style}
}

// Fill covers the area with one symbol.
func (a Area) Fill(char rune, style Style) {
	for y := range a.H {
		for x := range a.W {
			a.Put(x, y, char, style)
		}
	}
}

// Restyle changes the style of every cell.
func (a Area) Restyle(change func(Style) Style) {
	if a.W == 0 {
		return
	}
	for y := range a.H {
		line := a.canvas.line(a.y + y)[a.x : a.x+a.W]
		for x := range line {
			line[x].style = change(line[x].style)
		}
	}
}

// Text draws any text from x on and returns where it ends. Text that is cut off ends in an ellipsis.
func (a Area) Text(x, y int, s string, style Style) int {
	if x < 0 || y < 0 || y >= a.H || x >= a.W {
		return x
	}
	line, last := a.canvas.line(a.y + y)[a.x:], -1
	for _, char := range s {
		char = text.Inert(char)
		width := runeWidth(char)
		switch {
		case width == 0:
			// A variation selector would change the width in some terminals and not in others.
			if last >= 0 && line[last].mark == 0 && !unicode.Is(unicode.Variation_Selector, char) && unicode.Is(unicode.Mn, char) {
				line[last].mark = char
			}
			continue
		case x+width > a.W:
			a.Put(a.W-1, y, '…', style)
			return a.W
		case width == 2:
			a.Put(x+1, y, ' ', style)
			a.Put(x, y, char, style)
			line[x+1] = cell{style: style}
		default:
			a.Put(x, y, char, style)
		}
		last, x = x, x+width
	}
	return x
}

// Right draws text so that it ends at end, and returns where it starts.
func (a Area) Right(end, y int, s string, style Style) int {
	start := max(end-Width(s), 0)
	a.Line(0, y, end).Text(start, 0, s, style)
	return start
}

// Width returns the cells that [Area.Text] needs for s.
func Width(s string) int {
	width := 0
	for _, char := range s {
		if char <= unicode.MaxASCII { // it takes one cell, and so does any stand-in
			width++
		} else {
			width += runeWidth(text.Inert(char))
		}
	}
	return width
}

func runeWidth(char rune) int {
	if surelyNarrow(char) {
		return 1
	}
	return min(ansi.StringWidth(string(char)), 2)
}

// surelyNarrow covers Latin letters, box drawing, blocks, shapes and braille.
func surelyNarrow(char rune) bool {
	return char < 0x300 || char >= 0x2500 && char < 0x25fd || char >= 0x2800 && char <= 0x28ff
}

// String returns the canvas as lines of text with their colours.
func (c *Canvas) String() string {
	lines := make([]string, c.height)
	for y := range lines {
		p := pen{palette: c.palette}
		for _, cell := range c.line(y) {
			p.draw(cell)
		}
		if p.ink != (inkState{}) {
			p.out = append(p.out, ansi.ResetStyle...)
		}
		lines[y] = string(p.out)
	}
	return strings.Join(lines, "\n")
}
