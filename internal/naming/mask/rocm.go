package mask

import (
	"slices"
	"strconv"
	"strings"
)

// hipVariable returns the variable that bounds AMD GPUs after ROCR_VISIBLE_DEVICES, or "".
//
// HIP falls back on CUDA's variable even where that was plainly not meant for it: when it picks
// NVIDIA GPUs, or is Slurm's copy of ROCr's list, which would then be applied twice. A job is
// given HIP's own variable, which overrides it.
func hipVariable(env Env, all []Device) string {
	if _, set := env[HIP]; set {
		return HIP
	}
	rocr, filtered := env[ROCR]
	for _, name := range []string{CUDA, Ordinal} {
		value, set := env[name]
		isCopy := filtered && value == rocr
		if set && !isCopy && (name != CUDA || len(readCUDA(value, all, ofType(all, "cuda"))) == 0) {
			return name
		}
	}
	return ""
}

// readROCR follows the ROCr runtime: an invalid, ambiguous or repeated entry ends the list.
func readROCR(value string, all []Device, candidates []int) []int {
	var visible []int
	for entry := range strings.SplitSeq(value, ",") {
		entry = strings.TrimSpace(entry)
		found := at(candidates, cNumber(entry))
		if len(entry) > len("GPU-") && hasPrefixFold(entry, "GPU-") {
			found = unique(candidates, func(i int) bool { return hasPrefixFold(all[i].UUID, entry) })
		}
		if found < 0 || slices.Contains(visible, found) {
			break
		}
		visible = append(visible, found)
	}
	return visible
}

// readHIP follows HIP, which numbers what ROCr left and skips repeats. It takes only plain numbers,
// and the first match of a UUID in its exact case.
func readHIP(value string, all []Device, candidates []int) []int {
	if quoted := strings.Trim(value, " "); len(quoted) > 2 && quoted[0] == '"' && quoted[len(quoted)-1] == '"' {
		value = quoted[1 : len(quoted)-1]
	}
	var visible []int
	for entry := range strings.SplitSeq(value, ",") {
		index, err := strconv.Atoi(entry)
		if strings.HasPrefix(entry, "GPU-") {
			index = slices.IndexFunc(candidates, func(i int) bool { return strings.HasPrefix(all[i].UUID, entry) })
		} else if err != nil || entry != strconv.Itoa(index) {
			break
		}
		found := at(candidates, index)
		if found < 0 {
			break
		}
		if !slices.Contains(visible, found) {
			visible = append(visible, found)
		}
	}
	return visible
}

// onlyROCR reports whether ROCr's mask is the only one on AMD GPUs. Some programs refuse a second.
func onlyROCR(env Env) bool {
	isSet := func(name string) bool { _, set := env[name]; return set }
	return isSet(ROCR) && !slices.ContainsFunc([]string{HIP, CUDA, Ordinal}, isSet)
}

// hipNumbers counts within what an inherited ROCR_VISIBLE_DEVICES leaves, which stays as it is.
func hipNumbers(inherited Env, all, chosen []Device) string {
	order := ofType(all, "hip")
	if value, set := inherited[ROCR]; set {
		order = readROCR(value, all, order)
	}
	return join(chosen, func(d Device) string {
		return strconv.Itoa(slices.IndexFunc(order, func(i int) bool { return all[i].Index == d.Index }))
	})
}

func at(candidates []int, index int) int {
	if index < 0 || index >= len(candidates) {
		return -1
	}
	return candidates[index]
}
