package onslurm

import (
	"context"
	"fmt"

	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/job/store"
)

// Control asks Slurm to "hold" or to "release" the jobs.
func (c *Cluster) Control(ctx context.Context, index *store.Index, entries []*store.Entry, verb string) error {
	for _, g := range byArray(index, entries) {
		id := g.Array
		if g.Size > 1 {
			id += "_[" + units.Ranges(g.indices) + "]"
		}
		if err := c.Client.Control(ctx, verb, id); err != nil {
			return err
		}
	}
	return nil
}

// Throttle lets at most so many jobs run at once in each array that has one of these.
func (c *Cluster) Throttle(ctx context.Context, index *store.Index, entries []*store.Entry, most int) error {
	for _, g := range byArray(index, entries) {
		if g.Size > 1 {
			if err := c.Client.Control(ctx, "update", "JobId="+g.Array, fmt.Sprint("ArrayTaskThrottle=", most)); err != nil {
				return err
			}
		}
	}
	return nil
}
