package table

import (
	"cmp"
	"io"
	"strconv"

	"github.com/charmbracelet/x/ansi"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/stream/cluster"
)

// SlurmJobs prints one row a job.
func SlurmJobs(out io.Writer, styles Styles, jobs []cluster.Job) error {
	t := Table{Header: []string{"JOB", "NAME", "NODES", "GPUS", "LEFT", "STATE"}, Numeric: []string{"GPUS", "LEFT"}}
	for _, j := range jobs {
		left := Unknown
		if j.Limited {
			left = units.Span(j.Left)
		}
		name := ansi.Truncate(text.Clean(j.Name), nameCells, "...")
		t.Rows = append(t.Rows, []string{j.Label, name, cmp.Or(j.NodeList, Unknown), strconv.Itoa(j.GPUs), left, j.Status()})
	}
	return t.Write(out, styles)
}
