package slurm

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/devtop/devtop/internal/format/text"
)

// Job is a job as squeue lists it. Its texts are outside text.
type Job struct {
	// ID is the number that srun takes. Label is what squeue shows, such as 120_7 for part of an array.
	ID, Label  string
	Name, User string
	UID        int
	// State is Slurm's word, such as RUNNING. Reason is why it is pending, or "".
	State, Reason string
	NodeList      string
	Nodes         []string
	GPUs          int
	// Left is the running time that it had left when it was listed, if it is Limited.
	Left    time.Duration
	Limited bool

	// gpuFlag, followed by a number, asks for so many of the job's GPUs in a step. It is empty if a step has them all anyway.
	gpuFlag string
}

// Running reports whether a step can be started in the job.
func (j Job) Running() bool { return j.State == "RUNNING" }

// Ended reports whether the job has no process left and will not run again.
func (j Job) Ended() bool {
	return slices.Contains([]string{"COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "NODE_FAIL", "PREEMPTED", "BOOT_FAIL", "DEADLINE", "OUT_OF_MEMORY"}, j.State)
}

// Status returns the state in plain letters, with Slurm's reason: "pending: Resources".
func (j Job) Status() string {
	return strings.TrimSuffix(strings.ReplaceAll(strings.ToLower(j.State), "_", " ")+": "+j.Reason, ": ")
}

func jobFormat() format {
	return newFormat("JobID", "JobArrayID", "State", "Reason", "NodeList", "TimeLeft", "tres-alloc", "UserID", "UserName", "Name",
		"tres-per-job", "tres-per-node", "NumNodes", "tres-per-task", "NumTasks")
}

func parseJobs(f format, output string) ([]Job, error) {
	rows, err := f.rows(output)
	jobs := make([]Job, len(rows))
	for i, row := range rows {
		j := Job{ID: row[0], Label: row[1], State: row[2], Reason: row[3], NodeList: row[4], GPUs: parseTRES(row[6]), User: row[8], Name: row[9]}
		if j.UID, err = strconv.Atoi(row[7]); err != nil || !text.IsDigits(j.ID) {
			return nil, fmt.Errorf("cannot read what squeue says of job %q", text.Clip(j.ID, 40))
		}
		if j.Nodes, err = parseNodes(j.NodeList); err != nil {
			return nil, err
		}
		if j.Reason == "None" {
			j.Reason = ""
		}
		j.Left, j.Limited = parseTime(row[5])
		j.countGPUs(row[10:])
		jobs[i] = j
	}
	return jobs, err
}

// countGPUs reads what the job asked for, since tres-alloc has GPUs only where they are accounted.
// A step inherits the request: it fails if that is for the whole job, and gets too few if it is by the task.
func (j *Job) countGPUs(asked []string) {
	perJob, _ := wholeGPUs(asked[0])
	perNode, _ := wholeGPUs(asked[1])
	nodes, _ := strconv.Atoi(asked[2])
	perTask, _ := wholeGPUs(asked[3])
	tasks, _ := strconv.Atoi(asked[4])
	if j.GPUs = cmp.Or(j.GPUs, perJob, perNode*max(nodes, 1), perTask*max(tasks, 1)); perJob > 0 {
		j.gpuFlag = "--gpus="
	} else if perTask > 0 {
		j.gpuFlag = "--gres=gpu:"
	}
	if j.GPUs == 0 && partsOfGPUs(asked[1], 0).count > 0 { // a job's shards on a node are of one GPU
		j.GPUs = max(nodes, 1)
	}
}

func isUnknownJob(err error) bool {
	return err != nil && strings.Contains(err.Error(), "Invalid job id")
}

// IsJobID reports whether s is a job's number, or one like 120_7.
func IsJobID(s string) bool {
	array, index, found := strings.Cut(s, "_")
	return text.IsDigits(array) && (!found || text.IsDigits(index)) && len(s) <= 20
}

func (c Client) squeue(ctx context.Context, filters ...string) ([]Job, error) {
	f := jobFormat()
	output, err := c.run(ctx, "squeue", append(f.flags(), filters...)...)
	if isUnknownJob(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return parseJobs(f, output)
}

func mine() string { return "--user=" + strconv.Itoa(os.Getuid()) }

// Jobs returns the user's unfinished jobs, the running ones first. With an id, it returns only that
// job or array, and fails if that is another user's.
func (c Client) Jobs(ctx context.Context, id string) ([]Job, error) {
	filter := mine()
	if id != "" {
		filter = "--jobs=" + id
	}
	jobs, err := c.squeue(ctx, filter)
	if len(jobs) > 0 && jobs[0].UID != os.Getuid() {
		return nil, fmt.Errorf("job %s belongs to %s, and Slurm lets only its owner look inside it", id, text.Clean(jobs[0].User))
	}
	jobs = slices.DeleteFunc(jobs, Job.Ended)
	slices.SortFunc(jobs, func(a, b Job) int {
		return cmp.Or(cmp.Compare(min(len(b.Nodes), 1), min(len(a.Nodes), 1)), cmp.Compare(len(a.ID), len(b.ID)), cmp.Compare(a.ID, b.ID))
	})
	return jobs, err
}

// Tasks returns each of the user's jobs that the controller still knows, with arrays taken apart.
// It forgets a job some minutes after its end.
func (c Client) Tasks(ctx context.Context) ([]Job, error) {
	return c.squeue(ctx, mine(), "--array", "--states=all")
}
