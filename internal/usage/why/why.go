// Package why answers `devtop why` from snapshots, wherever they come from.
package why

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/usage"
	"github.com/devtop/devtop/internal/usage/stacks"
	"github.com/devtop/devtop/sampler"
)

// Version is the format version of a [Report] as JSON. New fields do not raise it.
const Version = 1

// Report is the answer.
type Report struct {
	Version   int       `json:"version"`
	Host      string    `json:"host"`
	Simulated string    `json:"simulated,omitempty"`
	SlurmJob  string    `json:"slurm_job,omitempty"`
	From      time.Time `json:"from,omitzero"`
	Until     time.Time `json:"until,omitzero"`
	Devices   []Device  `json:"devices"`
}

// Device is the answer for one device.
type Device struct {
	usage.DeviceSummary
	// Job is the last that was seen to hold the most memory on it.
	Job *Job `json:"job,omitempty"`
	// Answer is for that whole job.
	stacks.Answer
}

// Job names a job.
type Job struct {
	PID     int    `json:"pid,omitempty"`
	User    string `json:"user,omitempty"`
	Command string `json:"command,omitempty"`
	// Partial says that some of its processes or their readings were hidden.
	Partial bool `json:"partial,omitempty"`

	ranks []int
}

// Question gathers the snapshots for a report. With neither Names nor PID it is about every accelerator.
type Question struct {
	// Names holds devices as people type them.
	Names []string
	// PID picks the devices of that process's job.
	PID int
	// Related, if set, reports whether a process on a device is above or below PID.
	Related func(pid int) bool
	// Owns, if set without PID, picks the processes that count on a shared device.
	Owns func(devices.Process) bool
	// Stacks, if set, is sampled by Watch. The snapshots must then be this host's.
	Stacks StackSource

	window  usage.Window
	report  Report
	named   []string        // keys
	withPID map[string]bool // by key
	split   map[string]bool // by key
	owned   map[int]bool
	jobs    map[string]*Job // by key
}

// Add takes in a snapshot. It fails if the first one lacks a named device.
func (q *Question) Add(s *devices.Snapshot) error {
	if q.jobs == nil {
		if err := q.begin(s); err != nil {
			return err
		}
	}
	q.report.Until = s.Time
	if q.PID != 0 {
		q.follow(s)
	}
	q.window.Add(s)
	for i := range s.Devices {
		d := &s.Devices[i]
		q.split[d.Parent] = true
		if job := q.window.Job(d.Key); job != nil {
			q.jobs[d.Key] = &Job{PID: job.PID, User: job.User, Command: job.Command, Partial: job.Tree.Partial, ranks: localRanks(s, job)}
		}
	}
	return nil
}

func (q *Question) begin(s *devices.Snapshot) error {
	q.report = Report{Version: Version, Host: s.Host, Simulated: s.Simulated, From: s.Time, Devices: []Device{}}
	q.withPID, q.split = map[string]bool{}, map[string]bool{}
	q.owned, q.jobs = map[int]bool{}, map[string]*Job{}
	if q.window.Owns = q.Owns; q.PID != 0 {
		q.window.Owns = func(p devices.Process) bool { return q.owned[p.PID] }
	}
	if len(q.Names) == 0 {
		return nil
	}
	found, err := s.Find(q.Names...)
	for _, d := range found {
		if d.Device().IsCPU() {
			return fmt.Errorf("%w: why explains GPUs and other accelerators, not the CPU", devices.ErrInvalid)
		}
		for _, other := range s.Devices {
			if other.Key == d.Key || other.Parent == d.Key {
				q.named = append(q.named, other.Key)
			}
		}
	}
	return err
}

// follow notes the ranks and devices of PID's job.
func (q *Question) follow(s *devices.Snapshot) {
	hit := map[int]bool{}
	for i := range s.Devices {
		for _, p := range s.Devices[i].Processes {
			if p.PID == q.PID || p.ParentPID == q.PID || q.Related != nil && q.Related(p.PID) {
				hit[p.PID] = true
			}
		}
	}
	for _, job := range s.AllJobs() {
		if job.PID != q.PID && !slices.ContainsFunc(job.Ranks, func(r devices.Rank) bool { return hit[r.PID] }) {
			continue
		}
		for _, rank := range job.Ranks {
			q.owned[rank.PID] = true
		}
		for i := range s.Devices {
			if slices.Contains(job.Devices, s.Devices[i].ID) {
				q.withPID[s.Devices[i].Key] = true
			}
		}
	}
}

// Report answers from the snapshots so far. It fails if PID was on none of the devices.
func (q *Question) Report() (Report, error) {
	report, err := q.summary()
	for i := range report.Devices {
		q.addStacks(&report.Devices[i])
	}
	return report, err
}

func (q *Question) summary() (Report, error) {
	report := q.report
	for _, d := range q.window.Devices(q.named...) {
		if (q.PID == 0 || q.withPID[d.Key]) && (d.Key == "" || !q.split[d.Key]) {
			report.Devices = append(report.Devices, Device{DeviceSummary: d, Job: q.jobs[d.Key]})
		}
	}
	if q.PID != 0 && len(report.Devices) == 0 {
		where := "any device"
		if len(q.Names) > 0 {
			where = "those devices"
		}
		return report, fmt.Errorf("neither process %d nor its job computes on %s", q.PID, where)
	}
	return report, nil
}

// Watch adds snapshots until they cover length, or the source or ctx ends. After the first it calls
// begun, unless there is nothing to watch.
func (q *Question) Watch(ctx context.Context, source sampler.Source, length time.Duration, begun func()) (Report, error) {
	var deadline time.Time
	updateStacks, stopStacks := func() {}, func() {}
	for snapshot, err := range sampler.All(ctx, source) {
		if err == nil {
			err = q.Add(&snapshot)
		}
		if err != nil {
			stopStacks()
			return Report{}, err
		}
		if updateStacks(); deadline.IsZero() {
			if report, err := q.summary(); err != nil || len(report.Devices) == 0 {
				return report, errors.Join(err, trouble(&snapshot))
			}
			// The local clock decides, as the snapshots' may be another host's, or be set meanwhile.
			deadline = time.Now().Add(length)
			updateStacks, stopStacks = q.sampleStacks(ctx)
			begun()
		} else if time.Until(deadline) < length/100 {
			break
		}
	}
	if stopStacks(); deadline.IsZero() {
		return Report{}, errors.Join(errors.New("no snapshot came"), ctx.Err())
	}
	return q.Report()
}

// trouble returns why a machine that shows no accelerator may still have one.
func trouble(s *devices.Snapshot) error {
	for _, p := range s.Problems {
		if !p.Absent && len(s.Devices) <= 1 {
			return fmt.Errorf("%s: %s", p.Source, p.Message)
		}
	}
	return nil
}
