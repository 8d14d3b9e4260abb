package job

import "context"

const (
	// RecentJobs is how many ended jobs a [Query] gives, unless it names jobs or asks for all.
	RecentJobs = 100
	// MaxChunkBytes is the most that one [Chunk] holds.
	MaxChunkBytes = 256 << 10
)

// Service is a user's jobs on one host. It is safe for concurrent use.
type Service interface {
	// List creates nothing for a user who has never submitted a job.
	List(ctx context.Context, q Query) (Listing, error)
	// Log reads the log of a job's latest attempt from an offset. A negative offset counts from the end.
	Log(ctx context.Context, id int, offset int64) (Chunk, error)
	// Cancel returns without waiting for running jobs to end.
	Cancel(ctx context.Context, ids []int) error
	// Retry queues ended jobs again, and returns the new ids.
	Retry(ctx context.Context, ids []int) ([]int, error)
	// Bump moves queued jobs to the front of the user's own.
	Bump(ctx context.Context, ids []int) error
	Close() error
}

// Query picks jobs. The zero value gives the unfinished and the recent ones.
type Query struct {
	// Jobs holds ids, ranges of ids and names, as people type them.
	Jobs []string `json:"jobs,omitempty"`
	All  bool     `json:"all,omitempty"`
	// MaxQueued, if set, leaves out the queued jobs after so many, counted in the order they will start.
	MaxQueued int `json:"max_queued,omitempty"`
	// Resume starts the runner again if jobs are waiting for one.
	Resume bool `json:"resume,omitempty"`
}

// Chunk is part of a log. It is empty for a job that has not started.
type Chunk struct {
	// Attempt says whose log it is. When it changes, read again from the start.
	Attempt int `json:"attempt"`
	// Offset is where Data starts, and Size is the whole log's length.
	Offset int64 `json:"offset"`
	Size   int64 `json:"size"`
	// Data is outside text, and may start or end inside a character.
	Data []byte `json:"data"`
}

// Next returns the offset to read from next.
func (c Chunk) Next() int64 { return c.Offset + int64(len(c.Data)) }
