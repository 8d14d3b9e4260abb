package store

import (
	"cmp"
	"fmt"
	"os"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/joblog"
	"github.com/devtop/devtop/internal/job/tree"
	"github.com/devtop/devtop/internal/usage"
)

// Submission returns what the batch's jobs share, which is never nil. The caller must not change it.
func (b *Batch) Submission() (*Submission, error) {
	if b.submission != nil {
		return b.submission, nil
	}
	s, err := b.read()
	if err == nil {
		b.submission = &s
	}
	return &s, err
}

func (b *Batch) read() (Submission, error) {
	if b.base == nil {
		return body[Submission](b.index, b.line)
	}
	base, baseErr := b.base.Submission()
	changes, err := body[job.Changes](b.index, b.line)
	return base.With(changes), cmp.Or(baseErr, err)
}

// Submission is [Batch.Submission] for a caller to whom an empty one will do if it cannot be read.
func (e *Entry) Submission() *Submission {
	s, _ := e.Batch.Submission()
	return s
}

// Command returns what the job runs.
func (e *Entry) Command() (Command, error) { return body[Command](e.Batch.index, e.command) }

// Start returns the start of the job's latest attempt.
func (e *Entry) Start() (Start, error) { return body[Start](e.Batch.index, e.start) }

// Process returns the first process of the latest attempt. It is zero until that is recorded.
func (e *Entry) Process() (tree.Process, error) { return body[tree.Process](e.Batch.index, e.process) }

// End returns the end of the job's latest attempt. Until then it has only the job's state.
func (e *Entry) End() (End, error) {
	end, err := body[End](e.Batch.index, e.end)
	end.State = e.State
	return end, err
}

// TimeLimit returns the job's --time, or else the limit that it started with, or 0.
func (e *Entry) TimeLimit() time.Duration {
	if limit := e.Submission().TimeLimit; limit > 0 {
		return limit
	}
	start, _ := e.Start() // the job's reason tells of a damaged record
	return start.TimeLimit
}

// Job returns all that is known of the job. If a part cannot be read, its reason says so.
func (e *Entry) Job() job.Job {
	s, submissionErr := e.Batch.Submission()
	command, commandErr := e.Command()
	start, startErr := e.Start()
	end, endErr := e.End()
	j := job.Job{
		ID: e.ID, Name: cmp.Or(command.Name, s.Name), State: e.State, Reason: end.Reason,
		ExitCode: end.ExitCode, Signal: devices.KnownIf(end.Signal, end.Signal != ""), OverShare: end.OverShare,
		Command: command.String(), Params: command.Params, Directory: string(s.Directory), Note: s.Note, Code: e.describeCode(end),
		Submission: cmp.Or(s.Sweep, e.Batch.First), Attempts: e.Attempts, RetriedAs: devices.KnownIf(e.RetriedAs, e.RetriedAs > 0),
		Submitted: e.Batch.Submitted, TimeLimitSeconds: cmp.Or(s.TimeLimit, start.TimeLimit).Seconds(),
		Started: devices.KnownIf(e.Started(), e.Attempts > 0 && !e.State.Waits()), Ended: devices.KnownIf(e.Ended(), e.State.Ended()),
		Devices: append([]string{}, start.Devices...), SlurmJob: e.Task().String(), Node: start.Node,
		Log: e.Results().Log, LogBytes: end.LogBytes, Verdict: usage.Unknown, Findings: []usage.Finding{},
	}
	if j.Params == nil {
		j.Params = map[string]string{}
	}
	e.addResults(&j, end)
	switch {
	case e.State == job.Running:
		process, _ := e.Process()
		if j.Claim, j.PID = start.Claim, devices.KnownIf(process.PID, process.PID > 0); e.Cancelling {
			j.Reason = "being cancelled"
		}
		if process.PID > 0 { // NFS would remember for a minute that the log was missing before
			if info, err := os.Stat(j.Log); err == nil {
				j.LogBytes = devices.Known(uint64(info.Size()))
			}
		}
	case e.State == job.Paused && e.PausedAfter > 0:
		j.Reason = "after " + text.Count(e.PausedAfter, "failure")
	case e.State.Waits() && e.Attempts > 0:
		j.Reason = fmt.Sprintf("attempt %d failed", e.Attempts)
	case e.Cancelling && e.State == job.Cancelled:
		j.Reason = "cancelled while running"
	}
	if err := cmp.Or(submissionErr, commandErr, startErr, endErr); err != nil {
		j.Reason = "its record cannot be read: " + err.Error()
	}
	return j
}

// addResults takes them from the end record, or else from the status.
func (e *Entry) addResults(j *job.Job, end End) {
	results := end.Results
	if e.Attempts > 0 && !end.Seen() {
		status := e.Status()
		results = status.Results
		j.PeakMemoryBytes, j.MeanUtilizationPercent = status.PeakMemoryBytes, status.MeanUtilizationPercent
	}
	if e.State.Waits() { // they would be those of an attempt that failed
		results = joblog.Results{}
	}
	j.SetResults(results)
	if u := end.Usage; u != nil {
		j.Usage, j.EnergyJoules = u, u.EnergyJoules
		j.PeakMemoryBytes, j.MeanUtilizationPercent = u.PeakMemoryBytes, u.MeanUtilizationPercent
		j.Verdict, j.Evidence = u.Verdict, u.Evidence
		j.Findings = append(j.Findings, u.Findings...)
		if u.Verdict != usage.Unknown || len(u.Findings) > 0 { // or it is to watch for longer, which is too late
			j.Advice = u.Advice
		}
	}
}
