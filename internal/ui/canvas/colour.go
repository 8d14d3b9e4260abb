package canvas

import (
	"math"
	"strconv"

	"github.com/charmbracelet/x/ansi"
	"github.com/lucasb-eyer/go-colorful"
	"github.com/muesli/termenv"
)

// Nearest returns the colour to ask a terminal for in place of a theme's. It picks the nearest of
// 256 colours itself, because termenv turns dark greys black or blue.
func Nearest(colour string, colours termenv.Profile) string {
	rgb, err := colorful.Hex(colour)
	if err != nil || colours != termenv.ANSI256 {
		return colour
	}
	distance := func(index ansi.IndexedColor) float64 {
		candidate, _ := colorful.MakeColor(index)
		return rgb.DistanceLab(candidate)
	}
	// The palette ends with 24 greys, from a brightness of 8 in steps of 10.
	const firstGrey, greys = 232, 24
	brightness := (rgb.R + 2*rgb.G + rgb.B) / 4 * 255
	grey := ansi.IndexedColor(firstGrey + min(max(math.Round((brightness-8)/10), 0), greys-1))
	nearest := ansi.Convert256(rgb)
	if distance(grey) < distance(nearest) {
		nearest = grey
	}
	return strconv.Itoa(int(nearest))
}
