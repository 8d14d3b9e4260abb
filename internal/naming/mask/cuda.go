package mask

import (
	"slices"
	"strconv"
	"strings"
)

const (
	cudaOrder    = "CUDA_DEVICE_ORDER"
	byPCIAddress = "PCI_BUS_ID"
)

// readCUDA follows the CUDA driver: an invalid entry ends the list, as does a switch between
// numbers and UUIDs, and a repeated entry hides everything. A GPU brings its MIG instances.
func readCUDA(value string, all []Device, candidates []int) []int {
	var listed []int
	byUUID := false
	for n, entry := range strings.Split(value, ",") {
		entry = strings.TrimSpace(entry)
		isUUID := isCUDAUUID(entry)
		if n == 0 {
			byUUID = isUUID
		}
		found := unique(candidates, func(i int) bool { return namesCUDA(entry, isUUID, all[i]) })
		if found < 0 || isUUID != byUUID {
			break
		}
		if slices.Contains(listed, found) {
			return nil
		}
		listed = append(listed, found)
	}
	// An older driver gives a process only the first MIG instance, but a job may go to any of them.
	if instances := slices.DeleteFunc(slices.Clone(listed), func(i int) bool { return all[i].Parent == "" }); len(instances) > 0 {
		return instances
	}
	visible := slices.Clone(listed)
	for _, i := range candidates {
		if all[i].Parent != "" && slices.ContainsFunc(listed, func(p int) bool { return all[p].UUID == all[i].Parent }) {
			visible = append(visible, i)
		}
	}
	return visible
}

func namesCUDA(entry string, isUUID bool, d Device) bool {
	if !isUUID {
		// Like strtoul, the driver stops at the first character that is not a digit.
		digits := strings.TrimPrefix(entry, "+")
		index, err := strconv.Atoi(digits[:len(digits)-len(strings.TrimLeft(digits, "0123456789"))])
		return err == nil && d.Parent == "" && d.Index == index
	}
	if gpu, path, legacy := strings.Cut(strings.TrimPrefix(entry, "MIG-"), "/"); legacy {
		return d.Parent != "" && hasPrefixFold(d.Parent, gpu) && d.Path == path
	}
	return len(entry) > len("GPU-") && hasPrefixFold(d.UUID, entry)
}

// cudaNames names the chosen GPUs by number, since some programs accept nothing else, and by UUID
// where a number might mean another GPU.
func cudaNames(all, chosen []Device) string {
	several := len(ofType(all, "cuda")) > 1
	last := slices.MaxFunc(chosen, func(a, b Device) int { return a.Index - b.Index })
	unsure := last.Parent != "" || slices.ContainsFunc(all, func(d Device) bool {
		return d.Type == "cuda" && several && (d.Remaps || (d.Uncounted || d.Parent != "") && d.Index <= last.Index)
	})
	lacksUUID := func(d Device) bool { return d.Parent == "" && !isCUDAUUID(d.UUID) }
	if unsure && !slices.ContainsFunc(chosen, lacksUUID) {
		return join(chosen, func(d Device) string { return d.UUID })
	}
	return join(chosen, Device.number)
}

func isCUDAUUID(s string) bool { return strings.HasPrefix(s, "GPU-") || strings.HasPrefix(s, "MIG-") }

// Ambiguity returns a warning if env's CUDA mask may mean other GPUs to CUDA than to devtop, or "".
// Unless told otherwise CUDA counts the fastest model first, and nvidia-smi goes by PCI address.
func Ambiguity(env Env, all []Device) string {
	if value := strings.TrimSpace(env[CUDA]); value == "" || isCUDAUUID(value) || env[cudaOrder] == byPCIAddress {
		return ""
	}
	var models []string
	for _, d := range all {
		if d.Type == "cuda" && d.Parent == "" && d.Model != "" {
			models = append(models, d.Model)
		}
	}
	if len(slices.Compact(models)) < 2 {
		return ""
	}
	return CUDA + " is read with nvidia-smi's numbers; the GPUs here are of different models, which CUDA numbers differently unless " +
		cudaOrder + "=" + byPCIAddress
}
