package table

import (
	"io"

	"github.com/charmbracelet/lipgloss"
	"github.com/muesli/termenv"

	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/screen"
	"github.com/devtop/devtop/themes"
)

// Styles has a style for each role that a command's text can have. They leave the background alone.
type Styles struct {
	Text, Heading, Muted, Accent, Good, Warning, Danger, Locked lipgloss.Style
	// Width is the terminal's, or [AnyWidth].
	Width int
}

// NewStyles returns a theme's styles for a terminal with that many colours.
func NewStyles(theme themes.Theme, colours termenv.Profile) Styles {
	renderer := lipgloss.NewRenderer(io.Discard)
	renderer.SetColorProfile(colours)
	base := renderer.NewStyle()
	in := func(colour string) lipgloss.Style { return base.Foreground(canvas.Colour(colour)) }
	return Styles{
		Width: AnyWidth, Text: base, Heading: base.Bold(true), Muted: in(theme.Muted), Accent: in(theme.Accent),
		Good: in(theme.Good), Warning: in(theme.Warning), Danger: in(theme.Danger), Locked: in(theme.Locked),
	}
}

// PlainStyles returns styles that add nothing to the text, for pipes and files.
func PlainStyles() Styles { return NewStyles(themes.Theme{}, termenv.Ascii) }

func (s Styles) of(cell screen.Cell) lipgloss.Style {
	if cell.Bold {
		return s.Heading
	}
	return [screen.Tones]lipgloss.Style{
		screen.Plain: s.Text, screen.Muted: s.Muted, screen.Accent: s.Accent, screen.Good: s.Good,
		screen.Warning: s.Warning, screen.Danger: s.Danger, screen.Locked: s.Locked,
	}[cell.Tone]
}
