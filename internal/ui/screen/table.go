package screen

import (
	"cmp"
	"slices"
	"strings"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/column"
)

// View is where a table is shown.
type View int

// The views.
const (
	InMonitor View = iota + 1
	InCommand
)

func either[T any](v View, monitor, command T) T {
	if v == InCommand {
		return command
	}
	return monitor
}

// Column is one column of a table whose rows have the type R.
type Column[R any] struct {
	Title string
	// Name is what users call it in settings and arguments, if that is not its title.
	Name string
	// Only keeps it to one view.
	Only View

	// Cell has no text where the column does not apply.
	Cell func(R) Phrase
	// Bar and Phrases take the place of Cell in the monitor. A column with none of the three is its page's to draw.
	Bar     func(R) (percent devices.Reading[float64], metric Metric)
	Phrases func(row R, width int) []Phrase
	// Right aligns it to the right. KeepEnd saves the end of a cell that is too long.
	Right, KeepEnd bool

	// Key is what it sorts by, if that is not its text.
	Key func(R) column.Key
	// LargestFirst says that its usual order is descending.
	LargestFirst bool

	// The monitor keeps to Width, so that figures do not jitter, or grows with the text up to Max.
	// A command always fits the text, up to Max if there is one.
	column.Size
	Max int
}

// Label returns what users call the column.
func (c *Column[R]) Label() string { return cmp.Or(c.Name, c.Title) }

// Is reports whether users call the column so.
func (c *Column[R]) Is(name string) bool { return strings.EqualFold(name, c.Label()) }

// Sort puts rows in the column's usual order, or its reverse. Unknown values come last in both,
// and equal ones keep their order.
func (c *Column[R]) Sort(rows []R, reversed bool) {
	keys, order := make([]column.Key, len(rows)), make([]int, len(rows))
	for i, row := range rows {
		keys[i], order[i] = c.key(row), i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(column.Compare(keys[a], keys[b], c.LargestFirst != reversed), a-b) })
	unsorted := slices.Clone(rows)
	for i, from := range order {
		rows[i] = unsorted[from]
	}
}

func (c *Column[R]) key(row R) column.Key {
	if c.Key != nil {
		return c.Key(row)
	}
	if c.Cell != nil {
		if text := c.Cell(row).Text; text != Unknown {
			return column.Text(text)
		}
	}
	return column.Key{}
}

// Table is columns from left to right. It is a plain slice, so more can be added at run time.
type Table[R any] []Column[R]

func (t Table[R]) in(v View) Table[R] {
	return slices.DeleteFunc(t, func(c Column[R]) bool { return c.Only != 0 && c.Only != v })
}

// Find returns the column of that name, or nil.
func (t Table[R]) Find(name string) *Column[R] {
	for i := range t {
		if t[i].Is(name) {
			return &t[i]
		}
	}
	return nil
}

// alwaysShow keeps a column whatever the room, as suits the one that the rows are sorted by.
func (t Table[R]) alwaysShow(name string) {
	if c := t.Find(name); c != nil {
		c.Priority = 0
	}
}

// Pick returns those of the named columns that the table has, in the order of the names.
func (t Table[R]) Pick(names ...string) Table[R] {
	picked := make(Table[R], 0, len(names))
	for _, name := range names {
		if c := t.Find(name); c != nil {
			picked = append(picked, *c)
		}
	}
	return picked
}

// Without returns the table less the named columns.
func (t Table[R]) Without(names ...string) Table[R] {
	return slices.DeleteFunc(slices.Clone(t), func(c Column[R]) bool { return slices.ContainsFunc(names, c.Is) })
}

// Field is a column with the cells that it takes on a line of the monitor.
type Field[R any] struct {
	*Column[R]
	X, Width int
}

// Layout is the columns that the monitor has room for.
type Layout[R any] []Field[R]

// Layout fits the table between start and the end of a line. It leaves out a column of text that no row has.
func (t Table[R]) Layout(rows []R, start, end int) Layout[R] {
	return t.place(t.measure(rows), start, end, 1)
}

func (t Table[R]) measure(rows []R) []column.Size {
	sizes := make([]column.Size, len(t))
	for i := range t {
		c, longest := &t[i], 0
		for r := 0; r < len(rows) && longest < c.Max; r++ {
			longest = max(longest, canvas.Width(c.Cell(rows[r]).Text))
		}
		if sizes[i] = c.Size; longest > 0 {
			sizes[i].Width = max(c.Width, min(longest, c.Max), canvas.Width(c.Title))
		}
	}
	return sizes
}

func (t Table[R]) place(sizes []column.Size, x, end, gap int) Layout[R] {
	layout := make(Layout[R], 0, len(t))
	for i, width := range column.Fit(sizes, end-x, gap) {
		if width > 0 {
			layout = append(layout, Field[R]{&t[i], x, max(min(width, end-x), 0)})
			x += width + gap
		}
	}
	return layout
}

// Find returns the field of that name, which has no width if there was no room for it.
func (l Layout[R]) Find(name string) Field[R] {
	for _, f := range l {
		if f.Is(name) {
			return f
		}
	}
	return Field[R]{}
}

// At returns what users call the column whose title is at x, or "".
func (l Layout[R]) At(x int) string {
	for _, f := range l {
		if x >= f.X && x < f.End() && f.Title != "" {
			return f.Label()
		}
	}
	return ""
}

// Of returns the field's part of a line.
func (f Field[R]) Of(line canvas.Area) canvas.Area { return line.Line(f.X, 0, f.Width) }

// End returns the first cell after the field.
func (f Field[R]) End() int { return f.X + f.Width }

// InTone makes the cells of a column whose rows all have one tone.
func InTone[R any](tone Tone, text func(R) string) func(R) Phrase {
	return func(row R) Phrase { return Phrase{text(row), tone} }
}

// Words is a column of plain text, which grows with it up to most cells.
func Words[R any](title string, most int, size column.Size, text func(R) string) Column[R] {
	return Column[R]{Title: title, Max: most, Size: size, Cell: InTone(Plain, text)}
}

// Figure is a column of figures of a fixed width.
func Figure[R any](title string, width, priority int, text func(R) string) Column[R] {
	return Column[R]{Title: title, Right: true, Size: column.Size{Width: width, Priority: priority}, Cell: InTone(Plain, text)}
}

// sortedBy returns the column with that key.
func (c Column[R]) sortedBy(key func(R) column.Key) Column[R] {
	c.Key = key
	return c
}

// bar is a column of bars. A table's bars all show, at one length, or none does.
func bar[R any](metric Metric, percent func(R) devices.Reading[float64]) Column[R] {
	return Column[R]{
		Name: "bar", Only: InMonitor, Size: column.Size{Width: 24, Min: 5, Good: 8, Priority: column.Extra},
		Bar: func(row R) (devices.Reading[float64], Metric) { return percent(row), metric },
	}
}

// LoadColumns are the bars and figures of the rows that have a load.
func LoadColumns[R any](loadPriority, memoryPriority int, of func(R) Load) Table[R] {
	load := Figure("LOAD", 4, loadPriority, func(row R) string { return Number(of(row).Percent, "%") })
	memory := Figure("MEMORY", 10, memoryPriority, func(row R) string { return Memory(of(row).Used, of(row).Capacity) })
	return Table[R]{
		bar(MetricLoad, func(row R) devices.Reading[float64] { return of(row).Percent }), load,
		bar(MetricMemory, func(row R) devices.Reading[float64] { return Percent(of(row).Used, of(row).Capacity) }), memory,
	}
}
