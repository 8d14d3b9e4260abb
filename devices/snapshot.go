package devices

import "time"

// SnapshotVersion is the format version of a [Snapshot] as JSON. New fields do not raise it.
const SnapshotVersion = 1

// Snapshot is the whole machine at one moment. It is never changed once returned, and may share
// maps and slices with other snapshots.
type Snapshot struct {
	Version int       `json:"version"`
	Host    string    `json:"host"`
	Time    time.Time `json:"time"`
	// User is the one whose default, exclusions and view of what is free this shows.
	User string `json:"user"`
	// Simulated is "SIMULATED" if the accelerators are made up.
	Simulated string `json:"simulated,omitempty"`
	// SlurmJob is the id of the Slurm job that the snapshot was taken in.
	SlurmJob string `json:"slurm_job,omitempty"`
	// Devices starts with the CPU, then has the accelerators by type and number.
	Devices []Status `json:"devices"`
	// Waiters is the queue, in order.
	Waiters  []Waiter  `json:"waiters"`
	Problems []Problem `json:"problems,omitempty"`
	// Bookings holds those that have not started, the earliest first.
	Bookings []Claim `json:"bookings,omitempty"`
	Limits   Limits  `json:"limits,omitzero"`
	// Jobs and HostLoad are there if the [View] asked for them.
	Jobs     []Job     `json:"jobs,omitempty"`
	HostLoad *HostLoad `json:"host_load,omitempty"`
}

// State is the one-word answer to "may I use it?".
type State string

// The states. Where several apply, a device has the first.
const (
	StateUnwell   State = "unwell"   // lost, stale or degraded
	StateExcluded State = "excluded" // by you or for everyone
	StateLocked   State = "locked"   // someone's claim is in your way
	StateMasked   State = "masked"   // outside the inherited visibility mask
	StateHost     State = "host"     // the CPU, which is always shared
	StateSplit    State = "split"    // in MIG mode, so used through its instances
	StateYours    State = "yours"    // leased to you, and free unless in use
	StateInUse    State = "in use"
	StateUnknown  State = "unknown" // its readings or the locks cannot be read
	StateFree     State = "free"
)

// Mismatch is a disagreement between a device's locks and its real use.
type Mismatch string

// The mismatches.
const (
	MismatchIdle     Mismatch = "idle"     // locked for a minute or more, but doing nothing
	MismatchUnlocked Mismatch = "unlocked" // in use with no lock
	MismatchIntruder Mismatch = "intruder" // someone runs on another's lock
)

// Status is a device's readings together with who may use it.
type Status struct {
	Sample
	// TrueLoadPercent and TrueLoadEstimated are the results of [Sample.TrueLoad].
	TrueLoadPercent   Reading[float64] `json:"true_load_percent"`
	TrueLoadEstimated bool             `json:"true_load_estimated,omitempty"`

	Free  bool  `json:"free"`
	State State `json:"state"`
	// Reason says what is in the way, whose it is and until when.
	Reason   string `json:"reason,omitempty"`
	Default  bool   `json:"default"`
	Excluded bool   `json:"excluded"`
	// ExcludedForAll marks an administrator's exclusion.
	ExcludedForAll bool   `json:"excluded_for_all,omitempty"`
	ExclusionNote  string `json:"exclusion_note,omitempty"`
	// ExcludedBy and ExcludedAt say who made a saved exclusion and when, if that was recorded.
	ExcludedBy string    `json:"excluded_by,omitempty"`
	ExcludedAt time.Time `json:"excluded_at,omitzero"`
	// HiddenBy names the variable, or whatever else, that keeps the user's jobs from seeing it.
	HiddenBy string `json:"hidden_by,omitempty"`
	// Slurm says whom Slurm has given it to.
	Slurm SlurmUse `json:"slurm,omitempty"`
	// Locks is nil if the lock directory cannot be read.
	Locks []Claim `json:"locks"`
	// Waiting counts the waiters that would take this device.
	Waiting  int      `json:"waiting,omitempty"`
	Mismatch Mismatch `json:"mismatch,omitempty"`
	// IdleSince is, for MismatchIdle, when this [System] first saw it locked and idle.
	IdleSince time.Time `json:"idle_since,omitzero"`
	// Intruders names the users behind MismatchIntruder.
	Intruders []string `json:"intruders,omitempty"`
	// Nudges holds what others have said to the user about it. Only devtop's monitor reads them.
	Nudges []Nudge `json:"nudges,omitempty"`
	// Links is its place in the topology, for a device read in detail.
	Links []Link `json:"links,omitempty"`
}

// Nudge is a user's word that they wait for a device.
type Nudge struct {
	User   string    `json:"user"`
	Device string    `json:"device"`
	Note   string    `json:"note"`
	Time   time.Time `json:"time"`
}

// ClaimKind says what ends a lock.
type ClaimKind string

// The kinds of lock.
const (
	ClaimHold  ClaimKind = "hold"  // ends with its process
	ClaimLease ClaimKind = "lease" // ends at its expiry
	// ClaimBooking becomes a lease at its Since. It is never among a device's Locks.
	ClaimBooking ClaimKind = "booking"
)

// Claim is someone's lock on one or more devices. Only User and UID are vouched for by the kernel.
type Claim struct {
	ID   string    `json:"id"`
	Kind ClaimKind `json:"kind"`
	User string    `json:"user"`
	UID  int       `json:"uid"`
	// Devices holds device IDs.
	Devices []string           `json:"devices"`
	Note    string             `json:"note"`
	Since   time.Time          `json:"since"`
	Expires Reading[time.Time] `json:"expires"`
	// ShareBytes is the memory claimed on each device. Zero means the whole device.
	ShareBytes uint64 `json:"share_bytes,omitempty"`
	// OverShare says that its processes use more than that on some device.
	OverShare bool   `json:"over_share,omitempty"`
	PID       int    `json:"pid,omitempty"`
	Command   string `json:"command,omitempty"`
	// Ends is when a hold's job reaches its time limit. It is zero if there is none.
	Ends time.Time `json:"ends,omitzero"`
	// EstimatedEnd is when a submitted job should end, by the progress in its log. It is zero if unknown.
	EstimatedEnd time.Time `json:"estimated_end,omitzero"`
	// FirstSince is, for a lease that was renewed, when its user first got it.
	FirstSince time.Time `json:"first_since,omitzero"`
}

// Waiter is a request in the queue. Its Devices are all those that it would accept.
type Waiter struct {
	Claim
	Count int `json:"count"`
	// Named says that it wants exactly its Devices, and takes them even if they are in use.
	Named        bool   `json:"named,omitempty"`
	MinFreeBytes uint64 `json:"min_free_bytes,omitempty"`
	// OnlyFree is [Request.OnlyFree].
	OnlyFree bool `json:"only_free,omitempty"`
	// Expects holds the IDs of devices that it counts on although they still read as in use.
	Expects []string `json:"expects,omitempty"`
	// Priority says that the machine's rules put its user first, up to PriorityUntil if that is set.
	Priority      bool      `json:"priority,omitempty"`
	PriorityUntil time.Time `json:"priority_until,omitzero"`
	// Behind is how many more jobs its user has queued for the same devices.
	Behind int `json:"behind,omitempty"`
	// HeldBack says what it waits for besides its turn, such as a limit. Its Devices may then be empty.
	HeldBack string `json:"held_back,omitempty"`
	// EstimatedStart is when its turn should come at the latest, if the locks and waiters ahead of it
	// all have a known end. Otherwise it is zero.
	EstimatedStart time.Time `json:"estimated_start,omitzero"`
	// StartIsLikely says that EstimatedStart is no upper bound, but a running job's [Claim.EstimatedEnd].
	StartIsLikely bool `json:"start_is_likely,omitempty"`
}

// Link is the connection from one device to another.
type Link struct {
	// To is the other device's ID.
	To string `json:"to"`
	// Via describes the path, such as "NVLink x18" or "one PCIe switch".
	Via string `json:"via"`
	// Distance orders paths: 0 for a direct link, 10 for one PCIe switch, up to 50 across NUMA nodes.
	Distance int `json:"distance"`
}

// Problem is something that keeps a snapshot from being complete.
type Problem struct {
	// Source is a back end's name, "locks", "selection", "limits" or "slurm".
	Source  string `json:"source"`
	Message string `json:"message"`
	// Absent says that the machine just has no such hardware or driver, which is no fault.
	Absent bool `json:"absent,omitempty"`
	// Pending says that the back end is still starting.
	Pending bool `json:"pending,omitempty"`
}
