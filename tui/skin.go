package tui

import (
	"io"
	"math"
	"strings"

	"github.com/charmbracelet/lipgloss"
	"github.com/lucasb-eyer/go-colorful"
	"github.com/muesli/termenv"

	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/screen"
	"github.com/devtop/devtop/internal/ui/style"
	"github.com/devtop/devtop/themes"
)

// The first inks are the tones of package screen, and the metrics' gradients come last.
const (
	inkBorder = canvas.Ink(screen.Tones) + iota
	inkTrack
	inkSelection
	inkGradients

	// Each further shade would cost bytes on a slow link.
	shades = 8
)

var (
	plain  = toned(screen.Plain)
	muted  = toned(screen.Muted)
	accent = toned(screen.Accent)
	border = canvas.Style{Fg: inkBorder}
	track  = canvas.Style{Fg: inkTrack}
)

func toned(tone screen.Tone) canvas.Style { return canvas.Style{Fg: canvas.Ink(tone)} }

func bold(style canvas.Style) canvas.Style {
	style.Bold = true
	return style
}

// shade is the colour at the middle of the i-th of n parts of a metric's gradient.
func shade(m screen.Metric, i, n int) canvas.Style {
	return canvas.Style{Fg: inkGradients + canvas.Ink(int(m)*shades+(2*i+1)*shades/(2*n))}
}

// asciiSymbols has a stand-in for every symbol that the views draw, the verdicts' all different.
var asciiSymbols = map[rune]rune{
	'─': '-', '│': '|', '╭': '+', '╮': '+', '╰': '+', '╯': '+', '├': '+', '┤': '+', '└': '`', '┴': '+', '┃': '#',
	'━': '#', '╸': '=', '·': '.', '…': '~', '–': '-', '°': ' ', '×': 'x', '≥': '>', '→': '>', '▲': '^', '▼': 'v', '✓': '+',
	'▁': '_', '▂': '.', '▃': ':', '▄': '-', '▅': '=', '▆': '+', '▇': '#',
	'●': 'o', '◆': '@', '■': '#', '□': '=', '◐': '%', '✗': 'X', '○': '.',
}

// Skin is a theme as one terminal can show it.
type Skin struct {
	palette canvas.Palette
	ascii   bool
}

// NewSkin resolves a theme's colours once, so that no frame has to.
func NewSkin(theme themes.Theme, colours termenv.Profile, ascii bool) *Skin {
	inks := []string{
		theme.Text, theme.Muted, theme.Accent, theme.Good, theme.Warning, theme.Danger, theme.Locked,
		theme.Border, theme.Track, theme.Selection,
	}
	for _, stops := range [screen.Metrics][]string{theme.Load, theme.Memory, theme.Temperature, theme.Power} {
		for i := range shades {
			inks = append(inks, blend(stops, float64(i)/(shades-1)))
		}
	}
	renderer := lipgloss.NewRenderer(io.Discard)
	renderer.SetColorProfile(colours)
	base := renderer.NewStyle()
	skin := &Skin{ascii: ascii, palette: canvas.Palette{Fg: make([]string, len(inks)), Bg: make([]string, len(inks))}}
	for i, ink := range inks {
		skin.palette.Fg[i] = parameters(base.Foreground(style.Colour(ink)))
	}
	skin.palette.Bg[0] = parameters(base.Background(style.Colour(theme.Background)))
	skin.palette.Bg[inkSelection] = parameters(base.Background(style.Colour(theme.Selection)))
	if ascii {
		skin.palette.Substitutes = asciiSymbols
	}
	return skin
}

// parameters returns the SGR parameters that a style sets.
func parameters(style lipgloss.Style) string {
	opening, _, _ := strings.Cut(style.Render("x"), "x")
	return strings.TrimSuffix(strings.TrimPrefix(opening, "\x1b["), "m")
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
