package slurm

import (
	"cmp"
	"context"
	"strconv"
	"strings"
)

// stepName is the name of the steps that watch a job, in squeue -s and the accounts.
const stepName = "devtop-watch"

// Step is a way into one node of a running job. One srun for several nodes would cut their lines
// into each other.
type Step struct {
	Job, Node string
	// GPUs is how many the job has there, if the controller was asked.
	GPUs    int
	gpuFlag string
}

// Flags returns srun's flags for a step that sees the job's GPUs, and takes nothing from the job.
func (s Step) Flags() []string {
	flags := []string{
		"--jobid=" + s.Job, "--nodelist=" + s.Node, "--nodes=1", "--ntasks=1", "--job-name=" + stepName,
		"--overlap", "--mem=0", "--immediate=15", "--mpi=none", "--chdir=/", "--export=ALL", "--quiet",
	}
	if s.gpuFlag != "" {
		flags = append(flags, s.gpuFlag)
	}
	return flags
}

// Steps returns one for each node of a running job. It asks the controller only about a job that
// did not ask for its GPUs by the node. With --ntasks-per-gpu, squeue shows none at all.
func (c Client) Steps(ctx context.Context, j Job) ([]Step, error) {
	var shares map[string]string
	if j.gpuFlag != "" || j.GPUs == 0 {
		var err error
		if shares, err = c.shares(ctx, j.ID); err != nil {
			return nil, err
		}
	}
	steps := make([]Step, len(j.Nodes))
	for i, node := range j.Nodes {
		steps[i] = Step{Job: j.ID, Node: node}
		if steps[i].GPUs, _ = wholeGPUs(shares[node]); steps[i].GPUs > 0 {
			steps[i].gpuFlag = cmp.Or(j.gpuFlag, "--gres=gpu:") + strconv.Itoa(steps[i].GPUs)
		}
	}
	return steps, nil
}

// shares returns a job's generic resources on each of its nodes.
func (c Client) shares(ctx context.Context, id string) (map[string]string, error) {
	output, err := c.run(ctx, "scontrol", "--details", "show", "job", id)
	if isUnknownJob(err) {
		return nil, nil
	}
	return parseShares(output, id), err
}

// parseShares reads lines such as "Nodes=n[1-2] CPU_IDs=0-7 Mem=0 GRES=gpu:2(IDX:0-1)". The id of
// an array's last job also brings the others, which it skips.
func parseShares(output, id string) map[string]string {
	shares, wanted := map[string]string{}, false
	for line := range strings.Lines(output) {
		if strings.HasPrefix(line, "JobId=") {
			wanted = strings.HasPrefix(line, "JobId="+id+" ")
		}
		rest, isShare := strings.CutPrefix(strings.TrimLeft(line, " "), "Nodes=")
		list, _, _ := strings.Cut(rest, " ")
		if _, gres, found := strings.Cut(rest, " GRES="); wanted && isShare && found {
			nodes, _ := parseNodes(list) // such a line is part of some text of the job's
			for _, node := range nodes {
				shares[node] = strings.TrimSpace(gres)
			}
		}
	}
	return shares
}
