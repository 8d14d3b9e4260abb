// Package mask reads and writes the vendors' visibility variables as their runtimes do.
package mask

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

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
	CUDA    = "CUDA_VISIBLE_DEVICES"
	ROCR    = "ROCR_VISIBLE_DEVICES"
	HIP     = "HIP_VISIBLE_DEVICES"
	Ordinal = "GPU_DEVICE_ORDINAL" // what HIP_VISIBLE_DEVICES is to HIP, for AMD's OpenCL
	Level0  = "ZE_AFFINITY_MASK"
	Habana  = "HABANA_VISIBLE_MODULES"
	TPU     = "TPU_VISIBLE_CHIPS"
	VE      = "VE_NODE_NUMBER"
)

// Variables lists the variables that bound a choice.
func Variables() []string { return []string{CUDA, ROCR, HIP, Level0, Habana, TPU, Ordinal} }

// Hidden maps the position of each device that a job could not reach to the variable, or
// whatever else, that hides it.
func Hidden(env Env, all []Device) map[int]string {
	hidden := map[int]string{}
	for i, d := range all {
		if d.HiddenBy != "" {
			hidden[i] = d.HiddenBy
		}
	}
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
	apply(hipVariable(env, all), apply(ROCR, ofType(all, "hip"), readROCR), readHIP)
	apply(Level0, ofType(all, "xpu"), func(string, []Device, []int) []int { return newLevelZero(env, all).visibleCards() })
	apply(Habana, ofType(all, "hpu"), readList)
	apply(TPU, ofType(all, "xla"), readList)
	return hidden
}

// ofType returns the positions of the devices that a type's runtime finds, and so counts.
func ofType(all []Device, kind string) []int {
	var positions []int
	for i, d := range all {
		if d.Type == kind && d.HiddenBy == "" {
			positions = append(positions, i)
		}
	}
	return positions
}

// readList reads a plain list of numbers. Empty means no restriction to these runtimes.
func readList(value string, all []Device, candidates []int) []int {
	value = strings.ReplaceAll(value, " ", "")
	if value == "" || value == "all" {
		return candidates
	}
	numbers := strings.Split(value, ",")
	return slices.DeleteFunc(slices.Clone(candidates), func(i int) bool { return !slices.Contains(numbers, all[i].number()) })
}

// cNumber reads a number as strtol does in base 0, where 010 is 8 and 0x10 is 16. It returns -1
// for anything else.
func cNumber(s string) int {
	s = strings.TrimSpace(s)
	n, err := strconv.ParseInt(s, 0, 32)
	if err != nil || strings.ContainsAny(s, "_oO") || strings.HasPrefix(strings.ToLower(s), "0b") {
		return -1
	}
	return int(n)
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
