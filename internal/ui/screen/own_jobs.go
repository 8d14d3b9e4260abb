package screen

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/joblog"
)

// JobsOn returns the user's submitted jobs that run on a device. A listing may be older than the
// snapshot, so the lock must still be there.
func (h *Host) JobsOn(d *devices.Status) (jobs []*job.Job) {
	locked := IsCPU(d) || slices.ContainsFunc(d.Locks, func(c devices.Claim) bool { return c.User == h.Snapshot.User })
	for i := range h.Running {
		if j := &h.Running[i]; locked && j.SlurmJob == "" && slices.Contains(j.Devices, d.ID) {
			jobs = append(jobs, j)
		}
	}
	return jobs
}

// HowFar says which jobs run on a device and how far they are, in as much detail as fits in width cells.
func HowFar(jobs []*job.Job, now time.Time, width int) []Phrase {
	switch len(jobs) {
	case 0:
		return nil
	case 1:
		return howFarOne(jobs[0], now, width)
	}
	phrases := []Phrase{{strconv.Itoa(len(jobs)) + " jobs", Accent}}
	for _, j := range jobs {
		if done, known := j.Progress.Get(); j.Diverged != nil {
			phrases = slices.Insert(phrases, 1, Phrase{"diverged", Danger})
		} else if known {
			phrases = append(phrases, Phrase{joblog.Percent(done), Plain})
		}
	}
	return phrases
}

func howFarOne(j *job.Job, now time.Time, width int) []Phrase {
	const barWidth = 8
	title := Phrase{"job " + strconv.Itoa(j.ID), Accent}
	var state []Phrase
	done, known := j.Progress.Get()
	if j.Diverged != nil {
		state = append(state, Phrase{"diverged", Danger})
	}
	if known {
		state = append(state, Phrase{joblog.Percent(done), Plain})
	}
	phrases := append([]Phrase{title}, state...)
	add := func(at int, p Phrase) {
		if p.Text != "" && widthOf(phrases)+1+widthOf([]Phrase{p}) <= width {
			phrases = slices.Insert(phrases, at, p)
		}
	}
	if end, estimated := j.EstimatedEnd.Get(); estimated && end.After(now) {
		add(len(phrases), Phrase{units.Span(end.Sub(now)) + " left", Muted})
	} else if ran, _ := j.Ran(now); !known {
		add(len(phrases), Phrase{"for " + units.Span(max(ran, 0)), Muted})
	}
	if filled := int(min(max(done, 0), 1)*barWidth + 0.5); known {
		add(1, Phrase{strings.Repeat("━", filled) + strings.Repeat("·", barWidth-filled), Good})
	}
	add(1, Phrase{j.Name, Plain})
	add(len(phrases), Phrase{j.ParamWords(), Plain})
	return phrases
}
