package machine

import (
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/code"
	"github.com/devtop/devtop/internal/job/store"
)

// SetRequest changes jobs that have not ended.
type SetRequest struct {
	job.Selection
	job.Changes
}

// CodeRequest asks how today's files differ from the code of one job.
type CodeRequest struct {
	job.Selection
	// Other, if set, names a job whose code takes the place of today's files.
	Other string
	// Export, if set, asks instead for the code in that folder of the job's host.
	Export store.Raw
}

// CodeReply has the differences, or else what was exported.
type CodeReply struct {
	Job         int               `json:"job"`
	Differences []code.Difference `json:"differences,omitzero"`
	Directory   string            `json:"directory,omitempty"`
	Files       *int              `json:"files,omitempty"`
}
