// Command build writes the stand-in driver libraries into a directory, for use with LD_LIBRARY_PATH.
package main

import (
	"fmt"
	"os"

	"github.com/devtop/devtop/internal/dev/testrig/standin"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: go run ./internal/dev/testrig/standin/build DIR")
		os.Exit(2)
	}
	if err := standin.Build(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
