package supervisor

import (
	"fmt"
	"slices"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/format/wording"
	"github.com/devtop/devtop/internal/naming"
	"github.com/devtop/devtop/internal/usage"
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

// watchShare tells the job's owner, once, if the job uses more than its share.
func (s *supervision) watchShare(snapshot *devices.Snapshot) {
	if s.hold == nil || s.overShare {
		return
	}
	for _, d := range snapshot.Devices {
		if slices.ContainsFunc(d.Locks, func(c devices.Claim) bool { return c.ID == s.hold.ID && c.OverShare }) {
			s.overShare = true
			s.say("this job uses more than its share of " + units.Size(uint64(s.hold.Share)) + ", so it or another may run out of memory")
			return
		}
	}
}

const (
	strayAdvice = "look for what sets or drops the mask, such as CUDA_VISIBLE_DEVICES in the script, a launcher's flag or a container"
	// Other runtimes than CUDA touch every card that they find, and keep less than this there.
	strayBytes = 64 * units.MiB
)

// strays looks for a job on devices that it was not given.
type strays struct {
	// keys are those of the job's devices, and owns picks its processes.
	keys     []string
	owns     func(devices.Process) bool
	owner    owner
	findings []usage.Finding
}

func (s *strays) observe(snapshot *devices.Snapshot) {
	for i := range snapshot.Devices {
		d := &snapshot.Devices[i]
		// A GPU in MIG mode lists its instances' processes again.
		isSplit := slices.ContainsFunc(snapshot.Devices, func(part devices.Status) bool { return part.Parent == d.Key })
		told := slices.ContainsFunc(s.findings, func(f usage.Finding) bool { return f.Device == d.ID })
		if d.Device().IsCPU() || isSplit || told || s.isOwn(d) {
			continue
		}
		if j := slices.IndexFunc(d.Processes, func(p devices.Process) bool {
			return !p.Graphics && (d.Device().IsCUDA() || p.MemoryBytes.Or(0) >= strayBytes) && s.owns(p)
		}); j >= 0 {
			where := "ran on " + d.ID + ", which is not its device"
			evidence := fmt.Sprintf("its process %d %s", d.Processes[j].PID, where)
			s.findings = append(s.findings, usage.Finding{Kind: usage.WrongDevice, Device: d.ID, Evidence: evidence, Advice: strayAdvice})
			s.owner.warn(where, evidence+"; "+strayAdvice)
		}
	}
}

// isOwn also knows a device that had not told its UUID when it was locked, as a sleeping one has not.
func (s *strays) isOwn(d *devices.Status) bool {
	return slices.ContainsFunc(s.keys, func(key string) bool {
		return key != "" && slices.Contains([]string{d.Key, d.Parent, d.ID, d.PCIAddress}, key)
	})
}

// addTo puts what was found first in a job's record.
func (s *strays) addTo(summary *usage.Summary) {
	if len(s.findings) > 0 {
		summary.Findings, summary.Advice = slices.Concat(s.findings, summary.Findings), strayAdvice
	}
}
