// Devtop shows what a machine's devices are doing, chooses a free one and locks it.
package main

import (
	"os"

	"github.com/devtop/devtop/internal/cli"
)

// version is set by release builds.
var version string

func main() { os.Exit(cli.Main(os.Args, version)) }
