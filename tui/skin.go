package tui

import (
	"math"

	"github.com/lucasb-eyer/go-colorful"
	"github.com/muesli/termenv"

	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/draw"
	"github.com/devtop/devtop/internal/ui/screen"
	"github.com/devtop/devtop/themes"
)

// Skin is a theme as one terminal can show it.
type Skin struct{ palette canvas.Palette }

// NewSkin turns a theme's colours into the inks of the canvas once, so that no frame has to.
func NewSkin(theme themes.Theme, colours termenv.Profile, ascii bool) *Skin {
	parameters := func(colour string, behind bool) string {
		if resolved := colours.Color(canvas.Nearest(colour, colours)); resolved != nil {
			return resolved.Sequence(behind)
		}
		return "" // the terminal's own
	}
	inks := []string{theme.Text, theme.Muted, theme.Accent, theme.Good, theme.Warning, theme.Danger, theme.Locked, theme.Border, theme.Track, ""}
	for _, stops := range [screen.Metrics][]string{theme.Load, theme.Memory, theme.Temperature, theme.Power} {
		for i := range draw.Shades {
			inks = append(inks, blend(stops, float64(i)/(draw.Shades-1)))
		}
	}
	palette := canvas.Palette{Bg: make([]string, len(inks))}
	for _, ink := range inks {
		palette.Fg = append(palette.Fg, parameters(ink, false))
	}
	palette.Bg[0], palette.Bg[draw.InkSelection] = parameters(theme.Background, true), parameters(theme.Selection, true)
	if ascii {
		palette.Substitutes = draw.ASCII()
	}
	return &Skin{palette}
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
