package canvas

import (
	"slices"

	"github.com/charmbracelet/x/ansi"
)

// leastSlide is how many cells a slide must save to be worth its own bytes.
const leastSlide = 6

// unknown is a cell that differs from every other, and so is sent.
var unknown = cell{char: -1}

// slide has the terminal move each stretch of line y that has gone one cell to the left, as a
// graph does, and makes the same move in before. Deleting a cell pulls in the rest of the line,
// and inserting one at the stretch's end pushes the rest back.
func (p *pen) slide(y int, line, before []cell) {
	if slices.ContainsFunc(before, func(c cell) bool { return c.char == 0 }) {
		return // it might cut a wide character in two
	}
	for from := 0; from < len(line); from++ {
		to, saved := from, 0
		for ; to+1 < len(line) && line[to] == before[to+1]; to++ {
			if line[to] != before[to] {
				saved++
			}
		}
		if saved >= leastSlide {
			p.jumpTo(from, y)
			p.out = append(p.out, ansi.DeleteCharacter(1)...)
			p.jumpTo(to, y)
			p.out = append(p.out, ansi.InsertCharacter(1)...)
			copy(before[from:to], before[from+1:])
			before[to] = unknown // terminals disagree on an inserted cell's colour
		}
		from = to
	}
}
