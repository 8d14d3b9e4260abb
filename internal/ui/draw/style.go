// Package draw has the pieces that pages are made of: boxes, bars, graphs and columns.
package draw

import (
	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/screen"
)

// The first inks are the tones of package screen, and the metrics' gradients come last.
const (
	InkBorder = canvas.Ink(screen.Tones) + iota
	InkTrack
	InkSelection
	inkGradients

	// Shades is how many colours a gradient has. Each further one would cost bytes on a slow link.
	Shades = 8
)

// The usual styles.
var (
	Plain  = Toned(screen.Plain)
	Muted  = Toned(screen.Muted)
	Accent = Toned(screen.Accent)
	Border = canvas.Style{Fg: InkBorder}
	Track  = canvas.Style{Fg: InkTrack}
)

// Toned returns the style of a tone.
func Toned(tone screen.Tone) canvas.Style {
	return canvas.Style{Fg: canvas.Ink(tone &^ screen.Bold), Bold: tone&screen.Bold != 0}
}

// Bold returns a style in bold.
func Bold(style canvas.Style) canvas.Style {
	style.Bold = true
	return style
}

// Shade is the colour at the middle of the i-th of n parts of a metric's gradient.
func Shade(m screen.Metric, i, n int) canvas.Style {
	return canvas.Style{Fg: inkGradients + canvas.Ink(int(m)*Shades+(2*i+1)*Shades/(2*n))}
}

// ASCII has a stand-in for every symbol that the views draw, the verdicts' all different.
func ASCII() map[rune]rune {
	return map[rune]rune{
		'─': '-', '│': '|', '╭': '+', '╮': '+', '╰': '+', '╯': '+', '├': '+', '┤': '+', '└': '`', '┴': '+', '┃': '#',
		'━': '#', '╸': '=', '·': '.', '…': '~', '–': '-', '°': ' ', '×': 'x', '≥': '>', '→': '>', '▲': '^', '▼': 'v', '✓': '+',
		'▁': '_', '▂': '.', '▃': ':', '▄': '-', '▅': '=', '▆': '+', '▇': '#', '█': '#',
		'●': 'o', '◆': '@', '■': '#', '□': '=', '◐': '%', '✗': 'X', '○': '.', '┬': '+', '▸': '+', '▾': '-',
	}
}
