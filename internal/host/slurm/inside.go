package slurm

import (
	"cmp"
	"os"
	"strings"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/host/procinfo"
	"github.com/devtop/devtop/internal/host/sysfs"
)

// Allocation is the job that a process is in, on this node. The zero value is no job.
type Allocation struct {
	Job string
	// Proven says that the kernel shows the process to be in the job. Variables alone can be left
	// over from a job that has ended, as in a tmux that was started there.
	Proven bool
	// GPUs holds the node's indices of the job's GPUs. It means nothing unless GPUsKnown, which is
	// false in a login that was adopted into the job.
	GPUs      []int
	GPUsKnown bool
}

// Allocation returns the job that this process seems to be in. It runs no command.
func (c Client) Allocation() Allocation {
	// The shell of salloc has a job's id too, but is on the login node.
	named := c.Env["SLURM_JOB_ID"]
	if c.Env["SLURMD_NODENAME"] == "" || !text.IsDigits(named) {
		named = ""
	}
	self, _ := procinfo.Find(os.Getpid()) // without /proc there is no proof
	a := Allocation{Job: named, Proven: self.SlurmJob != "" || named != "" && belowStep(os.Getpid())}
	if text.IsDigits(self.SlurmJob) {
		a.Job = self.SlurmJob
	}
	if a.GPUsKnown = named != "" && a.Job == named; a.GPUsKnown {
		a.GPUs = sysfs.ParseCPUs(cmp.Or(c.Env["SLURM_STEP_GPUS"], c.Env["SLURM_JOB_GPUS"]))
		// The interactive step of salloc says only how many it has.
		a.GPUsKnown = len(a.GPUs) > 0 || cmp.Or(c.Env["SLURM_GPUS_ON_NODE"], "0") == "0"
	}
	return a
}

func belowStep(pid int) bool {
	for above := range procinfo.Ancestors(pid) {
		if p, _ := procinfo.Find(above); p.Program() == "slurmstepd" {
			return true
		}
	}
	return false
}

// NodeName returns Slurm's name for this machine.
func (c Client) NodeName() string {
	host, _ := os.Hostname()
	short, _, _ := strings.Cut(host, ".")
	return cmp.Or(c.Env["SLURMD_NODENAME"], short)
}
