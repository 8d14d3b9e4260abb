// Package job describes submitted jobs. The packages below it store and run them.
package job

import (
	"slices"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/job/joblog"
	"github.com/devtop/devtop/internal/usage"
	"github.com/devtop/devtop/internal/usage/stacks"
)

// Version is the format version of a [Listing] as JSON. New fields do not raise it.
const Version = 1

// State says where a job is in its life.
type State string

// The states.
const (
	Queued    State = "queued"
	Paused    State = "paused" // queued, but kept from starting
	Running   State = "running"
	Done      State = "done"
	Failed    State = "failed"
	TimedOut  State = "timed_out"
	Cancelled State = "cancelled"
	Lost      State = "lost" // its end was not seen, as after a reboot
)

// States lists them all.
var States = []State{Running, Queued, Paused, Done, Failed, TimedOut, Lost, Cancelled}

// Ended reports whether the job will not run again.
func (s State) Ended() bool { return s != Running && !s.Waits() }

// Waits reports whether the job is still to start.
func (s State) Waits() bool { return s == Queued || s == Paused }

// WentWrong reports whether the job ended badly, and not by its user's wish.
func (s State) WentWrong() bool { return s == Failed || s == TimedOut || s == Lost }

// Job is what is known of one job. Its texts are outside text, and it never has the environment.
type Job struct {
	ID       int                  `json:"id"`
	Name     string               `json:"name"`
	State    State                `json:"state"`
	ExitCode devices.Reading[int] `json:"exit_code"`
	// Signal names the signal that ended it, such as "SIGKILL".
	Signal devices.Reading[string] `json:"signal"`
	// Reason says why it ended badly, or what it is waiting for.
	Reason    string   `json:"reason"`
	Command   string   `json:"command"`
	Directory string   `json:"directory"`
	Note      string   `json:"note,omitempty"`
	Devices   []string `json:"devices"`
	// Place is, while it is queued, its turn among the user's queued jobs, from 1.
	Place int `json:"place,omitempty"`
	// SlurmJob is Slurm's id for it, and Node is where it ran there. Its Devices are as it saw them.
	SlurmJob string `json:"slurm_job,omitempty"`
	Node     string `json:"node,omitempty"`
	// PID is set while it runs.
	PID devices.Reading[int] `json:"pid"`
	// Submission is the first id of its sweep. A retry stays in the sweep of the job that it replaces.
	Submission int `json:"submission"`
	// Attempts counts how often it has started. The other fields describe the latest attempt.
	Attempts int `json:"attempts"`
	// RetriedAs is the id of the job that has replaced it.
	RetriedAs devices.Reading[int] `json:"retried_as"`
	// TimeLimitSeconds is its --time, or else the site's max_time that it started under.
	TimeLimitSeconds float64 `json:"time_limit_seconds,omitempty"`

	Submitted time.Time                  `json:"submitted"`
	Started   devices.Reading[time.Time] `json:"started"`
	Ended     devices.Reading[time.Time] `json:"ended"`
	// Claim is the id of its lock while it runs, and of its place in the machine's queue while it has one.
	Claim string `json:"claim,omitempty"`
	// Code is nil if none was saved.
	Code *Code `json:"code"`
	// Log is the path of its output, which exists once it has started.
	Log      string                  `json:"log"`
	LogBytes devices.Reading[uint64] `json:"log_bytes"`

	// Params holds its values of --each.
	Params map[string]string `json:"params"`
	// These are what its log has said. Diverged is among its findings too.
	Progress     devices.Reading[float64]   `json:"progress"`
	EstimatedEnd devices.Reading[time.Time] `json:"estimated_end"`
	Metrics      joblog.Metrics             `json:"metrics"`
	Diverged     *joblog.Divergence         `json:"diverged,omitempty"`

	// The first two of these are known while it runs, and the others once it has ended.
	PeakMemoryBytes        devices.Reading[uint64]  `json:"peak_memory_bytes"`
	MeanUtilizationPercent devices.Reading[float64] `json:"mean_utilization_percent"`
	EnergyJoules           devices.Reading[float64] `json:"energy_joules"`
	Verdict                usage.Verdict            `json:"verdict"`
	Evidence               string                   `json:"evidence,omitempty"`
	Advice                 string                   `json:"advice,omitempty"`
	Findings               []usage.Finding          `json:"findings"`
	// OverShare says that it was seen to use more memory than its share.
	OverShare bool `json:"over_share,omitempty"`
	// SavedStacks is where it stood when it hung or reached its time limit. Only a listing of one job has it.
	SavedStacks []stacks.Saved `json:"saved_stacks,omitempty"`
	// Usage is the whole summary that those come from, if the job was watched. It does not leave its host.
	Usage *usage.Summary `json:"-"`
}

// Waited returns how long the job was, or has been, in the queue.
func (j Job) Waited(now time.Time) time.Duration {
	return j.Started.Or(j.Ended.Or(now)).Sub(j.Submitted)
}

// Ran returns how long the job ran or has run. It is false if it has not started, or was lost.
func (j Job) Ran(now time.Time) (time.Duration, bool) {
	started, known := j.Started.Get()
	return j.Ended.Or(now).Sub(started), known && j.State != Lost
}

// Listing is some of a user's jobs on one host, at one moment.
type Listing struct {
	Version   int       `json:"version"`
	Host      string    `json:"host"`
	Time      time.Time `json:"time"`
	Simulated string    `json:"simulated,omitempty"`
	// Jobs is in the order of ids.
	Jobs []Job `json:"jobs"`
	// Counts has the number of jobs in each state, with those that the query's limits left out.
	Counts map[State]int `json:"counts"`
	// EstimatedEnd is when the last of all those should end.
	EstimatedEnd devices.Reading[time.Time] `json:"estimated_end"`
	// Code is filled in for a query that asks for it.
	Code CodeNews `json:"code,omitzero"`
	// Problems says what keeps jobs from starting, or from being listed.
	Problems []string `json:"problems,omitempty"`
}

// Add takes in the listing of another store of the same host, whose ids differ from these.
func (l *Listing) Add(other Listing) {
	if l.Counts == nil {
		*l = other
		return
	}
	if l.Counts[Running]+l.Counts[Queued] == 0 {
		l.EstimatedEnd = other.EstimatedEnd
	} else if other.Counts[Running]+other.Counts[Queued] > 0 {
		l.EstimatedEnd = devices.Reading[time.Time]{}
	}
	l.Jobs, l.Problems = append(l.Jobs, other.Jobs...), append(l.Problems, other.Problems...)
	slices.SortFunc(l.Jobs, func(a, b Job) int { return a.ID - b.ID })
	l.Code = CodeNews{slices.Sorted(slices.Values(append(l.Code.Older, other.Code.Older...))), append(l.Code.Mixed, other.Code.Mixed...)}
	for state, count := range other.Counts {
		l.Counts[state] += count
	}
}
