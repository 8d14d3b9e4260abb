package table

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/devtop/devtop/internal/job"
)

// shownPaths is how many files a line names. JSON has them all.
const shownPaths = 20

// addCode adds the lines of a job's details that are about its code.
func addCode(add func(label, value string), c *job.Code) {
	if c == nil {
		add("code", "not saved")
		return
	}
	version := c.ID
	if commit, known := c.Commit.Get(); known {
		edits := " with no edits"
		if c.Dirty.Or(false) {
			edits = " with edits"
		}
		version += fmt.Sprintf(", commit %.12s%s", commit, edits)
	}
	add("code", version)
	add("restored", paths(c.Restored))
	add("not restored", paths(c.NotRestored))
	for _, path := range slices.Sorted(maps.Keys(c.Kept)) {
		add("kept", "the newer "+path+", as "+c.Kept[path])
	}
}

func paths(all []string) string {
	if len(all) > shownPaths {
		return fmt.Sprintf("%s, and %d more", strings.Join(all[:shownPaths], ", "), len(all)-shownPaths)
	}
	return strings.Join(all, ", ")
}
