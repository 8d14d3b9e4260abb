package local

import (
	"context"
	"path/filepath"

	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/manage"
	"github.com/devtop/devtop/internal/machine"
)

// Set implements [machine.Service].
func (m *Machine) Set(ctx context.Context, r machine.SetRequest) ([]int, error) {
	return m.changeEach(r.Selection, func(jobs *manage.Jobs, named []string) ([]int, error) { return jobs.Set(ctx, named, r.Changes) })
}

// Code implements [machine.Service].
func (m *Machine) Code(ctx context.Context, r machine.CodeRequest) (reply machine.CodeReply, err error) {
	own, err := m.codeOf(r.Selection)
	if err != nil {
		return reply, err
	}
	switch reply.Job = own.ID; {
	case r.Export != "":
		if reply.Directory, err = filepath.Abs(string(r.Export)); err == nil {
			reply.Files = new(0)
			*reply.Files, err = own.Store.Export(own.Saved, reply.Directory)
		}
	case r.Other != "":
		var other manage.JobCode
		if other, err = m.codeOf(job.Selection{Jobs: []string{r.Other}, Slurm: r.Slurm}); err == nil {
			reply.Differences, err = own.Store.Diff(own.Saved, other.Store, other.Saved)
		}
	default:
		reply.Differences, err = own.Store.DiffToday(ctx, own.Saved, own.Request)
	}
	return reply, err
}

func (m *Machine) codeOf(s job.Selection) (found manage.JobCode, err error) {
	err = m.eachStore(s, func(jobs *manage.Jobs, named []string) (err error) {
		if found.ID != 0 {
			return machine.Invalidf("that stands for several jobs: give one id, such as %d", found.ID)
		}
		found, err = jobs.Code(named)
		return err
	})
	return found, err
}
