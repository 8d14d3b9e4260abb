// Package mask reads and writes the vendors' visibility variables as their runtimes do.
package mask

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Device is what the masks need to know about one device.
type Device struct {
	Type   string // cuda, hip, xpu, hpu, xla, ve
	Index  int
	UUID   string // the runtime's name for it, if any
	Parent string // the UUID of the GPU, for a MIG instance
	Path   string // a MIG instance's "gi/ci"
	Module string // a Gaudi's module id
}

// Env is a set of environment variables.
type Env map[string]string

// ParseEnv converts a list such as os.Environ returns.
func ParseEnv(pairs []string) Env {
	env := make(Env, len(pairs))
	for _, pair := range pairs {
		if name, value, found := strings.Cut(pair, "="); found {
			env[name] = value
		}
	}
	return env
}

// List converts env back to a sorted list of NAME=value.
func (env Env) List() []string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(env)) {
		pairs = append(pairs, name+"="+env[name])
	}
	return pairs
}

// The visibility variables.
const (
	CUDA   = "CUDA_VISIBLE_DEVICES"
	ROCR   = "ROCR_VISIBLE_DEVICES"
	HIP    = "HIP_VISIBLE_DEVICES"
	Level0 = "ZE_AFFINITY_MASK"
	Habana = "HABANA_VISIBLE_MODULES"
	TPU    = "TPU_VISIBLE_CHIPS"
	VE     = "VE_NODE_NUMBER"
)

// Variables lists the variables that bound a choice.
func Variables() []string { return []string{CUDA, ROCR, HIP, Level0, Habana, TPU} }

// Hidden maps the position of each device that env hides to the variable that hides it.
func Hidden(env Env, all []Device) map[int]string {
	hidden := map[int]string{}
	apply := func(variable string, before []int, read func(string, []Device, []int) []int) []int {
		value, set := env[variable]
		if !set {
			return before
		}
		after := read(value, all, before)
		for _, i := range before {
			if !slices.Contains(after, i) {
				hidden[i] = variable
			}
		}
		return after
	}
	apply(CUDA, ofType(all, "cuda"), readCUDA)
	apply(hipVariable(env), apply(ROCR, ofType(all, "hip"), readROCR), readHIP)
	apply(Level0, ofType(all, "xpu"), readList)
	apply(Habana, ofType(all, "hpu"), readList)
	apply(TPU, ofType(all, "xla"), readList)
	return hidden
}

func ofType(all []Device, kind string) []int {
	var positions []int
	for i, d := range all {
		if d.Type == kind {
			positions = append(positions, i)
		}
	}
	return positions
}

// readList reads a plain list of numbers. Empty means no restriction to these runtimes.
func readList(value string, all []Device, candidates []int) []int {
	if strings.TrimSpace(value) == "" || value == "all" {
		return candidates
	}
	var numbers []string
	for entry := range strings.SplitSeq(value, ",") {
		number, _, _ := strings.Cut(strings.TrimSpace(entry), ".") // Level Zero's device.tile
		numbers = append(numbers, number)
	}
	return slices.DeleteFunc(slices.Clone(candidates), func(i int) bool { return !slices.Contains(numbers, all[i].number()) })
}

func (d Device) number() string {
	if d.Module != "" {
		return d.Module
	}
	return strconv.Itoa(d.Index)
}

// unique returns the only candidate that matches, or -1.
func unique(candidates []int, matches func(int) bool) int {
	found := slices.DeleteFunc(slices.Clone(candidates), func(i int) bool { return !matches(i) })
	if len(found) != 1 {
		return -1
	}
	return found[0]
}

func hasPrefixFold(s, prefix string) bool {
	return strings.HasPrefix(strings.ToLower(s), strings.ToLower(prefix))
}
