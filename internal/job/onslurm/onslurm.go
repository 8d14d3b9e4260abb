// Package onslurm hands submitted jobs to Slurm as job arrays. Nothing stays on the login node: each
// job posts its own start and end to a store in the shared home, and any later command takes them in.
package onslurm

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/host/account"
	"github.com/devtop/devtop/internal/host/slurm"
	"github.com/devtop/devtop/internal/job/store"
)

// StoresDir is the part of the state directory that holds a store for each cluster.
const StoresDir = "slurm-jobs"

// Cluster is a user's jobs on one cluster. It is not safe for concurrent use.
type Cluster struct {
	Dir    string
	Client slurm.Client
	// Program returns devtop's path on the nodes.
	Program func() (string, error)

	queue queue
}

// DirIn returns the store of the client's cluster in a state directory, or "" if that is empty.
// Several clusters may share a home.
func DirIn(state string, client slurm.Client) string {
	return store.DirIn(state, StoresDir, client.ClusterName())
}

// Store returns the store, with a lock that every login node sees.
func (c *Cluster) Store() store.Store {
	return store.Store{Dir: c.Dir, Lock: func() (func(), error) {
		if err := os.MkdirAll(c.Dir, 0o700); err != nil {
			return nil, err
		}
		return account.LockAcrossHosts(filepath.Join(c.Dir, "lock"))
	}}
}

func (c *Cluster) arraysDir() string { return filepath.Join(c.Dir, "arrays") }

// arrayDir holds an unfinished array's plan, and what Slurm itself says to each of its jobs.
func (c *Cluster) arrayDir(first int) string {
	return filepath.Join(c.arraysDir(), strconv.Itoa(first))
}

func (c *Cluster) messagesPath(first, index int) string {
	return filepath.Join(c.arrayDir(first), fmt.Sprint(index, ".out"))
}

// messages returns what Slurm and the batch script have written about a job.
func (c *Cluster) messages(first, index int) string {
	content, _ := os.ReadFile(c.messagesPath(first, index)) // it has none until it starts
	return string(content)
}

// Cancel asks Slurm to end the jobs.
func (c *Cluster) Cancel(ctx context.Context, entries []*store.Entry) error {
	var ids []string
	for _, g := range byArray(entries) {
		ids = append(ids, g.id())
	}
	if len(ids) == 0 {
		return nil
	}
	return c.Client.Cancel(ctx, ids)
}

// Control asks Slurm to "hold" or to "release" the jobs.
func (c *Cluster) Control(ctx context.Context, entries []*store.Entry, verb string) error {
	for _, g := range byArray(entries) {
		if err := c.Client.Control(ctx, verb, g.id()); err != nil {
			return err
		}
	}
	return nil
}

// Throttle lets at most so many jobs run at once in each array that has one of these.
func (c *Cluster) Throttle(ctx context.Context, entries []*store.Entry, most int) error {
	for _, g := range byArray(entries) {
		if g.Size > 1 {
			if err := c.Client.Control(ctx, "update", "JobId="+g.Array, fmt.Sprint("ArrayTaskThrottle=", most)); err != nil {
				return err
			}
		}
	}
	return nil
}

// group is some jobs of one array.
type group struct {
	store.Task
	indices []int
}

func (g group) whole() bool { return len(g.indices) == g.Size }

// id returns Slurm's name for them: 120, or 120_[1-5].
func (g group) id() string {
	if g.whole() {
		return g.Array
	}
	return g.Array + "_[" + units.Ranges(g.indices) + "]"
}

// byArray takes entries in the order of their ids.
func byArray(entries []*store.Entry) (groups []group) {
	for _, e := range entries {
		task := e.Task()
		if last := len(groups) - 1; last >= 0 && groups[last].Array == task.Array {
			groups[last].indices = append(groups[last].indices, task.Index)
		} else if task.Array != "" {
			groups = append(groups, group{task, []int{task.Index}})
		}
	}
	return groups
}
