package why

import (
	"cmp"
	"strings"
	"time"

	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/usage"
)

// FromRecord reports on a job that has ended. Its record has one summary for all its devices.
func FromRecord(listing job.Listing, j job.Job) Report {
	d := Device{DeviceSummary: usage.DeviceSummary{ID: strings.Join(j.Devices, ",")}, Job: &Job{Command: j.Command}}
	if j.Usage != nil {
		d.Summary = *j.Usage
	}
	d.Verdict, d.Evidence = j.Verdict, cmp.Or(j.Evidence, "the job ended before it could be watched, or its end was not seen")
	d.Advice, d.Findings = j.Advice, j.Findings
	if len(j.SavedStacks) > 0 {
		d.Answer = j.SavedStacks[len(j.SavedStacks)-1].Answer
	}
	return Report{
		Version: Version, Host: listing.Host, Simulated: listing.Simulated, Devices: []Device{d},
		From: j.Started.Or(time.Time{}), Until: j.Ended.Or(time.Time{}),
	}
}
