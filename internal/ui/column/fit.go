// Package column fits the columns of a table to a width, and orders their values.
// The tables themselves are in package screen.
package column

import "slices"

const (
	// Extra is the first priority of the columns that show only once the others have their good width.
	Extra = 100
	// Rest is the width of a column that takes all the room left over.
	Rest = 1 << 20
	// restShare is how many spare cells such a column gets for each one that another column gets.
	restShare = 4
)

// Size says how a column gives way when room is short.
type Size struct {
	// Width is what it would like. With none, it is left out.
	Width int
	// Min is the least width that is of use. With none, the column is whole or left out.
	Min int
	// Good is the width that it grows to before any further Extra column shows.
	Good int
	// Priority 0 always shows. Higher ones are left out sooner, and equal ones together.
	Priority int
	// From is the narrowest table that has room for it.
	From int
}

func (s Size) least() int {
	if s.Min == 0 {
		return s.Width
	}
	return min(s.Min, s.Width)
}

// Fit returns each column's width in a table of that width, with gap cells between columns.
// A column that is left out gets 0. Only those of priority 0 can overflow the table.
func Fit(sizes []Size, width, gap int) []int {
	f := fitting{sizes: sizes, widths: make([]int, len(sizes)), spare: width + gap}
	var priorities []int
	for _, s := range sizes {
		priorities = append(priorities, s.Priority)
	}
	slices.Sort(priorities)
	for _, priority := range slices.Compact(priorities) {
		if priority >= Extra {
			f.grow(func(s Size) int { return min(s.Good, s.Width) })
		}
		shows := func(s Size) bool { return s.Priority == priority && s.Width > 0 && s.From <= max(width, 0) }
		needed := 0
		for _, s := range sizes {
			if shows(s) {
				needed += s.least() + gap
			}
		}
		if priority > 0 && needed > 0 && needed > f.spare {
			break
		}
		f.spare -= needed
		for i, s := range sizes {
			if shows(s) {
				f.widths[i] = s.least()
			}
		}
	}
	f.grow(func(s Size) int { return min(s.Good, s.Width) })
	f.grow(func(s Size) int { return s.Width })
	return f.widths
}

type fitting struct {
	sizes  []Size
	widths []int
	spare  int
}

// grow deals the spare cells out in rounds, to the columns that are below their goal.
func (f *fitting) grow(goal func(Size) int) {
	for f.spare > 0 {
		var rest, others []int
		for i, s := range f.sizes {
			switch {
			case f.widths[i] == 0 || f.widths[i] >= goal(s):
			case goal(s) == Rest:
				rest = append(rest, i)
			default:
				others = append(others, i)
			}
		}
		if len(rest)+len(others) == 0 {
			return
		}
		if len(rest) > 0 && (len(others) == 0 || f.spare < restShare+len(others)) {
			f.give(rest[0], f.spare) // no whole round is left, and twin columns must stay equal
			return
		}
		for _, i := range rest {
			f.give(i, restShare)
		}
		for _, i := range others {
			f.give(i, 1)
		}
	}
}

func (f *fitting) give(i, cells int) {
	cells = min(cells, f.spare)
	f.widths[i] += cells
	f.spare -= cells
}
