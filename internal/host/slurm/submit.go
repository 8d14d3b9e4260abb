package slurm

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/devtop/devtop/internal/format/text"
)

// ArrayLimit returns how many jobs one array may have, which is 1 where arrays are off.
func (c Client) ArrayLimit(ctx context.Context) (int, error) {
	config, err := c.run(ctx, "scontrol", "show", "config")
	return parseArrayLimit(config), err
}

func parseArrayLimit(config string) int {
	settings := parseSettings(config)
	limit, _ := strconv.Atoi(settings["maxarraysize"])
	for parameter := range strings.SplitSeq(settings["schedulerparameters"], ",") {
		if value, found := strings.CutPrefix(parameter, "max_array_tasks="); found {
			tasks, _ := strconv.Atoi(value)
			limit = min(limit, tasks)
		}
	}
	return max(limit, 1)
}

// Submit hands a batch script to sbatch, and returns the job's id and any warning.
func (c Client) Submit(ctx context.Context, script string, flags []string) (id, warning string, err error) {
	env := Outside(c.Env)
	for _, name := range []string{"SBATCH_ARRAY_INX", "SBATCH_WAIT", "SBATCH_CLUSTERS"} { // the caller could not follow the job
		delete(env, name)
	}
	output, warning, err := run(ctx, env.List(), script, "sbatch", append([]string{"--parsable"}, flags...)...)
	if err != nil {
		return "", "", err
	}
	id, err = parseSubmitted(output)
	return id, warning, err
}

// parseSubmitted reads the last line, 120 or 120;cluster. Sites print their own before it.
func parseSubmitted(output string) (string, error) {
	output = strings.TrimSpace(output)
	id, _, _ := strings.Cut(output[strings.LastIndexByte(output, '\n')+1:], ";")
	if !text.IsDigits(id) {
		return "", fmt.Errorf("sbatch gave no job id, but %q", text.Clip(output, 200))
	}
	return id, nil
}

// Cancel cancels jobs, named as 120, 120_7 or 120_[1-5]. One that has ended is no error.
func (c Client) Cancel(ctx context.Context, ids []string) error {
	_, err := c.run(ctx, "scancel", append([]string{"--quiet"}, ids...)...)
	return err
}

// Control changes jobs through scontrol.
func (c Client) Control(ctx context.Context, words ...string) error {
	_, err := c.run(ctx, "scontrol", words...)
	return err
}
