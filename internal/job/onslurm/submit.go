package onslurm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/host/slurm"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/store"
	"github.com/devtop/devtop/internal/naming/mask"
)

const (
	planVersion = 1
	planName    = "plan.json"
	// maxArrays bounds the calls to sbatch of one submission.
	maxArrays = 1000
	// maxAwaited bounds the dependencies that go into one argument of sbatch.
	maxAwaited = 5000
)

// plan is what the jobs of one array run. They may start before the journal has them.
type plan struct {
	Version    int              `json:"version"`
	Submission store.Submission `json:"submission"`
	Commands   []store.Command  `json:"commands"`
}

// Submit hands all of the commands to Slurm, or none, and records them under the ids from first on,
// together with the lines in also. The index must have been refreshed under the lock.
func (c *Cluster) Submit(ctx context.Context, w *store.Writer, index *store.Index, first int, s store.Submission, commands []store.Command, also store.Lines) (warnings []string, err error) {
	s.Slurm = &store.Slurm{Flags: s.Slurm.Flags}
	var planned []string
	defer func() {
		if err == nil {
			return
		}
		for _, dir := range planned { // without its plan, a job that Slurm took runs nothing
			_ = os.RemoveAll(dir)
		}
		if len(s.Slurm.Arrays) > 0 {
			if cancelErr := c.Client.Cancel(context.WithoutCancel(ctx), s.Slurm.Arrays); cancelErr != nil {
				err = fmt.Errorf("%w; run scancel %s, which Slurm took before that", err, strings.Join(s.Slurm.Arrays, " "))
			}
		}
	}()
	if index.Dependencies(&s, nil).Broken == "" { // or else the next look cancels them
		if warnings, err = c.handOver(ctx, index, first, &s, commands, &planned); err != nil {
			return nil, err
		}
	}
	// A submit that was suspended loses the lock to another host, and the journal takes ids only in order.
	if err = index.Refresh(); err != nil {
		return nil, err
	} else if index.Newest() >= first {
		return nil, errors.New("another submission went ahead while this one waited for sbatch: submit it again")
	}
	var lines store.Lines
	lines.Submit(first, s, commands)
	lines.Add(also)
	return warnings, w.Commit(index, lines)
}

// handOver submits as many arrays as the site's limit makes necessary, and notes them in s, and their directories in planned.
func (c *Cluster) handOver(ctx context.Context, index *store.Index, first int, s *store.Submission, commands []store.Command, planned *[]string) (warnings []string, err error) {
	after, afterErr := awaited(index, s)
	program, programErr := c.Program()
	env, envErr := c.Store().Env(s.Env)
	if err := errors.Join(afterErr, programErr, envErr, c.Store().CheckRoom()); err != nil {
		return nil, err
	}
	if s.Slurm.Size = 1; len(commands) > 1 {
		if s.Slurm.Size, err = c.Client.ArrayLimit(ctx); err != nil {
			return nil, err
		}
	}
	parts, starts := intoArrays(commands, s.Slurm.Size)
	if len(parts) > maxArrays {
		return nil, job.Invalidf("this site's arrays hold %s, and each wait ends one: that makes %d arrays, and one submission can have %d",
			text.Count(s.Slurm.Size, "job"), len(parts), maxArrays)
	}
	if len(store.Barriers(commands)) > 0 {
		s.Slurm.Starts = starts
	}
	awaitedCount := len(after)
	gpus, sbatchEnv := askForGPUs(s.Want, s.Slurm.Flags, mask.ParseEnv(env))
	flags := append(commonFlags(s, sbatchEnv), append(gpus, signalFlag(s.Slurm.Flags, sbatchEnv)...)...)
	for i, part := range parts {
		if i > 0 && part[0].Stage != parts[i-1][0].Stage { // all of them, since an array that is cancelled ends before its turn
			after = append(slices.Clone(after[:awaitedCount]), "afterany:"+strings.Join(s.Slurm.Arrays, ":"))
		}
		dir, dependencies := c.arrayDir(first), after
		if arrays := s.Slurm.Arrays; s.MaxParallel > 0 && len(arrays) > 0 { // Slurm's limit is for each array
			dependencies = append(slices.Clone(after), "afterany:"+arrays[len(arrays)-1])
		}
		if err := cmp.Or(context.Cause(ctx), os.MkdirAll(c.arraysDir(), 0o700)); err != nil {
			return nil, err
		} else if err := os.Mkdir(dir, 0o700); err != nil { // it fails if another submission has these ids, so no plan is ever replaced
			return nil, err
		}
		*planned = append(*planned, dir)
		if err := writePlan(dir, plan{planVersion, *s, part}); err != nil {
			return nil, err
		}
		script := fmt.Sprintf("#!/bin/sh\nexec %s %s %s %d\n", text.ShellQuote(program), TaskArgument, text.ShellQuote(c.Dir), first)
		// An sbatch that is cut short may have queued jobs of which nobody knows.
		id, warning, err := slurm.Client{Env: sbatchEnv}.Submit(context.WithoutCancel(ctx), script, slices.Concat(flags, arrayFlags(s, dir, len(part), dependencies)))
		if err != nil {
			return nil, err
		}
		if s.Slurm.Arrays, first = append(s.Slurm.Arrays, id), first+len(part); warning != "" && !slices.Contains(warnings, warning) {
			warnings = append(warnings, warning)
		}
	}
	return warnings, nil
}

// intoArrays cuts commands at each wait, and to the size of an array. It also returns the position of each part.
func intoArrays(commands []store.Command, size int) (parts [][]store.Command, starts []int) {
	from := 0
	for _, to := range append(store.Barriers(commands), len(commands)) {
		for part := range slices.Chunk(commands[from:to], size) {
			parts, starts = append(parts, part), append(starts, from)
			from += len(part)
		}
	}
	return parts, starts
}

func writePlan(dir string, p plan) error {
	content, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, planName), content, 0o600)
}

// awaited returns Slurm's dependencies for the unfinished jobs that s comes after.
func awaited(index *store.Index, s *store.Submission) (dependencies []string, err error) {
	var entries []*store.Entry
	for _, ids := range s.After {
		for _, e := range index.Range(ids[0], ids[1]) {
			entries = append(entries, e.Latest())
		}
	}
	for _, g := range byArray(store.Ordered(entries)) {
		unfinished := slices.DeleteFunc(slices.Clone(g.indices), func(i int) bool { return index.Find(g.First + i).State.Ended() })
		if len(unfinished) > 0 && g.whole() {
			dependencies = append(dependencies, "afterok:"+g.Array)
			continue
		}
		for _, i := range unfinished {
			dependencies = append(dependencies, fmt.Sprint("afterok:", g.Array, "_", i))
		}
	}
	if len(dependencies) > maxAwaited {
		return nil, job.Invalidf("--after names over %d single jobs of Slurm: name whole submissions", maxAwaited)
	}
	return dependencies, nil
}

// commonFlags puts all outside text in arguments, and none in the script. The user's flags win over devtop's.
func commonFlags(s *store.Submission, env mask.Env) []string {
	flags := []string{"--job-name=" + cmp.Or(s.Name, env["SBATCH_JOB_NAME"], "devtop"), "--chdir=" + string(s.Directory), "--export=ALL"}
	if s.Threads > 0 {
		flags = append(flags, "--cpus-per-task="+strconv.Itoa(s.Threads))
	}
	if s.TimeLimit > 0 {
		flags = append(flags, fmt.Sprintf("--time=%.0f", math.Ceil(s.TimeLimit.Minutes()*float64(s.Retries+1))))
	}
	return append(flags, s.Slurm.Flags...)
}

func arrayFlags(s *store.Submission, dir string, count int, dependencies []string) (flags []string) {
	index := "0"
	if count > 1 {
		array := fmt.Sprint("--array=0-", count-1)
		if s.MaxParallel > 0 {
			array += "%" + strconv.Itoa(s.MaxParallel)
		}
		flags, index = append(flags, array), "%a"
	}
	if len(dependencies) > 0 {
		flags = append(flags, "--dependency="+strings.Join(dependencies, ","), "--kill-on-invalid-dep=yes")
	}
	output := strings.ReplaceAll(dir, "%", "%%") + "/" + index + ".out"
	return append(flags, "--output="+output, "--error="+output, "--open-mode=truncate")
}
