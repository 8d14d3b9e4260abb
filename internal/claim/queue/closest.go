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
			rest := slices.DeleteFunc(slices.Clone(open), func(slot int) bool { return slices.Contains(set, slot) })
			set = append(set, slices.MinFunc(rest, func(a, b int) int { return totalDistance(a, set, distance) - totalDistance(b, set, distance) }))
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

func totalDistance(slot int, set []int, distance func(a, b int) int) int {
	total := 0
	for _, member := range set {
		total += distance(slot, member)
	}
	return total
}
