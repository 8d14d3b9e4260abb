package store

import "github.com/devtop/devtop/internal/usage/stacks"

// savedStacks is the file of an attempt's stacks. New fields do not raise its version.
type savedStacks struct {
	Version int            `json:"version"`
	Saved   []stacks.Saved `json:"saved"`
}

// Stacks returns the stacks that were saved, the oldest first.
func (r Results) Stacks() []stacks.Saved { return load[savedStacks](r.path("stacks")).Saved }

// AddStacks saves some more.
func (r Results) AddStacks(more stacks.Saved) error {
	return save(r.path("stacks"), savedStacks{1, append(r.Stacks(), more)})
}
