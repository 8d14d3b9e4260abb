package stacks

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

const (
	fewestSamples = 5
	// A line is shown from leastShare of the time, and decides the advice from tellingShare.
	leastShare, tellingShare = 0.1, 0.3
	// So many lines are shown of one rank, of ranks that differ, and of those that they wait for.
	mostLines, mostGroups, mostAwaited = 3, 8, 2
)

// spot is a line with its part of some processes' time.
type spot struct {
	place
	share float64
	pids  []int
}

// line is what places must have in common to be counted together.
type line struct {
	frame
	activity activity
}

func (p place) line() line { return line{p.frame, p.activity} }

func comparePlaces(a, b place) int {
	return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.activity, b.activity), cmp.Compare(a.inside, b.inside))
}

// spots returns the lines that took some time, the weightiest first. busy is the part of the time in
// which the device worked: to wait for it for that long loses nothing.
func (t tally) spots(busy float64, pids ...int) (spots []spot) {
	total := t.total()
	if total < fewestSamples {
		return nil
	}
	index := map[line]int{}
	// A line is named after the call that it was most often in.
	for _, p := range slices.SortedStableFunc(maps.Keys(t), func(a, b place) int { return cmp.Or(t[b]-t[a], comparePlaces(a, b)) }) {
		if _, seen := index[p.line()]; !seen {
			index[p.line()] = len(spots)
			spots = append(spots, spot{place: p, pids: pids})
		}
		spots[index[p.line()]].share += float64(t[p]) / float64(total)
	}
	weight := func(s spot) float64 {
		if s.activity == awaitsDevice {
			return s.share - busy
		}
		return s.share
	}
	slices.SortStableFunc(spots, func(a, b spot) int { return cmp.Compare(weight(b), weight(a)) })
	return slices.DeleteFunc(spots, func(s spot) bool { return s.share < leastShare })
}

// mainThread returns the thread that does the process's work: the first one, unless only another runs the user's code.
func (p *process) mainThread() (best thread) {
	score := func(t thread) int {
		switch own := p.threads[t].ownSamples() > 0; {
		case own && !t.started:
			return 3
		case own:
			return 2
		case !t.started:
			return 1
		}
		return 0
	}
	if len(p.threads) == 0 {
		return best
	}
	return slices.MaxFunc(slices.Collect(maps.Keys(p.threads)), func(a, b thread) int {
		return cmp.Or(score(a)-score(b), p.threads[a].total()-p.threads[b].total(), cmp.Compare(b.name, a.name))
	})
}

func (p *process) main() tally { return p.threads[p.mainThread()] }

// merge joins the spots that are at one line, and puts those with the most processes first.
func merge(spots []spot) (groups []spot) {
	counts := map[line]float64{}
	for _, s := range spots {
		counts[s.line()]++
		i := slices.IndexFunc(groups, func(g spot) bool { return g.line() == s.line() })
		if i < 0 {
			groups = append(groups, s)
			continue
		}
		groups[i].share += (s.share - groups[i].share) / counts[s.line()]
		groups[i].pids = slices.Compact(slices.Sorted(slices.Values(slices.Concat(groups[i].pids, s.pids))))
	}
	slices.SortStableFunc(groups, func(a, b spot) int {
		return cmp.Or(len(b.pids)-len(a.pids), cmp.Compare(b.share, a.share), comparePlaces(a.place, b.place))
	})
	return groups
}

// Answer sums up the samples of one job's ranks, whose device worked for the part busy of the time.
// The advice is empty unless one line stands out.
func (s *Sampler) Answer(pids []int, busy float64) (a Answer, advice string) {
	var ranks []*rank
	for _, pid := range slices.Compact(slices.Sorted(slices.Values(pids))) {
		switch r := s.ranks[pid]; {
		case r == nil:
		case r.main().total() >= fewestSamples:
			ranks = append(ranks, r)
		case r.err != nil:
			a.Problem = r.err.Error()
		}
	}
	if a.Problem != "" && len(ranks) > 0 {
		a.Problem = "some ranks were not read: " + a.Problem
	}
	spots, differ := compare(ranks, busy)
	// A notebook's kernel that has no cell to run is at no line worth naming.
	if len(spots) == 0 || spots[0].foreign && containsAny(spots[0].File, "selectors.py", "ipykernel/") {
		return a, ""
	}
	for _, at := range spots {
		a.Stacks = append(a.Stacks, at.ofRanks(ranks))
	}
	first, awaited := spots[0], []Stack(nil)
	if first.activity == awaitsLoader || first.activity == awaitsOthers {
		awaited = awaitedBy(first, ranks)
		a.Stacks = slices.Insert(a.Stacks, 1, awaited...)
	}
	if first.share >= tellingShare {
		advice = advise(first, awaited)
		if last := spots[len(spots)-1]; differ && last.waitsForPeers() && (!first.waitsForPeers() || first.activity == awaitsRanks) {
			advice = adviseOddRank(first, a.Stacks[0], advice)
		}
	}
	return a, advice
}

// waitsForPeers holds for a wait for the device too: NCCL's calls return at once, and the wait comes later.
func (p place) waitsForPeers() bool { return p.activity == awaitsRanks || p.activity == awaitsDevice }

// compare returns the lines of ranks that agree. If they differ, it returns each group's first line, the odd one first.
func compare(ranks []*rank, busy float64) (spots []spot, differ bool) {
	var firsts []spot
	var pids []int
	all := tally{}
	for _, r := range ranks {
		if own := r.main().spots(busy, r.pid); len(own) > 0 {
			firsts = append(firsts, own[0])
		}
		for at, count := range r.main() {
			all[at] += count
		}
		pids = append(pids, r.pid)
	}
	groups := merge(firsts)
	if len(groups) == 0 || len(groups) == 1 && len(firsts) == len(ranks) {
		spots = all.spots(busy, pids...)
		return spots[:min(len(spots), mostLines)], false
	}
	lateness := func(s spot) int {
		if s.waitsForPeers() {
			return len(ranks) + len(s.pids)
		}
		return len(s.pids)
	}
	slices.SortStableFunc(groups, func(a, b spot) int { return lateness(a) - lateness(b) })
	if len(groups) > mostGroups {
		groups = slices.Delete(groups, mostGroups-1, len(groups)-1)
	}
	return groups, true
}

// awaitedBy returns where the workers of the ranks at a spot are, or else their other threads.
func awaitedBy(at spot, ranks []*rank) (awaited []Stack) {
	found := map[Role][]spot{}
	add := func(role Role, t tally, pid int) {
		if own := slices.DeleteFunc(t.spots(0, pid), func(s spot) bool { return s.foreign }); len(own) > 0 {
			found[role] = append(found[role], own[0])
		}
	}
	for _, r := range ranks {
		if !slices.Contains(at.pids, r.pid) {
			continue
		}
		for _, w := range r.workers {
			add(Worker, w.main(), w.pid)
		}
		for t, counts := range r.threads {
			if at.activity == awaitsOthers && t != r.mainThread() {
				add(Thread, counts, r.pid)
			}
		}
	}
	for _, role := range []Role{Thread, Worker} {
		groups := merge(found[role])
		for _, g := range groups[:min(len(groups), mostAwaited)] {
			stack := g.stack()
			stack.Role = role
			awaited = append(awaited, stack)
		}
	}
	return awaited
}

func (s spot) stack() Stack {
	return Stack{PIDs: s.pids, Share: math.Round(100*s.share) / 100, File: s.File, Line: s.Line, Function: s.Function, Inside: s.inside}
}

func (s spot) ofRanks(ranks []*rank) Stack {
	stack := s.stack()
	if len(ranks) == 1 {
		return stack
	}
	stack.OfRanks = len(ranks)
	numbers := map[int]bool{}
	for _, r := range ranks {
		if numbers[r.number] = true; slices.Contains(s.pids, r.pid) {
			stack.Ranks = append(stack.Ranks, r.number)
		}
	}
	if numbers[-1] || len(numbers) < len(ranks) { // one task of Slurm's has started them all
		stack.Ranks = nil
	}
	return stack
}

// advice has the next step for each activity. HERE stands for the line.
var advice = [...]string{
	other:         "look at HERE: make it faster, or take it out of the step",
	awaitsLoader:  "give the loader more workers (num_workers), or make each sample cheaper",
	loadsItself:   "the loader runs HERE in the main process: give it workers (num_workers)",
	saves:         "save less often at HERE, or to a faster disk, or in the background",
	compiles:      "it compiles at HERE: if that goes on, see why with TORCH_LOGS=recompiles",
	awaitsRanks:   "it waits for other ranks at HERE: check those on other hosts, and the network",
	awaitsDevice:  "HERE makes Python wait for the device: keep values there, and read them less often",
	awaitsOthers:  "find what HERE waits for, such as the holder of a lock",
	awaitsNetwork: "HERE waits for the network: fetch ahead of time, or send from another thread",
	sleeps:        "HERE sleeps: see what it waits for",
}

func advise(first spot, awaited []Stack) string {
	words := advice[first.activity]
	switch {
	case first.inside == "DataLoader.__iter__":
		words = "the loader starts its workers again at HERE: keep them with persistent_workers=True"
	case first.activity == awaitsLoader && len(awaited) > 0:
		words = fmt.Sprintf("make %s cheaper, or give the loader more workers (num_workers)", awaited[0].place())
	case len(awaited) > 0:
		words = "look at " + awaited[0].place() + ", which HERE may be waiting for"
	case first.foreign && first.activity == other, first.inside == "backward": // nothing that the user could change there
		return ""
	}
	return strings.Replace(words, "HERE", first.stack().place(), 1)
}

func adviseOddRank(first spot, odd Stack, advice string) string {
	switch first.activity {
	case awaitsRanks:
		return "the ranks wait in different calls: make each of them reach " + odd.place() + ", or none"
	case other, sleeps:
		return "the others wait for " + odd.who() + ": see what keeps it at " + odd.place()
	}
	return advice
}
