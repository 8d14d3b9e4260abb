package slurm

import (
	"slices"
	"strconv"
	"strings"

	"github.com/devtop/devtop/internal/host/sysfs"
)

// Gres is one item of a list of generic resources, such as gpu:h100:2(IDX:0-1).
type Gres struct {
	Name, Type string
	// Count is as it was written, or "" for the default of 1.
	Count  string
	detail string
}

// ParseGres reads a list as users write it for sbatch, or as Slurm prints it.
func ParseGres(list string) (items []Gres) {
	for _, item := range splitOutside(strings.TrimSpace(list)) {
		item = strings.TrimPrefix(strings.TrimPrefix(item, "gres:"), "gres/")
		head, detail, _ := strings.Cut(strings.Replace(item, ":(null):", ":", 1), "(")
		parts := strings.Split(strings.Replace(head, "=", ":", 1), ":")
		g := Gres{Name: parts[0], detail: strings.TrimSuffix(detail, ")")}
		if last := parts[len(parts)-1]; len(parts) > 1 && isCount(last) {
			g.Count, parts = last, parts[:len(parts)-1]
		}
		if g.Type = strings.Join(parts[1:], ":"); g.Name != "" {
			items = append(items, g)
		}
	}
	return items
}

func isCount(s string) bool {
	_, err := strconv.ParseUint(strings.TrimRight(s, "kKmMgGtTpP"), 10, 64)
	return err == nil
}

// String returns the item for sbatch.
func (g Gres) String() string {
	return strings.Join(slices.DeleteFunc([]string{g.Name, g.Type, g.Count}, func(s string) bool { return s == "" }), ":")
}

// OnGPU reports whether the item is whole GPUs or parts of one.
func (g Gres) OnGPU() bool { return g.Name == "gpu" || g.Name == "shard" || g.Name == "mps" }

func (g Gres) indices() []int {
	_, list, _ := strings.Cut(g.detail, "IDX:")
	return sysfs.ParseCPUs(list)
}

func (g Gres) number() int {
	count, counted := strings.CutPrefix(g.detail, "CNT:")
	if g.Count != "" {
		count = g.Count
	} else if !counted {
		return max(len(g.indices()), 1)
	}
	n, _ := strconv.ParseUint(count, 10, 16)
	return int(n)
}

// wholeGPUs returns the number of GPUs in a list, and the indices that it names.
func wholeGPUs(list string) (count int, indices []int) {
	for _, g := range ParseGres(list) {
		if g.Name == "gpu" {
			count, indices = count+g.number(), append(indices, g.indices()...)
		}
	}
	slices.Sort(indices)
	return count, slices.Compact(indices)
}

// parts is the shards and MPS shares of a list, each of which is part of a GPU.
type parts struct {
	count int
	// indices holds their GPUs. It is empty unless the list tells all of them.
	indices []int
}

// partsOfGPUs reads shard:2(IDX:1), and the shard:2(0/4,2/4) of later releases: how many of each GPU's are taken.
// That form skips GPUs that have no shards, so it tells indices only if it is as long as the node has GPUs.
func partsOfGPUs(list string, gpus int) (p parts) {
	complete := true
	for _, g := range ParseGres(list) {
		if g.Name == "gpu" || !g.OnGPU() || g.number() == 0 {
			continue
		}
		indices := g.indices()
		if each := strings.Split(g.detail, ","); len(indices) == 0 && len(each) == gpus {
			for index, taken := range each {
				if n, _, found := strings.Cut(taken, "/"); found && n != "0" && n != "-" {
					indices = append(indices, index)
				}
			}
		}
		p.count, p.indices = p.count+g.number(), append(p.indices, indices...)
		complete = complete && len(indices) > 0
	}
	if !complete {
		p.indices = nil
	}
	return p
}
