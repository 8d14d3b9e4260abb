package joblog

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

const (
	maxHeaders = 4
	maxColumns = 32
	separators = "|,│┃"
)

// tables reads metrics that stand in columns under a line of names. It rewrites each row as
// "name=value" pairs, which then read like any other line.
type tables struct {
	headers []header // the latest is last
	cells   [][]byte
	row     []byte
}

type header struct {
	names []string
	// fresh says that no row has come yet. Of rows that start with a word, only the first is read:
	// it is the total, and those below it are for one class each.
	fresh bool
}

// rewrite returns the line as pairs if it is a row, or else nil.
func (s *tables) rewrite(line []byte, t tokens) []byte {
	end := len(line)
	numbers, metrics := 0, 0
	for i := range t {
		tok := &t[i]
		if tok.kind == colon {
			if !t.at(i + 1).percent {
				return nil
			}
			end = tok.start // a bar follows
			break
		}
		if tok.kind == number || tok.kind == fraction {
			numbers++
		} else if tok.isMetric() || i == 0 && tok.is(epochWord) && len(t) > 3 {
			metrics++
		}
	}
	switch {
	case numbers == 0 && metrics > 0:
		s.readHeader(line[:end])
	case numbers >= 2 && metrics == 0 && len(s.headers) > 0:
		return s.readRow(line[:end], line[end:])
	}
	return nil
}

func (s *tables) split(line []byte) [][]byte {
	parts := unicode.IsSpace
	switch {
	case bytes.ContainsAny(line, separators):
		parts = func(r rune) bool { return strings.ContainsRune(separators, r) }
	case bytes.Contains(bytes.TrimSpace(line), []byte("\t")):
		parts = func(r rune) bool { return r == '\t' }
	}
	s.cells = s.cells[:0]
	for cell := range bytes.FieldsFuncSeq(line, parts) {
		if cell = bytes.TrimSpace(cell); len(cell) > 0 && len(s.cells) <= maxColumns {
			s.cells = append(s.cells, cell)
		}
	}
	return s.cells
}

func (s *tables) readHeader(line []byte) {
	cells := s.split(line)
	inColumns := bytes.ContainsAny(line, separators+"\t") || bytes.Contains(bytes.TrimSpace(line), []byte("  "))
	if len(cells) < 2 || len(cells) > maxColumns || !inColumns && !bytes.EqualFold(cells[0], []byte("epoch")) {
		return
	}
	names := make([]string, len(cells))
	for i, cell := range cells {
		if len(cell) > MaxNameBytes || wordSenses()[string(cell)]&(fillerWord|linkWord) != 0 {
			return // a sentence
		}
		names[i] = string(cell)
		if !bytes.Contains(cell, []byte("(")) { // the end of "Box(P  R  mAP50)"
			names[i] = strings.TrimSuffix(names[i], ")")
		}
	}
	s.headers = slices.DeleteFunc(s.headers, func(h header) bool { return slices.Equal(h.names, names) })
	if len(s.headers) == maxHeaders {
		s.headers = slices.Delete(s.headers, 0, 1)
	}
	s.headers = append(s.headers, header{names: names, fresh: true})
}

func (s *tables) readRow(line, bar []byte) []byte {
	cells := s.split(line)
	for i := len(s.headers) - 1; i >= 0; i-- {
		h := &s.headers[i]
		if len(h.names) != len(cells) || !h.fresh && !isDigit(cells[0][0]) {
			continue
		}
		h.fresh = false
		s.row = s.row[:0]
		for column, cell := range cells {
			if _, err := strconv.ParseFloat(string(cell), 64); err == nil || isDigit(cell[0]) {
				s.row = append(append(s.row, h.names[column]...), '=')
				s.row = append(append(s.row, cell...), ", "...)
			}
		}
		s.row = append(s.row, bar...)
		return s.row
	}
	return nil
}
