package local

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/host/self"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/manage"
	"github.com/devtop/devtop/internal/job/onslurm"
	"github.com/devtop/devtop/internal/job/store"
)

func (m *Machine) jobsHere() *manage.Jobs {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.here == nil {
		open := func(c store.Channel) *manage.Jobs {
			return manage.New(m.jobSetting(c), func(line string) { m.Warn(line) })
		}
		var renamed []store.Channel
		renamed, m.otherHosts = manage.OtherHosts(m.state)
		m.here = open(manage.ChannelIn(m.state))
		for _, c := range renamed {
			m.renamed = append(m.renamed, open(c))
		}
	}
	return m.here
}

func (m *Machine) jobsOnSlurm() *manage.Jobs {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.slurm == nil {
		client := slurmClient()
		m.slurm = manage.OnSlurm(&onslurm.Cluster{Dir: onslurm.DirIn(m.state, client), Client: client, Program: self.Path}, func(line string) { m.Warn(line) })
	}
	return m.slurm
}

// stores returns this host's jobs and the cluster's, without either if it has none.
// Only a user who has submitted to Slurm pays for looking there.
func (m *Machine) stores(onlySlurm bool) []*manage.Jobs {
	if onlySlurm {
		return []*manage.Jobs{m.jobsOnSlurm()}
	}
	stores := []*manage.Jobs{m.jobsHere()}
	stores = append(stores, m.renamed...)
	if _, err := os.Stat(filepath.Join(m.state, onslurm.StoresDir)); err == nil {
		stores = append(stores, m.jobsOnSlurm())
	}
	if existing := slices.DeleteFunc(slices.Clone(stores), func(j *manage.Jobs) bool { return !j.Exists() }); len(existing) > 0 {
		return existing
	}
	return stores[:1]
}

// eachStore calls do for each store with the jobs that are named in it, or for all if none is named.
func (m *Machine) eachStore(s job.Selection, do func(jobs *manage.Jobs, named []string) error) error {
	if err := m.refuseSimulated(s); err != nil {
		return err
	}
	stores := m.stores(s.Slurm)
	if _, err := job.ParseSelectors(s.Jobs); err != nil || len(stores) == 1 {
		return do(stores[0], s.Jobs)
	}
	shares := make([][]string, len(stores))
	for _, word := range job.Words(s.Jobs) {
		found := false
		for i, jobs := range stores {
			// Before its name changed, this host may have given the same id to another job.
			if (!found || !text.IsDigits(word)) && jobs.Has(word) {
				shares[i], found = append(shares[i], word), true
			}
		}
		if !found { // which gives the error before anything is changed
			shares[0] = append(shares[0], word)
		}
	}
	for i, jobs := range stores {
		if len(s.Jobs) == 0 || len(shares[i]) > 0 {
			if err := do(jobs, shares[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// changeEach is eachStore for a change that returns ids.
func (m *Machine) changeEach(s job.Selection, change func(jobs *manage.Jobs, named []string) ([]int, error)) (all []int, err error) {
	err = m.eachStore(s, func(jobs *manage.Jobs, named []string) error {
		ids, err := change(jobs, named)
		if err == nil {
			all = append(all, ids...)
		}
		return err
	})
	slices.Sort(all)
	return all, err
}

// listEach is eachStore for a listing.
func (m *Machine) listEach(s job.Selection, list func(jobs *manage.Jobs, named []string) (job.Listing, error)) (all job.Listing, err error) {
	err = m.eachStore(s, func(jobs *manage.Jobs, named []string) error {
		listing, err := list(jobs, named)
		all.Add(listing)
		return err
	})
	if all.Simulated = m.Mark(); len(all.Counts) == 0 && len(m.otherHosts) > 0 && !s.Slurm {
		all.Problems = append(all.Problems, "you have jobs under other host names: "+text.Clip(strings.Join(m.otherHosts, ", "), 200)+
			". See them with --host; or, if this machine was renamed, rename their folder to "+string(manage.ChannelIn(m.state)))
	}
	return all, err
}
