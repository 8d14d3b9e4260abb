package job

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/host/clock"
)

const (
	// RecentJobs is how many ended jobs a [Query] gives, unless it names jobs or asks for all.
	RecentJobs = 100
	// MaxChunkBytes is the most that one [Chunk] holds.
	MaxChunkBytes = 16 * units.MiB
)

// Selection names jobs. The zero value is all of them.
type Selection struct {
	// Jobs holds ids, ranges of ids and names, as people type them.
	Jobs []string
	// Slurm leaves out the jobs that were not handed to Slurm.
	Slurm bool
}

// WithID returns the selection of one job.
func WithID(id int) Selection { return Selection{Jobs: []string{strconv.Itoa(id)}} }

// Query picks jobs to list. The zero value gives the unfinished and the recent ones.
type Query struct {
	Selection
	// IDs, unless it is nil, stands in for the selection. Those that have been cleaned away are left out.
	IDs []int
	All bool
	// States, if there are any, leaves out the jobs in other states.
	States []State
	// MaxQueued, if set, leaves out the queued jobs after so many, counted in the order they will start.
	MaxQueued int
	// CodeNews compares the code of the jobs, which reads their projects.
	CodeNews bool
	// MaxEnded, if set, takes the place of [RecentJobs].
	MaxEnded int
	// EndedSince leaves out the jobs that ended before it. They are still counted.
	EndedSince time.Time
	// Resume starts the runner again if jobs are waiting for one.
	Resume bool
}

// Changes is what to change in jobs that have not ended. A zero field changes nothing.
type Changes struct {
	// NewCode gives queued jobs today's code.
	NewCode bool `json:"new_code,omitempty"`
	// MaxParallel counts the jobs that have the same Group, whichever submissions they are from. The store chooses that.
	MaxParallel int           `json:"max_parallel,omitempty"`
	Group       int           `json:"group,omitempty"`
	TimeLimit   time.Duration `json:"time_limit,omitempty"`
	Count       int           `json:"count,omitempty"`
	// Share is a part of a device's memory, and Whole is all of it.
	Share uint64 `json:"share,omitempty"`
	Whole bool   `json:"whole,omitempty"`
}

// LogQuery asks for part of one job's log.
type LogQuery struct {
	Selection
	// Attempt counts from 1. Zero means the latest.
	Attempt int
	// Offset counts from the end if it is negative.
	Offset int64
	// Bytes is the most to read. Zero means [MaxChunkBytes].
	Bytes int64
	// Resume is as in a [Query].
	Resume bool
}

// Span returns the part that is asked for of a log of that size.
func (q LogQuery) Span(size int64) (offset, length int64) {
	if offset = min(q.Offset, size); offset < 0 {
		offset = max(size+offset, 0)
	}
	return offset, min(size-offset, cmp.Or(max(q.Bytes, 0), MaxChunkBytes), MaxChunkBytes)
}

// Chunk is part of a log. It is empty for a job that has not started.
type Chunk struct {
	// ID, State and Attempts are the job's, from before the log was read. So an end means that the log is whole.
	ID       int
	State    State
	Attempts int
	// Attempt says whose log it is, and Path where that is.
	Attempt int
	Path    string
	// Offset is where Data starts, and Size is the whole log's length.
	Offset, Size int64
	// Data is outside text, and may start or end inside a character.
	Data []byte
}

// Next returns the offset to read from next.
func (c Chunk) Next() int64 { return c.Offset + int64(len(c.Data)) }

// Progress is how far some jobs have got.
type Progress struct {
	Counts map[State]int
	// Left is an estimate of the time until the last has ended, or 0 if there is none.
	Left     time.Duration
	Problems []string
}

// Pause sleeps between two questions about jobs, for a twentieth of the time since the first, within limits.
func Pause(ctx context.Context, began time.Time) error {
	const shortest, longest = 10 * time.Millisecond, 250 * time.Millisecond
	if clock.Sleep(ctx, min(max(time.Since(began)/20, shortest), longest)) != nil {
		return context.Cause(ctx)
	}
	return nil
}
