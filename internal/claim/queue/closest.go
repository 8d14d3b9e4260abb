package queue

import "slices"

// Closest returns count of the open slots that lie closest together, always including the
// first fixed ones. Among equally close sets, it takes the one that comes first in open.
func Closest(open []int, fixed, count int, distance func(a, b int) int) []int {
	if fixed >= count {
		return open[:count]
	}
	var best []int
	bestSpread := -1
	// Topologies are trees, so growing a set from each seed by nearest neighbour finds the tightest.
	for _, seed := range open[fixed:] {
		set := append(slices.Clone(open[:fixed]), seed)
		for len(set) < count {
			set = append(set, nearest(open, set, distance))
		}
		spread := 0
		for i, slot := range set {
			spread += totalDistance(slot, set[:i], distance)
		}
		if bestSpread < 0 || spread < bestSpread {
			best, bestSpread = set, spread
		}
	}
	return best
}

func nearest(open, set []int, distance func(a, b int) int) int {
	best, bestTotal := -1, 0
	for _, slot := range open {
		if slices.Contains(set, slot) {
			continue
		}
		if total := totalDistance(slot, set, distance); best < 0 || total < bestTotal {
			best, bestTotal = slot, total
		}
	}
	return best
}

func totalDistance(slot int, set []int, distance func(a, b int) int) int {
	total := 0
	for _, member := range set {
		total += distance(slot, member)
	}
	return total
}
