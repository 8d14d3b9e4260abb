package manage

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/host/account"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/code"
	"github.com/devtop/devtop/internal/job/store"
	"github.com/devtop/devtop/internal/naming/mask"
)

func (j *Jobs) codeRequest(s *store.Submission, env mask.Env) code.Request {
	r := code.Request{Directory: string(s.Directory), Env: env, Skip: []string{filepath.Join(j.store.Dir, "..", "..")}}
	if settings, err := account.ConfigDir(); err == nil {
		r.Skip = append(r.Skip, settings)
	}
	return r
}

// codeCommand returns enough of a command to tell which files it names.
func codeCommand(file *store.File, c store.Command) code.Command {
	if file == nil {
		return code.Command{Args: c.Argv()}
	}
	setup := ""
	for _, step := range file.Setup[:min(c.Setup, len(file.Setup))] {
		setup += step.Script + "\n"
	}
	for key, value := range c.Params {
		setup = strings.ReplaceAll(setup, "{"+key+"}", text.ShellQuote(value))
	}
	return code.Command{Text: setup + c.Script, Path: string(file.Path)}
}

func (j *Jobs) scan(ctx context.Context, r code.Request) (*code.Snapshot, error) {
	snapshot, err := j.store.Code().Scan(ctx, r)
	if errors.Is(err, code.ErrTooLarge) {
		return nil, job.Invalidf("%v", err)
	} else if err != nil {
		return nil, fmt.Errorf("cannot read the code: %w", err)
	}
	return snapshot, nil
}

// scanOrder finds an order's code. That may be slow, so it comes before the lock.
func (j *Jobs) scanOrder(ctx context.Context, o *Order) (err error) {
	if o.Live {
		return nil
	}
	r := j.codeRequest(&o.Submission, JobEnv(o.Env))
	for _, c := range o.Commands {
		r.Commands = append(r.Commands, codeCommand(o.File, c))
	}
	o.snapshot, err = j.scan(ctx, r)
	return err
}

// saveCode needs the store's lock. It returns nil for a nil snapshot.
func (j *Jobs) saveCode(snapshot *code.Snapshot) (*code.Saved, error) {
	if snapshot == nil {
		return nil, nil
	}
	saved, err := j.store.Code().Save(snapshot)
	if err != nil {
		return nil, fmt.Errorf("cannot save the code (--live saves none): %w", err)
	}
	return &saved, nil
}

// planned is what a job is to run.
type planned struct {
	*store.Submission
	command store.Command
}

// saveTodaysCode returns new code for each of the jobs, or nil for one that has no saved code. It looks
// once for all that have one directory and environment.
func (j *Jobs) saveTodaysCode(ctx context.Context, jobs []planned) ([]*code.Saved, error) {
	type place struct {
		directory store.Raw
		env       string
	}
	places := map[place][]int{}
	for i, p := range jobs {
		if p.Code != nil {
			places[place{p.Directory, p.Env}] = append(places[place{p.Directory, p.Env}], i)
		}
	}
	fresh := make([]*code.Saved, len(jobs))
	for where, together := range places {
		env, err := j.store.Env(where.env)
		if err != nil {
			return nil, err
		}
		r := j.codeRequest(jobs[together[0]].Submission, mask.ParseEnv(env))
		for _, i := range together {
			r.Commands = append(r.Commands, codeCommand(jobs[i].File, jobs[i].command))
		}
		snapshot, err := j.scan(ctx, r)
		if err != nil {
			return nil, err
		}
		saved, err := j.saveCode(snapshot)
		if err != nil {
			return nil, err
		}
		for _, i := range together {
			fresh[i] = saved
		}
	}
	return fresh, nil
}

func noCode(e *store.Entry) error {
	return fmt.Errorf("job %d has no saved code: it was submitted with --live, or by an older devtop", e.ID)
}

// ownCode returns the code that each job has had.
func ownCode(index *store.Index, entries []*store.Entry) (own []*code.Saved, err error) {
	byManifest := map[string]*code.Saved{}
	for _, e := range entries {
		saved, err := index.Code(e)
		if err != nil {
			return nil, err
		} else if saved == nil {
			return nil, noCode(e)
		}
		// Jobs with the same code get the same pointer, and so stay one submission.
		key := saved.Manifest + saved.Time.String()
		if byManifest[key] == nil {
			byManifest[key] = saved
		}
		own = append(own, byManifest[key])
	}
	return own, nil
}

// newCode adds the lines that give today's code to those of the jobs that are queued, and returns their ids.
func (j *Jobs) newCode(ctx context.Context, w *store.Writer, index *store.Index, picked []*store.Entry, lines *store.Lines) (ids []int, err error) {
	queued := slices.DeleteFunc(slices.Clone(picked), func(e *store.Entry) bool { return !e.State.Waits() })
	if len(queued) == 0 {
		return nil, notNow(picked[0], "give new code to")
	}
	jobs := make([]planned, len(queued))
	for i, e := range queued {
		jobs[i].Submission, _ = index.Submission(e.Batch)
		if jobs[i].command, err = index.Command(e); err != nil {
			return nil, err
		} else if jobs[i].Code != nil {
			ids = append(ids, e.ID)
		}
	}
	if len(ids) == 0 {
		return nil, noCode(queued[0])
	}
	fresh, err := j.saveTodaysCode(ctx, jobs)
	if err != nil {
		return nil, err
	}
	for i, e := range queued {
		if fresh[i] != nil {
			lines.NewCode(e.ID, *fresh[i])
		}
	}
	if j.slurm != nil {
		err = w.NoteNewCode()
	}
	return ids, err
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
	err = j.read(func(index *store.Index) error {
		picked, err := index.Select(named)
		if err != nil {
			return err
		} else if len(picked) != 1 {
			return job.Invalidf("%s stands for %d jobs: give one id", strings.Join(named, " "), len(picked))
		}
		saved, err := index.Code(picked[0])
		if err != nil {
			return err
		} else if saved == nil {
			return noCode(picked[0])
		}
		s, _ := index.Submission(picked[0].Batch)
		env, err := j.store.Env(s.Env)
		c = JobCode{picked[0].ID, j.store.Code(), *saved, j.codeRequest(s, mask.ParseEnv(env))}
		return err
	})
	return c, err
}

// olderCode returns the queued ones among the entries whose files have changed.
func (j *Jobs) olderCode(index *store.Index, entries []*store.Entry) (ids []int) {
	files := j.store.Code().Today()
	for _, e := range store.Ordered(entries) {
		if !e.State.Waits() {
			continue
		}
		if saved, _ := index.Code(e); saved != nil && files.Differ(*saved) {
			ids = append(ids, e.ID)
		}
	}
	return ids
}

// mixedCode returns [job.CodeNews.Mixed] for the jobs of a listing. A job that was retried has left its sweep.
func mixedCode(index *store.Index, jobs []job.Job) (mixed [][][]int) {
	sweeps, named := map[int]string{}, map[string]bool{}
	var order []string
	versions := map[string][]string{}
	ids := map[[2]string][]int{}
	for _, listed := range jobs {
		if name := strings.ToLower(listed.Name); name != "" && !named[name] {
			named[name] = true
			current, _ := index.Select([]string{name}) // an earlier use of the name is another sweep
			for _, e := range current {
				sweeps[e.ID] = name
			}
		}
		if sweeps[listed.ID] == "" {
			sweeps[listed.ID] = strconv.Itoa(listed.Submission)
		}
		sweep := sweeps[listed.ID]
		if retry, retried := listed.RetriedAs.Get(); retried && sweeps[retry] == "" {
			sweeps[retry] = sweep
		}
		if listed.Code == nil || listed.Attempts == 0 || listed.RetriedAs.Or(0) > 0 {
			continue
		}
		if versions[sweep] == nil {
			order = append(order, sweep)
		}
		key := [2]string{sweep, listed.Code.ID}
		if ids[key] = append(ids[key], listed.ID); len(ids[key]) == 1 {
			versions[sweep] = append(versions[sweep], listed.Code.ID)
		}
	}
	for _, sweep := range order {
		var groups [][]int
		for _, version := range versions[sweep] {
			groups = append(groups, ids[[2]string{sweep, version}])
		}
		if len(groups) > 1 {
			mixed = append(mixed, groups)
		}
	}
	return mixed
}
