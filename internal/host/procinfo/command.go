package procinfo

import (
	"slices"
	"strings"
)

// LoaderMark ends the text of a sh -c that only loads the script which is named after it.
const LoaderMark = " # devtop loader"

// commandLine leaves a loader out, so that a job reads as its user typed it.
func commandLine(args []string) string {
	for i := 1; i < len(args); i++ {
		if args[i-1] == "-c" && strings.HasSuffix(args[i], LoaderMark) {
			args = slices.Delete(args, i-1, i+1)
			break
		}
	}
	return strings.Join(args, " ")
}
