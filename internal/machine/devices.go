package machine

import (
	"slices"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/host/slurm"
	"github.com/devtop/devtop/internal/usage/why"
)

// WatchRequest asks for a snapshot at every interval.
type WatchRequest struct {
	Interval time.Duration
	// Live is as in [devices.View].
	Live bool
}

// Queue is who holds a machine's devices, and who waits for them.
type Queue struct {
	Snapshot devices.Snapshot
	// Commands has, by claim, the whole command of each of the user's own.
	Commands map[string]string
	// Jobs has, by claim, the ids of those that are submitted jobs.
	Jobs map[string]int
	// JobCommands has the name and command of those, without the id.
	JobCommands map[string]string
	// Directories has where those run.
	Directories map[string]string
}

// Holders returns each lock once, however many devices it is on.
func Holders(s devices.Snapshot) []devices.Claim {
	claims := []devices.Claim{}
	for _, d := range s.Devices {
		for _, c := range d.Locks {
			if !slices.ContainsFunc(claims, func(listed devices.Claim) bool { return listed.ID == c.ID }) {
				claims = append(claims, c)
			}
		}
	}
	return claims
}

// WhyRequest says what to explain. The zero value is every accelerator, for the usual time.
type WhyRequest struct {
	Devices []string
	PID     int
	// Job is the id of a submitted job.
	Job string
	// Cluster, if set, asks about the nodes of the user's Slurm jobs.
	Cluster *ClusterRequest
	Length  time.Duration
	// Quiet leaves out warnings and notices, for a caller that would not show them.
	Quiet bool
}

// Explanation is why's answer for one host.
type Explanation struct {
	// Title names the host or the node, unless it is this machine.
	Title  string
	Report why.Report
}

// ClusterRequest picks among the user's Slurm jobs.
type ClusterRequest struct {
	// Job, if set, is Slurm's id of the only one.
	Job string
	// Program is devtop's path on the nodes, if that is not the login node's.
	Program string
}

// Cluster is the user's Slurm jobs, and the nodes of those that run.
type Cluster struct {
	Jobs  []slurm.Job
	Nodes []Node
}

// Node is one node of a running job, with only the CPU and that job's GPUs.
type Node struct {
	Title    string
	Snapshot devices.Snapshot
}

// LockRequest is a request for devices, with what only devtop's commands add to one.
type LockRequest struct {
	devices.Request
	// Timeout, if set, limits the wait in the queue.
	Timeout time.Duration
}

// Waiting is how a request in the queue stands.
type Waiting struct {
	// BusyError has no Fault, which Summary describes if Faulty is set.
	devices.BusyError
	Faulty bool
}

// Locked is a lock that outlasts the command which took it.
type Locked struct {
	devices.Claim
	Host      string   `json:"host"`
	Keys      []string `json:"keys"`
	Simulated string   `json:"simulated,omitempty"`
}

// UnlockRequest says which locks to end. The zero value means the user's only lease.
type UnlockRequest struct {
	// Revocation has the devices and ids. Its User and Note need Force.
	devices.Revocation
	All bool
	// PID adds the holds that were taken for that process.
	PID int
	// Force ends other users' locks too.
	Force bool
}
