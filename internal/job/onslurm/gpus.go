package onslurm

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/devtop/devtop/internal/host/slurm"
	"github.com/devtop/devtop/internal/job/store"
	"github.com/devtop/devtop/internal/naming/mask"
)

// gpuVariables ask sbatch for GPUs as [TYPE:]COUNT.
var gpuVariables = []string{"SBATCH_GPUS", "SBATCH_GPUS_PER_NODE", "SBATCH_GPUS_PER_SOCKET", "SBATCH_GPUS_PER_TASK"}

// flagValue returns the value of the last use of a long flag, which is the one that counts.
func flagValue(flags []string, long string) (value string, found bool) {
	for i, word := range flags {
		if name, joined, isJoined := strings.Cut(word, "="); name == long && isJoined {
			value, found = joined, true
		} else if word == long && i+1 < len(flags) {
			value, found = flags[i+1], true
		}
	}
	return value, found
}

func hasGPU(list string) bool { return slices.ContainsFunc(slurm.ParseGres(list), slurm.Gres.OnGPU) }

// asksForGPUs reports whether the flags do so other than by --gres.
func asksForGPUs(flags []string) bool {
	has := func(starts ...string) bool {
		return slices.ContainsFunc(flags, func(word string) bool {
			name, _, _ := strings.Cut(word, "=")
			return slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(name, start) })
		})
	}
	_, counted := flagValue(flags, "--ntasks")
	perTask, _ := flagValue(flags, "--tres-per-task")
	return has("--gpus", "-G") || hasGPU(perTask) || has("--ntasks-per-gpu") && (counted || has("-n"))
}

// askForGPUs returns the flag, if any, that must follow the user's own, and the environment for sbatch.
// The first of these says how many GPUs a job gets: the user's flags, -n or -d cpu, sbatch's variables, and 1.
// A type of GPU and other resources, such as scratch space, are kept from wherever they are named.
func askForGPUs(want store.Want, flags []string, env mask.Env) ([]string, mask.Env) {
	list, inFlags := flagValue(flags, "--gres")
	if !inFlags {
		list = env["SBATCH_GRES"]
	}
	var gpus []slurm.Gres
	byFlags := asksForGPUs(flags)
	switch {
	case inFlags && hasGPU(list):
		gpus = gpusIn(list)
		if len(gpus) == 1 && gpus[0].Name == "gpu" && gpus[0].Count == "" && want.Count > 0 {
			gpus[0].Count = strconv.Itoa(want.Count)
		}
	case byFlags || want.CPU || list == "none" && want.Count == 0:
	case want.Count > 0:
		gpus = []slurm.Gres{{Name: "gpu", Type: preferredType(env), Count: strconv.Itoa(want.Count)}}
	case hasGPU(env["SBATCH_GRES"]):
		gpus = gpusIn(env["SBATCH_GRES"])
	case hasGPU(env["SBATCH_TRES_PER_TASK"]) || slices.ContainsFunc(gpuVariables, func(name string) bool { return env[name] != "" }):
		return nil, env
	default:
		gpus = []slurm.Gres{{Name: "gpu", Count: "1"}}
	}
	// Slurm would add what its variables ask for, or refuse the mixture.
	env = maps.Clone(env)
	maps.DeleteFunc(env, func(name, value string) bool {
		return name == "SBATCH_GRES" || slices.Contains(gpuVariables, name) || name == "SBATCH_TRES_PER_TASK" && hasGPU(value)
	})
	var items []string
	for _, g := range append(gpus, slices.DeleteFunc(slurm.ParseGres(list), func(g slurm.Gres) bool { return g.OnGPU() || g.Name == "none" })...) {
		items = append(items, g.String())
	}
	if len(items) == 0 {
		return nil, env
	}
	return []string{"--gres=" + strings.Join(items, ",")}, env
}

func gpusIn(list string) []slurm.Gres {
	return slices.DeleteFunc(slurm.ParseGres(list), func(g slurm.Gres) bool { return !g.OnGPU() })
}

// preferredType returns the type of GPU that sbatch's variables name, or "".
func preferredType(env mask.Env) string {
	gpus := append(gpusIn(env["SBATCH_GRES"]), gpusIn(env["SBATCH_TRES_PER_TASK"])...)
	for _, name := range gpuVariables {
		gpus = append(gpus, gpusIn("gpu:"+env[name])...)
	}
	for _, g := range gpus {
		if g.Type != "" {
			return g.Type
		}
	}
	return ""
}
