package manage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/devtop/devtop/internal/host/account"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/code"
	"github.com/devtop/devtop/internal/job/store"
	"github.com/devtop/devtop/internal/job/sweep"
	"github.com/devtop/devtop/internal/naming/mask"
)

func (j *Jobs) codeRequest(s *store.Submission, env mask.Env) code.Request {
	r := code.Request{Directory: string(s.Directory), Env: env, Skip: []string{j.stateDir()}}
	if settings, err := account.ConfigDir(); err == nil {
		r.Skip = append(r.Skip, settings)
	}
	return r
}

// findCode finds today's code for the orders that are not live. That may be slow, so it comes before the lock.
// It looks once for all that have one directory and one stored environment.
func (j *Jobs) findCode(ctx context.Context, orders ...*Order) error {
	places := map[[2]string][]*Order{}
	for _, o := range orders {
		if place := [2]string{string(o.Directory), o.Submission.Env}; !o.Live {
			places[place] = append(places[place], o)
		}
	}
	for _, together := range places {
		r := j.codeRequest(&together[0].Submission, together[0].Env)
		for _, o := range together {
			r.Commands = append(r.Commands, sweep.CodeOf(o.File, o.Commands)...)
		}
		snapshot, err := j.store.Code().Scan(ctx, r)
		if errors.Is(err, code.ErrTooLarge) {
			return job.Invalidf("%v", err)
		} else if err != nil {
			return fmt.Errorf("cannot read the code: %w", err)
		}
		save := sync.OnceValues(func() (code.Saved, error) { return j.store.Code().Save(snapshot) })
		for _, o := range together {
			o.save = save
		}
	}
	return nil
}

// saveCode gives the order the code that findCode found for it, if any. It needs the store's lock.
func (o *Order) saveCode() error {
	if o.save == nil {
		return nil
	}
	saved, err := o.save()
	if o.Code = &saved; err != nil {
		return fmt.Errorf("cannot save the code (--live saves none): %w", err)
	}
	return nil
}

func noCode(id int) error {
	return fmt.Errorf("job %d has no saved code: it was submitted with --live, or by an older devtop", id)
}

// JobCode is the saved code of one job.
type JobCode struct {
	ID    int
	Store code.Store
	Saved code.Saved
	// Request finds today's files for the same job.
	Request code.Request
}

// Code returns that of the one job that is named.
func (j *Jobs) Code(named []string) (c JobCode, err error) {
	err = j.readOne(named, func(e *store.Entry) error {
		saved, err := e.Code()
		if saved == nil || err != nil {
			return cmp.Or(err, noCode(e.ID))
		}
		env, err := j.store.Env(e.Submission().Env)
		c = JobCode{e.ID, j.store.Code(), *saved, j.codeRequest(e.Submission(), mask.ParseEnv(env))}
		return err
	})
	return c, err
}

// olderCode returns the queued ones among the entries whose files have changed.
func (j *Jobs) olderCode(entries []*store.Entry) []int {
	outdated := j.store.Code().Outdated()
	return store.IDs(store.Where(waiting(entries), func(e *store.Entry) bool {
		saved, _ := e.Code()
		return saved != nil && outdated(*saved)
	}))
}

// mixedCode returns [job.CodeNews.Mixed] for the jobs of a listing. A job that was retried counts only as its replacement.
func (j *Jobs) mixedCode(jobs []job.Job) (mixed [][][]int) {
	names, seen := map[int]string{}, map[string]bool{}
	sweeps, versions := map[string]int{}, map[[2]string]int{} // their places in mixed
	for _, listed := range jobs {
		if name := strings.ToLower(listed.Name); name != "" && !seen[name] {
			seen[name] = true
			current, _ := j.index.Select([]string{name}) // an earlier use of the name is another sweep
			for _, e := range current {
				names[e.ID] = name
			}
		}
		if listed.Code == nil || listed.Attempts == 0 || listed.RetriedAs.Or(0) > 0 {
			continue
		}
		sweep := cmp.Or(names[listed.ID], strconv.Itoa(listed.Submission))
		if _, found := sweeps[sweep]; !found {
			sweeps[sweep], mixed = len(mixed), append(mixed, nil)
		}
		groups, version := &mixed[sweeps[sweep]], [2]string{sweep, listed.Code.ID}
		if _, found := versions[version]; !found {
			versions[version], *groups = len(*groups), append(*groups, nil)
		}
		(*groups)[versions[version]] = append((*groups)[versions[version]], listed.ID)
	}
	return slices.DeleteFunc(mixed, func(groups [][]int) bool { return len(groups) < 2 })
}
