package devices

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/host/slurm"
)

const slurmSource = "slurm"

// SlurmUse says whom Slurm has given a device to. It is empty for one that Slurm has not handed out.
type SlurmUse string

// The uses.
const (
	SlurmOwnJob   SlurmUse = "own job"   // the job that the snapshot was taken in
	SlurmOtherJob SlurmUse = "other job" // seen from outside any job
)

// allocatedBySlurm keeps work that is outside Slurm off the devices of its jobs, and a job off the
// devices that it was not given.
func (c *candidate) allocatedBySlurm() objection {
	switch {
	case c.ignoresMask:
	case c.device.Slurm == SlurmOtherJob:
		return objection{heldBack, StateLocked, "allocated by Slurm"}
	case c.device.HiddenBy == slurmJobTitle(c.SlurmJob):
		return objection{forGood, StateMasked, "not given to " + c.device.HiddenBy}
	}
	return objection{}
}

// withoutGPUInSlurmJob refuses a job that forgot to ask for a GPU, which would otherwise take
// another job's, or run on the CPU for hours.
func (v *machineState) withoutGPUInSlurmJob() error {
	if v.SlurmJob == "" || v.failure() != nil || slices.ContainsFunc(v.Devices[1:], func(d Status) bool { return d.HiddenBy != slurmJobTitle(v.SlurmJob) && !d.Software }) {
		return nil
	}
	summary := slurmJobTitle(v.SlurmJob) + " has no GPU here: ask Slurm for one with --gres=gpu:1, or name the CPU with -d cpu"
	return &BusyError{Summary: summary, Impossible: true}
}

func slurmJobTitle(id string) string { return "Slurm job " + id }

// applySlurm notes the job that this process is in, and what Slurm has done with each GPU.
func (s *System) applySlurm(v *machineState) {
	if s.simulated {
		return
	}
	local, wait := s.slurm(), !v.readings.live
	if v.slurm = local; local == nil {
		return
	}
	gpus := v.slurmGPUs()
	if local.Job != "" && !local.Ended(local.Job, wait) {
		v.SlurmJob = local.Job
	}
	switch {
	case len(gpus) == 0:
	case v.SlurmJob != "" && len(local.GPUs) > 0: // so a job that has GPUs never asks the controller
		// With ConstrainDevices the job sees only its own, and they count from 0.
		v.giveToJob(gpus, func(index int) bool { return len(gpus) <= len(local.GPUs) || slices.Contains(local.GPUs, index) })
	default:
		v.applyNode(gpus, local.Node(wait))
	}
}

// slurmGPUs returns the slots that Slurm counts, in its order.
func (v *machineState) slurmGPUs() (slots []int) {
	kind := v.gpuType()
	for slot, d := range v.Devices {
		split := slices.ContainsFunc(v.Devices, func(part Status) bool { return part.Parent == d.Key })
		if d.Device().Is(kind) && !split && (!d.integrated() || !v.hasDiscrete(kind)) {
			slots = append(slots, slot)
		}
	}
	return slots
}

func (v *machineState) giveToJob(gpus []int, given func(index int) bool) {
	for index, slot := range gpus {
		if d := &v.Devices[slot]; given(index) {
			d.Slurm = SlurmOwnJob
		} else {
			d.HiddenBy = slurmJobTitle(v.SlurmJob)
		}
	}
}

func (v *machineState) applyNode(gpus []int, answer slurm.Answer[slurm.Node]) {
	node, inJob := answer.Value, v.SlurmJob != ""
	warn := func(message string) {
		v.Problems = append(v.Problems, Problem{Source: slurmSource, Message: text.Clean(message)})
	}
	if answer.Failure != "" {
		warn(answer.Failure + ", so a GPU that it has allocated may show as free")
	}
	switch {
	case answer.Known && node.GPUs == 0: // Slurm does not hand out this machine's GPUs
	case inJob && v.slurm.GPUsKnown:
		v.giveToJob(gpus, func(int) bool { return false })
	case inJob: // only a mask or ConstrainDevices says which are the job's
		v.giveToJob(gpus, func(int) bool { return true })
	default:
		unsure := node.Unplaced > 0 || len(node.Allocated) > 0 && len(gpus) != node.GPUs
		if unsure {
			warn(fmt.Sprintf("jobs have %d of its %d GPUs here, and devtop cannot tell which", len(node.Allocated)+node.Unplaced, node.GPUs))
		}
		for index, slot := range gpus {
			if unsure || slices.Contains(node.Allocated, index) {
				v.Devices[slot].Slurm = SlurmOtherJob
			}
		}
	}
}

// slurmWarning is for a grant that was made while Slurm's answer was missing or unclear.
func (v *machineState) slurmWarning() string {
	if i := slices.IndexFunc(v.Problems, func(p Problem) bool { return p.Source == slurmSource }); i >= 0 {
		return v.Problems[i].Message
	}
	return ""
}

// withoutOverruled drops the leases of Slurm jobs that have ended. In a job that has GPUs, it also
// drops the leases and waiters from outside it. A hold stays, since its process really runs.
func (s *System) withoutOverruled(v *machineState, entries []lockfile.Entry) []lockfile.Entry {
	if v.slurm == nil {
		return entries
	}
	given := slices.ContainsFunc(v.Devices, func(d Status) bool { return d.Slurm == SlurmOwnJob })
	return slices.DeleteFunc(entries, func(e lockfile.Entry) bool {
		switch {
		case e.Kind == lockfile.Hold || e.SlurmJob == v.SlurmJob:
			return false
		case given:
			return e.Kind == lockfile.Wait || e.UID != v.uid || e.SlurmJob != ""
		case e.Kind != lockfile.Lease || !e.Granted || !v.slurm.Ended(e.SlurmJob, !v.readings.live):
			return false
		}
		if v.uid == 0 || v.uid == e.UID {
			_, _ = s.locks.End(e)
		}
		return true
	})
}

// slurmCache is where a node's users share the controller's answers.
type slurmCache struct{ locks *lockfile.Dir }

func (c slurmCache) Path() string { return filepath.Join(c.locks.Path(), "slurm") }

func (c slurmCache) Ensure() error {
	if err := c.locks.Ensure(); err != nil { // or it would be made with the wrong mode
		return err
	}
	return lockfile.At(c.Path()).Ensure()
}
