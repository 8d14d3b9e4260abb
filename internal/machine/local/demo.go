package local

import (
	"slices"
	"strconv"

	"github.com/devtop/devtop/internal/demo"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/machine"
)

// simulated parts a selection into the ids of the demo's sweep and the words that are left.
// A word that names a real job never names a simulated one.
func (m *Machine) simulated(s job.Selection) (ids []int, left []string) {
	if m.sweep == nil || s.Slurm || m.jobsHere().Has(strconv.Itoa(demo.FirstJob)) {
		return nil, s.Jobs
	} else if len(s.Jobs) == 0 {
		return m.sweep.Select(), nil
	}
	for _, word := range job.Words(s.Jobs) {
		if named := m.sweep.Select(word); len(named) > 0 && !m.jobsHere().Has(word) {
			ids = append(ids, named...)
		} else {
			left = append(left, word)
		}
	}
	if len(ids) == 0 {
		return nil, s.Jobs
	}
	slices.Sort(ids)
	return slices.Compact(ids), left
}

// splitQuery returns the query for the real jobs, and the ids of the simulated ones.
func (m *Machine) splitQuery(q job.Query) (job.Query, []int) {
	if q.IDs != nil {
		ids, _ := m.simulated(job.Selection{})
		return q, slices.DeleteFunc(ids, func(id int) bool { return !slices.Contains(q.IDs, id) })
	}
	ids, left := m.simulated(q.Selection)
	if len(q.Jobs) > 0 && len(left) == 0 {
		q.IDs = []int{}
	}
	q.Jobs = left
	return q, ids
}

// refuseSimulated is for all that the demo's sweep cannot do.
func (m *Machine) refuseSimulated(s job.Selection) error {
	if ids, _ := m.simulated(s); len(ids) > 0 && len(s.Jobs) > 0 {
		return machine.Invalidf("job %d is simulated, so you can only look at it: queue your own with devtop --demo submit", ids[0])
	}
	return nil
}
