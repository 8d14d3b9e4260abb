package screen

import (
	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/keymap"
)

const maxProblemLines = 2

// Page is what fills the screen between the header and the footer. This is the part of it that
// drawing needs; package pages has the rest.
type Page interface {
	Draw(body canvas.Area, s *State)
	// Hints lists the actions that apply now, the most useful first.
	Hints(s *State) []Hint
	// AllHosts says that the page is about every host, and not the selected one.
	AllHosts() bool
	// CountsFree says that the page shows how many devices are free, so the header need not.
	CountsFree(s *State) bool
}

// Hint is an action with a word for what it does now.
type Hint struct {
	Action keymap.Action
	Does   string
}

// Frame says where the page and the lines round it are. A part that is not shown is empty.
type Frame struct{ Header, Problems, Body, Timeline, Footer canvas.Rect }

// Frame divides the screen.
func (s *State) Frame() Frame {
	f := Frame{Body: canvas.Rect{W: s.Width, H: s.Height}}
	if s.Height >= 3 {
		f.Header, f.Body = f.Body.CutTop(1)
	}
	if s.Height >= 5 || s.Prompt != nil {
		f.Body, f.Footer = f.Body.CutBottom(1)
	}
	if s.Replay != nil && s.Height >= 8 {
		f.Body, f.Timeline = f.Body.CutBottom(1)
	}
	if !s.Page().AllHosts() && s.Height >= 10 {
		f.Problems, f.Body = f.Body.CutTop(min(len(s.Problems()), maxProblemLines))
	}
	return f
}

// Body returns the page's room, in the page's own coordinates.
func (s *State) Body() canvas.Rect {
	body := s.Frame().Body
	return canvas.Rect{W: body.W, H: body.H}
}
