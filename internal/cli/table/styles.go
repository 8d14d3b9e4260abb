package table

import (
	"io"

	"github.com/charmbracelet/lipgloss"
	"github.com/muesli/termenv"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/wording"
	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/screen"
	"github.com/devtop/devtop/themes"
)

// Styles colours a command's text. It leaves the background alone.
type Styles struct {
	tones [screen.Tones]lipgloss.Style
	// Width is the terminal's, or [AnyWidth].
	Width int
}

// NewStyles returns a theme's styles for a terminal with that many colours.
func NewStyles(theme themes.Theme, colours termenv.Profile) Styles {
	renderer := lipgloss.NewRenderer(io.Discard)
	renderer.SetColorProfile(colours)
	s := Styles{Width: AnyWidth}
	for tone, colour := range [screen.Tones]string{"", theme.Muted, theme.Accent, theme.Good, theme.Warning, theme.Danger, theme.Locked} {
		s.tones[tone] = renderer.NewStyle().Foreground(lipgloss.Color(canvas.Nearest(colour, colours)))
	}
	return s
}

// PlainStyles returns styles that add nothing to the text, for pipes and files.
func PlainStyles() Styles { return NewStyles(themes.Theme{}, termenv.Ascii) }

// Render returns one line of outside text in a tone.
func (s Styles) Render(tone screen.Tone, line string) string {
	if line == "" {
		return ""
	}
	return s.tones[tone&^screen.Bold].Bold(tone&screen.Bold != 0).Render(text.Clean(line))
}

func (s Styles) wording() wording.Style {
	const narrow = 120
	switch {
	case s.Width < narrow:
		return wording.Narrow
	case s.Width < AnyWidth:
		return wording.ForPeople
	}
	return wording.ForScripts
}
