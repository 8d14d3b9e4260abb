package pages

import (
	"slices"

	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/screen"
)

const (
	sheetColumnWidth = 37
	sheetGutter      = 2
)

// sheet is a page of labelled facts, laid out for one width.
type sheet struct {
	Title  string
	Spans  []span
	Height int
}

// span is a phrase at its place on a sheet.
type span struct {
	screen.Phrase
	X, Y, Width int
	Heading     bool
}

type fact struct{ label, value screen.Phrase }

type section struct {
	title string
	// wide sections take the whole width; the others share it in columns.
	wide  bool
	facts []fact
}

// add appends a fact, unless it has no value.
func (s *section) add(label, value string) { s.addToned(label, value, screen.Plain) }

func (s *section) addToned(label, value string, tone screen.Tone) {
	if value != "" {
		s.facts = append(s.facts, fact{screen.Phrase{Text: label, Tone: screen.Muted}, screen.Phrase{Text: value, Tone: tone}})
	}
}

// flow puts each section at the foot of the shortest column.
func flow(title string, width int, sections []section) sheet {
	out := sheet{Title: title}
	feet := make([]int, min(max((width+sheetGutter)/(sheetColumnWidth+sheetGutter), 1), 4))
	pitch := (width + sheetGutter) / len(feet)
	for _, s := range sections {
		switch {
		case len(s.facts) == 0:
		case s.wide:
			foot := out.place(s, 0, slices.Max(feet), width)
			for i := range feet {
				feet[i] = foot
			}
		default:
			i := slices.Index(feet, slices.Min(feet))
			feet[i] = out.place(s, i*pitch, feet[i], pitch-sheetGutter)
		}
	}
	out.Height = max(slices.Max(feet)-1, 0)
	return out
}

// place adds a section and returns the line on which the next may start.
func (out *sheet) place(s section, x, y, width int) int {
	if s.title != "" {
		out.Spans = append(out.Spans, span{screen.Phrase{Text: s.title, Tone: screen.Accent}, x, y, width, true})
		y++
	}
	indent := 0
	for _, f := range s.facts {
		if f.label.Text != "" {
			indent = max(indent, min(canvas.Width(f.label.Text)+2, width*2/3))
		}
	}
	for _, f := range s.facts {
		out.Spans = append(out.Spans, span{Phrase: f.label, X: x, Y: y, Width: width})
		start := indent
		if needed := canvas.Width(f.label.Text) + 1; f.label.Text != "" && needed > indent {
			if start = needed; start+canvas.Width(f.value.Text) > width {
				start, y = indent, y+1
			}
		}
		for _, line := range screen.Wrap(f.value.Text, width-start) {
			out.Spans = append(out.Spans, span{Phrase: screen.Phrase{Text: line, Tone: f.value.Tone}, X: x + start, Y: y, Width: width - start})
			y++
		}
	}
	return y + 1
}
