package store

import (
	"cmp"
	"fmt"
	"os"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/tree"
	"github.com/devtop/devtop/internal/usage"
)

// Submission returns what a batch's jobs share. The caller must not change it.
func (ix *Index) Submission(batch *Batch) (*Submission, error) {
	if batch.submission == nil {
		read := func(b *Batch) (Submission, error) { return body[Submission](ix, b.line) }
		if batch.base != nil {
			read = ix.changedSubmission
		}
		s, err := read(batch)
		if err != nil {
			return &s, err
		}
		batch.submission = &s
	}
	return batch.submission, nil
}

// Command returns what the job runs.
func (ix *Index) Command(e *Entry) (Command, error) { return body[Command](ix, e.command) }

// Start returns the start of the job's latest attempt.
func (ix *Index) Start(e *Entry) (Start, error) { return body[Start](ix, e.start) }

// Process returns the first process of the latest attempt. It is zero until that is recorded.
func (ix *Index) Process(e *Entry) (tree.Process, error) { return body[tree.Process](ix, e.process) }

// End returns the end of the job's latest attempt. Until then it has only the job's state.
func (ix *Index) End(e *Entry) (End, error) {
	end, err := body[End](ix, e.end)
	end.State = e.State
	return end, err
}

// Job returns all that is known of a job. If a part cannot be read, its reason says so.
func (ix *Index) Job(e *Entry) job.Job {
	s, submissionErr := ix.Submission(e.Batch)
	command, commandErr := ix.Command(e)
	start, startErr := ix.Start(e)
	end, endErr := ix.End(e)
	j := job.Job{
		ID: e.ID, Name: cmp.Or(command.Name, s.Name), State: e.State, ExitCode: end.ExitCode, Signal: devices.KnownIf(end.Signal, end.Signal != ""), LogBytes: end.LogBytes, Reason: end.Reason,
		Command: command.String(), Directory: string(s.Directory), Note: s.Note, Devices: append([]string{}, start.Devices...),
		Submission: e.Batch.First, Attempts: e.Attempts, RetriedAs: devices.KnownIf(e.RetriedAs, e.RetriedAs > 0), TimeLimitSeconds: s.TimeLimit.Seconds(),
		Submitted: e.Batch.Submitted, Log: ix.store.LogPath(e.ID, e.Attempts),
		Started: devices.KnownIf(e.Started(), e.Attempts > 0 && !e.State.Waits()), Ended: devices.KnownIf(e.Ended(), e.State.Ended()),
		SlurmJob: ix.Task(e).String(), Node: start.Node, Verdict: usage.Unknown, Findings: []usage.Finding{},
	}
	if j.Params = command.Params; j.Params == nil {
		j.Params = map[string]string{}
	}
	ix.addResults(&j, e, end)
	if e.State == job.Running {
		j.Claim = start.Claim
	}
	j.Code = ix.describeCode(e, end)
	j.OverShare = end.OverShare
	if u := end.Usage; u != nil {
		j.Usage = u
		j.PeakMemoryBytes, j.MeanUtilizationPercent, j.EnergyJoules = u.PeakMemoryBytes, u.MeanUtilizationPercent, u.EnergyJoules
		j.Verdict, j.Evidence, j.Findings = u.Verdict, u.Evidence, append(j.Findings, u.Findings...)
		if u.Verdict != usage.Unknown || len(u.Findings) > 0 { // or it is to watch for longer, which is too late
			j.Advice = u.Advice
		}
	}
	switch {
	case e.State == job.Running:
		process, _ := ix.Process(e)
		if process.PID > 0 { // NFS would remember for a minute that the log was missing before
			if info, err := os.Stat(j.Log); err == nil {
				j.LogBytes = devices.Known(uint64(info.Size()))
			}
		}
		if j.PID = devices.KnownIf(process.PID, process.PID > 0); e.Cancelling {
			j.Reason = "being cancelled"
		}
	case e.State == job.Paused && e.PausedAfter > 0:
		j.Reason = "after " + text.Count(e.PausedAfter, "failure")
	case e.State.Waits() && e.Attempts > 0:
		j.Reason = fmt.Sprintf("attempt %d failed", e.Attempts)
	case e.Cancelling && e.State == job.Cancelled:
		j.Reason = "cancelled while running"
	}
	for _, err := range []error{submissionErr, commandErr, startErr, endErr} {
		if err != nil {
			j.Reason = "its record cannot be read: " + err.Error()
		}
	}
	return j
}
