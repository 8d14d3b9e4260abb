package mask

import (
	"slices"
	"strconv"
	"strings"
)

// hipVariable returns the variable that HIP applies after ROCR_VISIBLE_DEVICES.
func hipVariable(env Env) string {
	if _, set := env[HIP]; set {
		return HIP
	}
	return CUDA
}

// readROCR follows the ROCr runtime: an invalid, ambiguous or repeated entry ends the list.
func readROCR(value string, all []Device, candidates []int) []int {
	var visible []int
	for entry := range strings.SplitSeq(value, ",") {
		found := findROCm(strings.ToUpper(strings.TrimSpace(entry)), all, candidates)
		if found < 0 || slices.Contains(visible, found) {
			break
		}
		visible = append(visible, found)
	}
	return visible
}

// readHIP follows HIP, which numbers what ROCr left, skips repeats and does not trim spaces.
func readHIP(value string, all []Device, candidates []int) []int {
	var visible []int
	for entry := range strings.SplitSeq(value, ",") {
		found := findROCm(entry, all, candidates)
		if found < 0 {
			break
		}
		if !slices.Contains(visible, found) {
			visible = append(visible, found)
		}
	}
	return visible
}

func findROCm(entry string, all []Device, candidates []int) int {
	if strings.HasPrefix(entry, "GPU-") && len(entry) > len("GPU-") {
		return unique(candidates, func(i int) bool { return hasPrefixFold(all[i].UUID, entry) })
	}
	index, err := strconv.Atoi(entry)
	if err != nil || index < 0 || index >= len(candidates) {
		return -1
	}
	return candidates[index]
}
