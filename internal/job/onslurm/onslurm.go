// Package onslurm hands submitted jobs to Slurm as job arrays. Nothing stays on the login node: each
// job posts its own start and end to a store in the shared home, and any later command takes them in.
package onslurm

import (
	"context"
	"fmt"
	"net/url"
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
	if state == "" {
		return ""
	}
	if absolute, err := filepath.Abs(state); err == nil {
		state = absolute
	}
	return filepath.Join(state, StoresDir, url.PathEscape(client.ClusterName()))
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
func (c *Cluster) Cancel(ctx context.Context, book *store.Index, entries []*store.Entry) error {
	var ids []string
	for _, g := range byArray(book, entries) {
		if g.whole() {
			ids = append(ids, g.Array)
		} else {
			ids = append(ids, g.Array+"_["+units.Ranges(g.indices)+"]")
		}
	}
	if len(ids) == 0 {
		return nil
	}
	return c.Client.Cancel(ctx, ids)
}

// group is some jobs of one array.
type group struct {
	store.Task
	indices []int
}

func (g group) whole() bool { return len(g.indices) == g.Size }

// byArray takes entries in the order of their ids.
func byArray(book *store.Index, entries []*store.Entry) (groups []group) {
	for _, e := range entries {
		task := book.Task(e)
		if last := len(groups) - 1; last >= 0 && groups[last].Array == task.Array {
			groups[last].indices = append(groups[last].indices, task.Index)
		} else if task.Array != "" {
			groups = append(groups, group{task, []int{task.Index}})
		}
	}
	return groups
}
