package slurm

import (
	"context"
	"os"
	"slices"
	"strings"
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
	name := c.NodeName()
	rows, err := c.nodeRows(ctx, name)
	if len(rows) == 0 && err == nil {
		if other := c.otherName(ctx); other != name {
			name = other
			rows, err = c.nodeRows(ctx, name)
		}
	}
	if len(rows) == 0 {
		return Node{}, err
	}
	u := parseUse(rows[0][0], rows[0][1])
	if u.node().Unplaced == 0 {
		return u.node(), nil
	}
	// Only GPUs that have a type come with their indices. For others, each job must be asked. Those that
	// squeue shows with GPUs go first, since they are mostly all.
	jobs, err := c.squeue(ctx, "--nodelist="+name)
	slices.SortStableFunc(jobs, func(a, b Job) int { return b.GPUs - a.GPUs })
	for i := 0; i < len(jobs) && err == nil && u.node().Unplaced > 0; i++ {
		var shares map[string]string
		shares, err = c.shares(ctx, jobs[i].ID)
		u.place(shares[name])
	}
	return u.node(), err
}

// nodeRows returns a node's resources and those in use, once for each of its partitions.
func (c Client) nodeRows(ctx context.Context, name string) ([][]string, error) {
	f := newFormat("Gres", "GresUsed")
	output, err := c.run(ctx, "sinfo", append(f.flags(), "--Node", "--nodes="+name)...)
	if err != nil {
		return nil, err
	}
	return f.rows(output)
}

// otherName returns the name of a node that is not called by its short host name.
func (c Client) otherName(ctx context.Context) string {
	aliases, _ := c.run(ctx, "scontrol", "show", "aliases") // it may be no node at all
	host, _ := os.Hostname()
	return append(strings.Fields(aliases), host)[0]
}

// use is how many of a node's GPUs, and how many parts of GPUs, are allocated, and which are known so far.
type use struct {
	gpus, whole       int
	parts, partsKnown int
	wholeAt, partsAt  []int
}

func parseUse(all, used string) (u use) {
	u.gpus, _ = wholeGPUs(all)
	u.whole, u.wholeAt = wholeGPUs(used)
	for i := 0; u.whole == u.gpus && len(u.wholeAt) == i && i < u.gpus; i++ {
		u.wholeAt = append(u.wholeAt, i)
	}
	p := partsOfGPUs(used, u.gpus)
	if u.parts, u.partsAt = p.count, p.indices; len(p.indices) > 0 {
		u.partsKnown = p.count
	}
	return u
}

// place notes the GPUs of one job.
func (u *use) place(gres string) {
	_, indices := wholeGPUs(gres)
	u.wholeAt = union(u.wholeAt, indices)
	if p := partsOfGPUs(gres, u.gpus); len(p.indices) > 0 {
		u.partsKnown, u.partsAt = u.partsKnown+p.count, union(u.partsAt, p.indices)
	}
}

func union(a, b []int) []int {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

func (u use) node() Node {
	n := Node{GPUs: u.gpus, Allocated: union(u.wholeAt, u.partsAt), Unplaced: max(u.whole-len(u.wholeAt), 0)}
	if u.partsKnown < u.parts && len(n.Allocated)+n.Unplaced < n.GPUs {
		n.Unplaced++
	}
	return n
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
