package table

import (
	"io"

	"github.com/devtop/devtop/internal/machine/cluster"
	"github.com/devtop/devtop/internal/ui/screen"
)

// SlurmJobs prints one row a job.
func SlurmJobs(out io.Writer, styles Styles, jobs []cluster.Job) error {
	rows := make([]screen.SlurmRow, len(jobs))
	for i := range jobs {
		rows[i] = screen.SlurmRow{Job: &jobs[i], Nodes: jobs[i].NodeList, GPUs: jobs[i].GPUs}
	}
	return Write(out, styles, screen.SlurmTable(screen.InCommand), rows, AnyWidth)
}
