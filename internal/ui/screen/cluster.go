package screen

import (
	"slices"
	"strconv"

	"github.com/devtop/devtop/internal/machine/cluster"
)

// Cluster is the user's Slurm jobs.
type Cluster struct {
	cluster.Queue
	// Places says where each watched node is among the state's hosts.
	Places map[*cluster.Node]int
}

// Summary returns "2 running, 1 pending", or "" before the controller has answered.
func (c *Cluster) Summary() string {
	if c.Time.IsZero() {
		return ""
	}
	count := func(state string) string {
		return strconv.Itoa(len(slices.DeleteFunc(slices.Clone(c.Jobs), func(j cluster.Job) bool { return j.State != state })))
	}
	return count("RUNNING") + " running, " + count("PENDING") + " pending"
}
