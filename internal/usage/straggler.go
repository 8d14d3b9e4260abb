package usage

import (
	"fmt"
	"slices"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/naming"
)

// Healthy ranks differ by a few points. This much sets one apart.
const apart = 25

// findStragglers compares the devices of each job. A rank that waits for another spins in a
// collective, so it reads as fully loaded while it does little.
func findStragglers(cases []evidence, all []Diagnosis) {
	jobs := map[string][]int{}
	for i := range cases {
		if job := cases[i].job; job != "" {
			jobs[job] = append(jobs[job], i)
		}
	}
	for _, members := range jobs {
		if slices.ContainsFunc(members, func(i int) bool { return !known(cases[i].of(load)) || cases[i].seconds < shortestSeconds }) {
			continue
		}
		var slow, rest []int
		for _, i := range members {
			waiters := 0
			for _, j := range members {
				if waitsFor(&cases[j], &cases[i]) {
					waiters++
				}
			}
			// Half against half is two kinds of work, such as the stages of a pipeline.
			if waiters > 0 && (waiters == len(members)-1 || waiters*4 >= len(members)*3) && !cases[i].starting(cases[i].of(load)) {
				slow = append(slow, i)
			} else {
				rest = append(rest, i)
			}
		}
		if len(slow) > 0 {
			blame(cases, all, slow, rest)
		}
	}
}

// waitsFor reports whether a reads as busy only because of b. Either b has gaps, and a does no
// more work than b for all its load; or b is at work all the time, and a does far less.
func waitsFor(a, b *evidence) bool {
	effort := smActive
	if !known(a.of(smActive)) || !known(b.of(smActive)) {
		effort = powerShare
	}
	mine, theirs := a.of(effort), b.of(effort)
	if !(a.of(load) >= fullLoad && mine < goodPower) || a.name != b.name || a.memoryBound() {
		return false
	}
	// TensorFlow and JAX take memory on every device that they see, even if they use only one.
	if b.of(load) < idleLoad && a.processes != 0 && a.processes == b.present && !(a.of(dramActive) < quietDRAM) {
		return false
	}
	if b.of(load) < starvedLoad {
		return mine < theirs+apart
	}
	return theirs >= mine+apart && theirs >= goodPower
}

func blame(cases []evidence, all []Diagnosis, slow, rest []int) {
	var names []string
	for _, i := range slow {
		names = append(names, cases[i].id)
	}
	culprits := naming.FormatList(names)
	waiters := 0
	for _, i := range rest {
		if e := &cases[i]; slices.ContainsFunc(slow, func(j int) bool { return waitsFor(e, &cases[j]) }) {
			if waiters++; all[i].Verdict != Stuck {
				all[i] = verdict(Waiting, "look at "+culprits, "load is %.0f%%, but %s: it waits for %s", e.of(load), e.effortInWords(), culprits)
			}
		}
	}
	for _, i := range slow {
		e := &cases[i]
		f := Finding{Kind: Straggler, Advice: "find what this rank does that the others do not, such as logging, saving or slower input"}
		f.Evidence = fmt.Sprintf("its load is %.0f%%, and it holds up %s of its job", e.of(load), text.Count(waiters, "other device"))
		if e.of(load) >= starvedLoad {
			f.Evidence = fmt.Sprintf("%s, and it holds up %s of its job", e.effortInWords(), text.Count(waiters, "other device"))
			f.Advice = "spread the work evenly over the ranks, and compare this device's clock with the others'"
		}
		all[i].Findings = append(all[i].Findings, f)
	}
}
