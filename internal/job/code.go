package job

import "github.com/devtop/devtop/devices"

// Code is the saved code of a job, and what its latest attempt was given of that.
// Paths in the project are relative to it.
type Code struct {
	// ID is equal for equal code.
	ID     string                  `json:"id"`
	Commit devices.Reading[string] `json:"commit"`
	Dirty  devices.Reading[bool]   `json:"dirty"`
	// Restored holds the paths that it read from the copy, and NotRestored the changed ones that it may have read as they are.
	Restored    []string `json:"restored"`
	NotRestored []string `json:"not_restored"`
	// Missed holds those of NotRestored that its command names, and that had changed before it started.
	Missed []string `json:"missed"`
	// Kept says, for each newer file that it has replaced, where that is now.
	Kept map[string]string `json:"kept"`
}

// Warning returns a few words if the job was not given a file that its command names, or else "".
func (c *Code) Warning() string {
	switch {
	case c == nil || len(c.Missed) == 0:
		return ""
	case len(c.Missed) > 1:
		return "not restored: " + c.Missed[0] + " and more"
	}
	return "not restored: " + c.Missed[0]
}

// CodeNews is what a reader of a [Listing] should know about the code of its jobs.
type CodeNews struct {
	// Older holds the queued jobs whose files have changed since they were saved.
	Older []int `json:"older,omitempty"`
	// Mixed has, for each sweep whose jobs ran different code, the jobs of each version.
	Mixed [][][]int `json:"mixed,omitempty"`
}
