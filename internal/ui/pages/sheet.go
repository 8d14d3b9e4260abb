package pages

import (
	"strings"

	"github.com/charmbracelet/bubbles/viewport"

	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/draw"
	"github.com/devtop/devtop/internal/ui/screen"
)

// content gives the title and the facts of a sheet.
type content func(s *screen.State) (title string, sections []section)

// sheetPage is a page of labelled facts that scrolls.
type sheetPage struct {
	base
	content content
	// above, if set, says how many lines the page keeps for itself above the sheet.
	above  func(body canvas.Rect) int
	scroll viewport.Model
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

// fitViewport gives a viewport its room and the length of its text. The viewport does the
// scrolling, but the canvas draws, so the lines themselves stay with the page.
func fitViewport(v *viewport.Model, room canvas.Rect, length int) {
	v.Width, v.Height = room.W, room.H
	if length = max(length, 1); v.TotalLineCount() != length {
		v.SetContent(strings.Repeat("\n", length-1))
	}
	v.SetYOffset(v.YOffset)
}

func (p *sheetPage) measure(s *screen.State) {
	_, frame := p.divide(s.Body())
	lines := linesOf(frame)
	title, sections := p.content(s)
	fitViewport(&p.scroll, lines, flow(title, lines.W, sections).Height)
}

func (p *sheetPage) settle(s *screen.State) {
	if !p.scroll.AtTop() {
		p.measure(s)
	}
}

func (p *sheetPage) list(s *screen.State) list {
	p.measure(s)
	return list{p.scroll.YOffset, p.scroll.Height, p.scroll.SetYOffset}
}

// Draw implements [screen.Page].
func (p *sheetPage) Draw(body canvas.Area, s *screen.State) {
	_, frame := p.divide(body.Bounds())
	drawSheet(body.Sub(frame), s, p.content, p.scroll.YOffset)
}

func drawSheet(a canvas.Area, s *screen.State, facts content, top int) {
	if a.Bounds().Empty() {
		return
	}
	lines := a.Sub(linesOf(a.Bounds()))
	title, sections := facts(s)
	laidOut := flow(title, lines.W, sections)
	b := draw.NewBox(a, draw.Border, false)
	b.Top.Tag(draw.Position(top, lines.H, laidOut.Height), draw.Muted)
	b.Top.Label(laidOut.Title, draw.Bold(draw.Accent))
	draw.Scrollbar(a, a.Bounds(), linesOf(a.Bounds()), top, laidOut.Height)
	for _, part := range laidOut.Spans {
		if part.Y < top {
			continue
		}
		line, style := lines.Line(part.X, part.Y-top, part.Width), draw.Toned(part.Tone)
		style.Bold = part.Heading
		if end := line.Text(0, 0, part.Text, style); part.Heading {
			line.Line(end+1, 0, line.W).Fill('─', draw.Track)
		}
	}
}
