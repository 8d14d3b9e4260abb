package slurm

import (
	"context"
	"slices"
	"sync"

	"github.com/devtop/devtop/internal/format/text"
)

// Node is what the controller says of this machine's GPUs. It has none if it is not a node, or
// Slurm does not hand them out.
type Node struct {
	GPUs int `json:"gpus,omitempty"`
	// Allocated holds the indices of those that jobs have.
	Allocated []int `json:"allocated,omitempty"`
	// Unplaced counts those that jobs have too, though the site does not show which.
	Unplaced int `json:"unplaced,omitempty"`
}

// Local answers questions about this machine from its cache. It is safe for concurrent use.
type Local struct {
	Allocation
	client Client
	dir    Dir

	node entry[Node]
	mu   sync.Mutex
	jobs map[string]*entry[bool]
}

// Open returns nil on a machine without Slurm.
func (c Client) Open(cache Dir) *Local {
	if !c.Configured() && c.Env["SLURMD_NODENAME"] == "" {
		return nil
	}
	l := &Local{Allocation: c.Allocation(), client: c, dir: cache, jobs: map[string]*entry[bool]{}}
	if !l.Proven && !c.Configured() {
		return nil
	}
	return l
}

// Node returns the latest answer. Unless wait is set, it asks for a newer one in the background.
func (l *Local) Node(wait bool) Answer[Node] {
	return l.node.get(question[Node]{dir: l.dir, name: "node", shared: true, ask: l.client.node}, wait)
}

func (c Client) node(ctx context.Context) (Node, error) {
	f := newFormat("Gres", "GresUsed")
	output, err := c.run(ctx, "sinfo", append(f.flags(), "--Node", "--nodes="+c.NodeName())...)
	if err != nil {
		return Node{}, err
	}
	n, err := parseNode(f, output)
	if err != nil || n.Unplaced == 0 {
		return n, err
	}
	// Only GPUs that have a type come with their indices. For others, each job must be asked.
	jobs, err := c.squeue(ctx, "--nodelist="+c.NodeName())
	used := len(n.Allocated) + n.Unplaced
	for _, j := range jobs {
		if j.GPUs > 0 && err == nil {
			var shares map[string]share
			shares, err = c.shares(ctx, j.ID)
			n.Allocated = append(n.Allocated, shares[c.NodeName()].indices...)
		}
	}
	slices.Sort(n.Allocated)
	n.Allocated = slices.Compact(n.Allocated)
	n.Unplaced = max(used-len(n.Allocated), 0)
	return n, err
}

func parseNode(f format, output string) (n Node, err error) {
	rows, err := f.rows(output)
	if len(rows) == 0 { // or else there is one for each partition
		return n, err
	}
	n.GPUs, _ = parseGres(rows[0][0])
	used, indices := parseGres(rows[0][1])
	if used == n.GPUs && len(indices) == 0 {
		for i := range used {
			indices = append(indices, i)
		}
	}
	n.Allocated, n.Unplaced = indices, max(used-len(indices), 0)
	return n, nil
}

// Ended reports whether a job is known to have left this node.
func (l *Local) Ended(job string, wait bool) bool {
	if l.Proven && job == l.Job || !text.IsDigits(job) {
		return false
	}
	l.mu.Lock()
	if l.jobs[job] == nil {
		l.jobs[job] = &entry[bool]{}
	}
	e := l.jobs[job]
	l.mu.Unlock()
	// A site may hide a job from other users, so only the user's own answer counts.
	return e.get(question[bool]{dir: l.dir, name: "job" + job, ask: func(ctx context.Context) (bool, error) {
		jobs, err := l.client.squeue(ctx, "--jobs="+job)
		return !slices.ContainsFunc(jobs, func(j Job) bool { return j.ID == job && len(j.Nodes) > 0 && !j.Ended() }), err
	}}, wait).Value
}
