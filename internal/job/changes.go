package job

import "time"

// Changes is what to change in jobs that have not ended. A zero field changes nothing.
type Changes struct {
	// NewCode gives queued jobs today's code.
	NewCode            bool
	MaxParallel, Count int
	TimeLimit          time.Duration
	// Share is a part of a device's memory, and Whole is all of it.
	Share uint64
	Whole bool
}
