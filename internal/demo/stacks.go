package demo

import (
	"context"
	"slices"

	"github.com/devtop/devtop/internal/usage/stacks"
)

// Stacks gives made-up lines for the job whose second rank is starved.
type Stacks struct{}

// Round reads nothing.
func (Stacks) Round(context.Context, []int) {}

// Answer is [stacks.Sampler.Answer].
func (Stacks) Answer(pids []int, _ float64) (_ stacks.Answer, advice string) {
	const waiting, late = launcher + 10, launcher + 20
	if !slices.Contains(pids, late) {
		return stacks.Answer{}, ""
	}
	return stacks.Answer{Stacks: []stacks.Stack{
		{PIDs: []int{late}, Share: 0.64, File: "pretrain.py", Line: 42, Function: "main", Inside: "DataLoader.__next__", OfRanks: 2, Ranks: []int{1}},
		{PIDs: []int{late + 1, late + 2}, Share: 0.93, File: "dataset.py", Line: 88, Function: "__getitem__", Inside: "PIL's convert", Role: stacks.Worker},
		{PIDs: []int{waiting}, Share: 0.66, File: "pretrain.py", Line: 61, Function: "main", Inside: "all_reduce", OfRanks: 2, Ranks: []int{0}},
	}}, "make dataset.py:88 cheaper, or give the loader more workers (num_workers)"
}
