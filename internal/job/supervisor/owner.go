package supervisor

import (
	"os"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/format/wording"
	"github.com/devtop/devtop/internal/host/procinfo"
	"github.com/devtop/devtop/internal/naming"
)

// owner is the ways to reach a job's user, who may not be watching its output.
type owner struct {
	// job names the job, and say writes to its output.
	job   string
	say   func(message string)
	locks *lockfile.Dir
}

// warn also leaves the message for the user's next command. The topic is the part of it that
// other jobs would repeat.
func (o owner) warn(topic, message string) {
	o.say(message)
	_ = o.locks.Remind(topic, o.job+": "+message) // there is no further way to tell
}

func (o owner) warnOfBookings(bookings []devices.Claim) {
	for _, b := range bookings {
		fact := naming.FormatList(b.Devices) + " is " + wording.Words(&b).Sentence(time.Now())
		o.warn(fact, fact+"; this job has no time limit, and will keep them waiting if it still runs then")
	}
}

// processesOf returns a test for the processes that count as the attempt's in its figures.
func (a Attempt) processesOf(started time.Time) func(devices.Process) bool {
	self, _ := procinfo.Find(os.Getpid())
	return func(p devices.Process) bool {
		// Docker's daemon starts a container's processes, so they have neither descent nor mark.
		inNewContainer := p.Container != "" && p.Container != self.Container && p.Hold == "" && p.Started.After(started.Add(-time.Second))
		return a.owns(p) || inNewContainer && a.Submission.Want.Share == 0
	}
}

// owns reports whether the process is surely the attempt's.
func (a Attempt) owns(p devices.Process) bool {
	if a.Start.Claim != "" && p.Hold != "" {
		return p.Hold == a.Start.Claim
	}
	return p.Birth != 0 && procinfo.StartedWith(p.PID, a.Start.Mark())
}
