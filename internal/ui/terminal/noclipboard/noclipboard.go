// Package noclipboard keeps the clipboard package, which Bubbles' text input imports, from searching
// PATH for five programs whenever devtop starts. That is slow where PATH is on a network or on Windows.
//
// Go initialises ready packages in the order of their import paths. So package hide empties PATH just
// before the clipboard package starts, and this one restores it just after. A test guards that.
// Only devtop itself links this package: a program that embeds the monitor keeps its clipboard.
package noclipboard

import (
	"os"

	_ "github.com/atotto/clipboard" // starts before this package

	"github.com/devtop/devtop/internal/ui/terminal/noclipboard/hide"
)

func init() {
	if hide.Path != "" {
		_ = os.Setenv("PATH", hide.Path) // it came from the environment, so it is valid
	}
}
