package tui

import (
	"math"

	"github.com/charmbracelet/lipgloss"
	"github.com/lucasb-eyer/go-colorful"
	"github.com/muesli/termenv"

	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/draw"
	"github.com/devtop/devtop/internal/ui/screen"
	"github.com/devtop/devtop/themes"
)

// Skin is a theme as one terminal can show it.
type Skin struct{ palette canvas.Palette }

// NewSkin turns a theme's Lip Gloss styles into the inks of the canvas once, so that no frame has to.
func NewSkin(theme themes.Theme, colours termenv.Profile, ascii bool) *Skin {
	in := func(colour string) lipgloss.Style { return lipgloss.NewStyle().Foreground(canvas.Colour(colour)) }
	inks := []lipgloss.Style{
		in(theme.Text).Background(canvas.Colour(theme.Background)),
		in(theme.Muted), in(theme.Accent), in(theme.Good), in(theme.Warning), in(theme.Danger), in(theme.Locked),
		in(theme.Border), in(theme.Track), lipgloss.NewStyle().Background(canvas.Colour(theme.Selection)),
	}
	for _, stops := range [screen.Metrics][]string{theme.Load, theme.Memory, theme.Temperature, theme.Power} {
		for i := range draw.Shades {
			inks = append(inks, in(blend(stops, float64(i)/(draw.Shades-1))))
		}
	}
	palette := canvas.Palette{Fg: make([]string, len(inks)), Bg: make([]string, len(inks))}
	for i, ink := range inks {
		palette.Fg[i], palette.Bg[i] = parameters(ink.GetForeground(), colours, false), parameters(ink.GetBackground(), colours, true)
	}
	if ascii {
		palette.Substitutes = draw.ASCII
	}
	return &Skin{palette}
}

// parameters returns the SGR parameters of a style's colour, or "" for the terminal's own.
func parameters(colour lipgloss.TerminalColor, colours termenv.Profile, behind bool) string {
	var name string
	switch c := colour.(type) {
	case lipgloss.Color:
		name = string(c)
	case lipgloss.CompleteColor:
		if name = c.TrueColor; colours == termenv.ANSI256 {
			name = c.ANSI256
		}
	}
	if resolved := colours.Color(name); resolved != nil {
		return resolved.Sequence(behind)
	}
	return ""
}

// blend returns the colour at a fraction of a gradient. The terminal's own colours cannot be mixed.
func blend(stops []string, at float64) string {
	if len(stops) == 0 {
		return ""
	}
	at *= float64(len(stops) - 1)
	low, lowErr := colorful.Hex(stops[int(at)])
	high, highErr := colorful.Hex(stops[int(math.Ceil(at))])
	if lowErr != nil || highErr != nil {
		return stops[int(math.Round(at))]
	}
	return low.BlendLab(high, at-math.Floor(at)).Clamped().Hex()
}
