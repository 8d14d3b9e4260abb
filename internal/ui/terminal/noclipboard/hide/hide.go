// Package hide is the first half of package noclipboard.
package hide

import (
	"os"
	_ "os/exec" // as the clipboard package does, so that the two become ready together
)

// Path is the search path that this package has hidden.
var Path = os.Getenv("PATH")

func init() {
	if Path != "" {
		_ = os.Setenv("PATH", "") // fails only for a bad name
	}
}
