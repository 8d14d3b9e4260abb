package machine

import (
	"time"

	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/store"
)

// RunRequest is how a job is to run. The job gets the directory and the environment of the
// process that serves the request.
type RunRequest struct {
	LockRequest
	Args []store.Raw
	// Threads, if set, limits those of its math libraries.
	Threads   int
	LazyAlloc bool
	// Grace is its time to save its work when it is ended. Zero means the usual.
	Grace time.Duration
}

// SubmitRequest is one job or a sweep.
type SubmitRequest struct {
	RunRequest
	// File, if it has a name, holds commands in place of Args.
	File File
	Name string
	// Each and After are as people type them.
	Each, After                       []string
	MaxParallel, MaxFailures, Retries int
	// Live saves no code, so the jobs run whatever is there when they start.
	Live bool
	// Slurm hands the jobs to Slurm, with the flags in Sbatch.
	Slurm  bool
	Sbatch []string
}

// File is a file as its user saved it.
type File struct {
	Name    string
	Content []byte
}

// RetryRequest picks ended jobs.
type RetryRequest struct {
	job.Selection
	// Failed leaves out those that did not go wrong.
	Failed bool
	// SameCode takes each job's own code, and not today's.
	SameCode bool
	// Values has each KEY=VALUE of --set, and Env each NAME=VALUE to add.
	Values []string
	Env    []store.Raw
	// With replaces what the jobs had wherever it is not zero, and NoRetries takes away their retries.
	With      SubmitRequest
	NoRetries bool
}

// CancelRequest picks jobs, and runs by their ids in the queue. With neither, it picks all jobs.
type CancelRequest struct {
	job.Selection
	// Queued spares those that have started.
	Queued bool
	// Await returns only when they have ended.
	Await bool
}

// Cancelled is what a cancellation has ended.
type Cancelled struct {
	Jobs []int
	Runs []string
}

// CleanRequest picks the jobs that ended longer ago than Age.
type CleanRequest struct {
	job.Selection
	Age time.Duration
}
