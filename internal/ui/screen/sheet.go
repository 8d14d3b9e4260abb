package screen

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/ui/canvas"
)

const (
	sheetColumnWidth = 37
	sheetGutter      = 2
	maxValueBytes    = 8 << 10
)

// Sheet is a page of labelled facts, laid out for one width.
type Sheet struct {
	Title  string
	Spans  []Span
	Height int
}

// Span is a phrase at its place on a sheet.
type Span struct {
	Phrase
	X, Y, Width int
	Heading     bool
}

type fact struct{ label, value Phrase }

type section struct {
	title string
	// wide sections take the whole width; the others share it in columns.
	wide  bool
	facts []fact
}

// add appends a fact, unless it has no value.
func (s *section) add(label, value string) { s.addToned(label, value, Plain) }

func (s *section) addToned(label, value string, tone Tone) {
	if value != "" {
		s.facts = append(s.facts, fact{Phrase{label, Muted}, Phrase{value, tone}})
	}
}

// Sheet lays out the visible page, if it is one of facts.
func (s *State) Sheet(width int) Sheet {
	snapshot := &s.Host().Snapshot
	switch d := s.Device(); {
	case s.Page() == PageHelp:
		return flow("help", width, s.helpSections())
	case s.Page() == PageProcess:
		return flow("process", width, s.processSections())
	case s.Page() == PageDetails && d != nil:
		return flow(d.ID+"  "+d.Name, width, deviceSections(d, snapshot))
	}
	return flow("users, locks and queue", width, userSections(snapshot))
}

// flow puts each section at the foot of the shortest column.
func flow(title string, width int, sections []section) Sheet {
	sheet := Sheet{Title: title}
	feet := make([]int, min(max((width+sheetGutter)/(sheetColumnWidth+sheetGutter), 1), 4))
	pitch := (width + sheetGutter) / len(feet)
	for _, s := range sections {
		switch {
		case len(s.facts) == 0:
		case s.wide:
			foot := sheet.place(s, 0, slices.Max(feet), width)
			for i := range feet {
				feet[i] = foot
			}
		default:
			i := slices.Index(feet, slices.Min(feet))
			feet[i] = sheet.place(s, i*pitch, feet[i], pitch-sheetGutter)
		}
	}
	sheet.Height = max(slices.Max(feet)-1, 0)
	return sheet
}

// place adds a section and returns the line on which the next may start.
func (sheet *Sheet) place(s section, x, y, width int) int {
	if s.title != "" {
		sheet.Spans = append(sheet.Spans, Span{Phrase{s.title, Accent}, x, y, width, true})
		y++
	}
	indent := 0
	for _, f := range s.facts {
		if f.label.Text != "" {
			indent = max(indent, min(canvas.Width(f.label.Text)+2, width*2/3))
		}
	}
	for _, f := range s.facts {
		sheet.Spans = append(sheet.Spans, Span{Phrase: f.label, X: x, Y: y, Width: width})
		start := indent
		if needed := canvas.Width(f.label.Text) + 1; f.label.Text != "" && needed > indent {
			if start = needed; start+canvas.Width(f.value.Text) > width {
				start, y = indent, y+1
			}
		}
		for _, line := range Wrap(f.value.Text, width-start) {
			sheet.Spans = append(sheet.Spans, Span{Phrase: Phrase{line, f.value.Tone}, X: x + start, Y: y, Width: width - start})
			y++
		}
	}
	return y + 1
}

// Wrap breaks outside text into lines of at most width cells.
func Wrap(s string, width int) []string {
	if canvas.Width(s) <= width {
		return []string{s}
	}
	return strings.Split(ansi.Wrap(text.Clean(text.Clip(s, maxValueBytes)), max(width, 1), ""), "\n")
}
