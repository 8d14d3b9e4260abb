package joblog

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/devtop/devtop/internal/format/text"
)

// screenRows is how far up a program can move the cursor.
const screenRows = 64

// Screen turns output into the lines that a wide terminal would show: a progress bar that was
// drawn a thousand times is one line. The lines are valid UTF-8, and have no control characters.
type Screen struct {
	emit    func(line string)
	decoder decoder
	rows    [][]rune
	row     int
	column  int
	partial []byte // the start of a character whose end has not come yet
}

// NewScreen returns a screen that gives each line to emit once the cursor can no longer reach it.
func NewScreen(emit func(line string)) *Screen {
	return &Screen{emit: emit, rows: make([][]rune, 1, screenRows+1)}
}

// Write takes more output. It never fails.
func (s *Screen) Write(p []byte) (int, error) {
	s.decoder.decode(p, s)
	return len(p), nil
}

// Rest returns the lines that have not been emitted, as they are now.
func (s *Screen) Rest() []string {
	lines := make([]string, len(s.rows))
	for i, row := range s.rows {
		lines[i] = shown(row)
	}
	for len(lines) > s.row && lines[len(lines)-1] == "" {
		lines = lines[:len(lines)-1]
	}
	return lines
}

// Flush emits the lines above the cursor, for a reader who cannot wait. They can then no longer change.
func (s *Screen) Flush() {
	for s.row > 0 {
		s.scroll()
	}
}

func shown(row []rune) string { return strings.TrimRight(string(row), " ") }

func (s *Screen) text(p []byte) {
	if len(s.partial) > 0 {
		p = append(s.partial, p...)
		s.partial = nil
	}
	for len(p) > 0 && s.column < MaxLineBytes {
		if !utf8.FullRune(p) {
			s.partial = slices.Clone(p)
			return
		}
		r, size := utf8.DecodeRune(p)
		p = p[size:]
		if r == '\t' {
			s.column += 8 - s.column%8
		} else {
			s.put(text.Inert(r))
		}
	}
}

func (s *Screen) put(r rune) {
	row := s.rows[s.row]
	for len(row) <= s.column {
		row = append(row, ' ')
	}
	row[s.column] = r
	s.rows[s.row] = row
	s.column++
}

func (s *Screen) move(m move, count int) {
	s.partial = nil
	steps := max(count, 1)
	switch m {
	case newLine:
		s.column = 0
		if s.row++; s.row == len(s.rows) {
			s.rows = append(s.rows, nil)
		}
		if len(s.rows) > screenRows {
			s.scroll()
		}
	case carriageReturn:
		s.column = 0
	case backspace, left:
		s.column = max(s.column-steps, 0)
	case right:
		s.column = min(s.column+steps, MaxLineBytes)
	case toColumn:
		s.column = steps - 1
	case up:
		s.row = max(s.row-steps, 0)
	case upToStart:
		s.row, s.column = max(s.row-steps, 0), 0
	case down:
		s.row = min(s.row+steps, len(s.rows)-1)
	case eraseBelow:
		if count == 0 { // to clear the whole screen would lose what was logged
			s.rows = s.rows[:s.row+1]
			s.erase(0)
		}
	case eraseLine:
		s.erase(count)
	}
}

// erase clears the line from the cursor on (0), up to the cursor (1), or whole (2).
func (s *Screen) erase(part int) {
	row := s.rows[s.row]
	switch part {
	case 0:
		s.rows[s.row] = row[:min(s.column, len(row))]
	case 1:
		for i := range min(s.column+1, len(row)) {
			row[i] = ' '
		}
	default:
		s.rows[s.row] = row[:0]
	}
}

func (s *Screen) scroll() {
	s.emit(shown(s.rows[0]))
	s.rows = slices.Delete(s.rows, 0, 1)
	s.row--
}
