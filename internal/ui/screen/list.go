package screen

import (
	"slices"
	"strings"
)

// Cursor is a position in a list that scrolls.
type Cursor struct{ Index, Top int }

// MoveTo goes to an index, or as near to it as the list allows.
func (c *Cursor) MoveTo(index, length int) { c.Index = max(min(index, length-1), 0) }

// Reveal scrolls so that the cursor is among the visible lines.
func (c *Cursor) Reveal(visible, length int) {
	c.Top = max(min(c.Top, c.Index, length-visible), c.Index-max(visible, 1)+1, 0)
}

// List is rows with a cursor.
type List[R any] struct {
	Cursor
	Rows []R
}

// Selected returns the row under the cursor, which is zero if there is none.
func (l *List[R]) Selected() (row R) {
	if l.Index < len(l.Rows) {
		return l.Rows[l.Index]
	}
	return row
}

// Follow puts the cursor back after the rows have changed: on a row that passes the first test, or
// else the next. With no such row, it keeps its place.
func (l *List[R]) Follow(tests ...func(R) bool) {
	for _, test := range tests {
		if i := slices.IndexFunc(l.Rows, test); i >= 0 {
			l.Index = i
			return
		}
	}
	l.MoveTo(l.Index, len(l.Rows))
}

// Order is how a table is sorted.
type Order struct {
	Column   string
	Reversed bool
}

// Choices are the user's filter, order and tags in a table.
type Choices struct {
	Filter string
	Order  Order
	tags   map[identity]bool
}

// identity is a job's id, or a PID with the birth that tells it from any other process that has had it.
type identity struct {
	id    int
	birth uint64
}

// SortBy sorts by a column, or reverses the order if it is sorted so already.
func (c *Choices) SortBy(name string) {
	c.Order = Order{name, c.Order.Column == name && !c.Order.Reversed}
}

// ClearTags takes every tag away.
func (c *Choices) ClearTags() { c.tags = nil }

func (c *Choices) setTag(id identity, tagged bool) {
	if c.tags == nil {
		c.tags = map[identity]bool{}
	}
	c.tags[id] = tagged
}

func (c *Choices) filterWords() []string { return strings.Fields(strings.ToLower(c.Filter)) }

// hasWords reports whether each word of a filter occurs in one of a row's facts.
func hasWords(facts, words []string) bool {
	line := strings.ToLower(strings.Join(facts, " ")) + " "
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(line, word) })
}
