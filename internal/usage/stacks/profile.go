package stacks

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/devtop/devtop/internal/format/text"
)

const (
	maxNameBytes = 300
	// hookFolder has the Python with which devtop gives a job its saved code. That is neither the user's nor a library.
	hookFolder = "/devtop-hook/"
)

var errNonsense = errors.New("py-spy's output cannot be read")

// speedscope is the part of py-spy's output that matters. It has a profile for each thread.
type speedscope struct {
	Profiles []struct {
		Name string
		// Samples holds stacks, as indexes into Frames.
		Samples [][]int
	}
	Shared struct{ Frames []frame }
}

// tally counts samples by their place.
type tally map[place]int

func (t tally) total() (samples int) {
	for _, count := range t {
		samples += count
	}
	return samples
}

// ownSamples counts those in the user's own code.
func (t tally) ownSamples() (samples int) {
	for p, count := range t {
		if !p.foreign {
			samples += count
		}
	}
	return samples
}

// thread names one of a process's threads.
type thread struct {
	name string
	// started says that threading started it, so it is not the main one. Names do not tell on every Python.
	started bool
}

// parse counts the samples of each thread.
func parse(output []byte, source func(frame) string) (map[thread]tally, error) {
	var file speedscope
	if json.Unmarshal(output, &file) != nil || file.Profiles == nil {
		return nil, errNonsense
	}
	steps := make([]step, len(file.Shared.Frames))
	for i, f := range file.Shared.Frames {
		f.File, f.Function = text.Clip(f.File, maxNameBytes), text.Clip(f.Function, maxNameBytes)
		steps[i] = step{f, inLibrary(f.File)}
	}
	threads := map[thread]tally{}
	var stack []step
	for _, profile := range file.Profiles {
		for _, sample := range profile.Samples {
			stack = stack[:0]
			for _, i := range sample {
				if i < 0 || i >= len(steps) {
					return nil, errNonsense
				}
				if !strings.Contains(steps[i].File, hookFolder) {
					stack = append(stack, steps[i])
				}
			}
			if len(stack) == 0 {
				continue
			}
			t := thread{profile.Name, stack[0].is("threading.py", "_bootstrap") && !slices.ContainsFunc(stack, step.startsProcess)}
			if threads[t] == nil {
				threads[t] = tally{}
			}
			threads[t][locate(stack, source)]++
		}
	}
	return threads, nil
}
