package pages

import (
	"slices"

	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/draw"
	"github.com/devtop/devtop/internal/ui/screen"
)

// sheetPage is a page of labelled facts that scrolls.
type sheetPage struct {
	base
	content func(s *screen.State) sheet
	// above, if set, says how many lines the page keeps for itself above the sheet.
	above func(body canvas.Rect) int
	top   screen.Cursor
}

func (p *sheetPage) divide(body canvas.Rect) (above, frame canvas.Rect) {
	if p.above == nil {
		return above, body
	}
	return body.CutTop(p.above(body))
}

// linesOf returns the part of a box of text that scrolls.
func linesOf(frame canvas.Rect) canvas.Rect {
	if !draw.Boxed(frame) {
		return frame
	}
	return frame.Inset(2, 1)
}

// settle spares a sheet that has not been scrolled the work of laying it out.
func (p *sheetPage) settle(m *Monitor) {
	if p.top.Index > 0 {
		p.list(m.State).reveal()
	}
}

func (p *sheetPage) list(s *screen.State) list {
	_, frame := p.divide(s.Body())
	lines := linesOf(frame)
	_, height := p.content(s).flow(lines.W)
	return scrolling(&p.top, height, lines.H)
}

func (p *sheetPage) Draw(body canvas.Area, s *screen.State) {
	_, frame := p.divide(body.Bounds())
	p.content(s).draw(body.Sub(frame), p.top.Index)
}

func (s sheet) draw(a canvas.Area, top int) {
	b, place := draw.NewBox(a), linesOf(a.Bounds())
	spans, height := s.flow(place.W)
	b.Position(place, top, height)
	b.Top.Label(s.title, draw.Bold(draw.Accent))
	for _, part := range spans {
		line := a.Sub(place).Line(part.x, part.y-top, part.width)
		if end := line.Text(0, 0, part.Text, draw.Toned(part.Tone)); part.Tone == headingTone {
			line.Line(end+1, 0, line.W).Fill('─', draw.Track)
		}
	}
}

const (
	sheetColumnWidth = 37
	sheetGutter      = 2
	headingTone      = screen.Accent | screen.Bold
)

// sheet is a box of labelled facts.
type sheet struct {
	title    string
	sections []section
}

// span is a phrase at its place on a sheet.
type span struct {
	screen.Phrase
	x, y, width int
}

type spans []span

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
func (s sheet) flow(width int) (out spans, height int) {
	feet := make([]int, min(max((width+sheetGutter)/(sheetColumnWidth+sheetGutter), 1), 4))
	pitch := (width + sheetGutter) / len(feet)
	for _, part := range s.sections {
		switch {
		case len(part.facts) == 0:
		case part.wide:
			foot := out.place(part, 0, slices.Max(feet), width)
			for i := range feet {
				feet[i] = foot
			}
		default:
			i := slices.Index(feet, slices.Min(feet))
			feet[i] = out.place(part, i*pitch, feet[i], pitch-sheetGutter)
		}
	}
	return out, max(slices.Max(feet)-1, 0)
}

// place adds a section and returns the line on which the next may start.
func (out *spans) place(s section, x, y, width int) int {
	if s.title != "" {
		*out = append(*out, span{screen.Phrase{Text: s.title, Tone: headingTone}, x, y, width})
		y++
	}
	indent := 0
	for _, f := range s.facts {
		if f.label.Text != "" {
			indent = max(indent, min(canvas.Width(f.label.Text)+2, width*2/3))
		}
	}
	for _, f := range s.facts {
		*out = append(*out, span{f.label, x, y, width})
		start := indent
		if needed := canvas.Width(f.label.Text) + 1; f.label.Text != "" && needed > indent {
			if start = needed; start+canvas.Width(f.value.Text) > width {
				start, y = indent, y+1
			}
		}
		for _, line := range screen.Wrap(f.value.Text, width-start) {
			*out = append(*out, span{screen.Phrase{Text: line, Tone: f.value.Tone}, x + start, y, width - start})
			y++
		}
	}
	return y + 1
}
