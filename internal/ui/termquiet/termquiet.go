// Package termquiet keeps Bubble Tea's init function from asking the terminal for its background
// colour, which delays every command by a round trip and swallows typed-ahead input.
//
// Go initialises packages in the order of their import paths, so this one runs before Bubble Tea
// only as long as the module's path sorts before github.com/charmbracelet. A pty test guards that.
package termquiet

import "github.com/charmbracelet/lipgloss"

func init() { lipgloss.SetHasDarkBackground(true) }
