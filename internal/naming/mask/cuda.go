package mask

import (
	"slices"
	"strconv"
	"strings"
)

// readCUDA follows the CUDA driver: an invalid entry ends the list, as does a switch between
// numbers and UUIDs, and a repeated entry hides everything. A GPU brings its MIG instances.
func readCUDA(value string, all []Device, candidates []int) []int {
	var listed []int
	byUUID := false
	for n, entry := range strings.Split(value, ",") {
		entry = strings.TrimSpace(entry)
		isUUID := strings.HasPrefix(entry, "GPU-") || strings.HasPrefix(entry, "MIG-")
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
	if first := slices.IndexFunc(listed, func(i int) bool { return all[i].Parent != "" }); first >= 0 {
		return listed[first : first+1]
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
