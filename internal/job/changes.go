package job

// Changes is what to change in jobs that have not ended. The zero value changes nothing.
type Changes struct {
	// NewCode gives queued jobs today's code.
	NewCode bool
}
