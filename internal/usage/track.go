package usage

import (
	"math"
	"slices"
	"time"

	"github.com/devtop/devtop/devices"
)

// track follows one device. Its size does not depend on how long it has done so.
type track struct {
	id, key, name string
	period        period
	live          *liveDevice // only in a Live

	peak      devices.Reading[uint64]
	energy    energy
	trouble   string // why the last snapshot had no readings
	held      uint64 // memory in use now
	occupied  bool   // something computes on it, or holds memory there
	latestJob *devices.Job
	// rest is the seconds since its last work, however long ago. vacated says that its job has left.
	rest    float64
	vacated bool

	// The rest is about the last job that was seen, and outlasts it.
	job                string
	jobCredit          float64 // seconds for which another must be seen to take its place
	age                float64 // seconds since its newest process started, or NaN
	sinceGrown         float64 // seconds since its memory last grew by much
	settledAt          uint64  // its memory then
	processes, present uint64  // digests of its processes when it last worked, and now
	quiet              float64 // seconds for which it has read as busy with no sign of work
	quietSeen          float64 // the part of that with the readings that would show work
	quietEnded         bool
	memory             curve
	hostMemory         curve
}

func newTrack() *track { return &track{age: math.NaN(), sinceGrown: math.Inf(1)} }

// scene is what the devices of one snapshot have in common.
type scene struct {
	time    time.Time
	seconds float64 // that the snapshot stands for
	cpu     *devices.Sample
	jobs    []devices.Job
	owns    func(devices.Process) bool
}

// counts reports whether a process computes, and is among those that are asked about.
func (s *scene) counts(p *devices.Process) bool { return !p.Graphics && (s.owns == nil || s.owns(*p)) }

// mainJob returns the job that holds the most memory on d, or nil.
func (s *scene) mainJob(d *devices.Sample) *devices.Job {
	var largest *devices.Process
	for i := range d.Processes {
		if p := &d.Processes[i]; s.counts(p) && (largest == nil || p.MemoryBytes.Or(0) > largest.MemoryBytes.Or(0)) {
			largest = p
		}
	}
	for i := 0; largest != nil && i < len(s.jobs); i++ {
		if slices.ContainsFunc(s.jobs[i].Ranks, func(r devices.Rank) bool { return r.PID == largest.PID }) {
			return &s.jobs[i]
		}
	}
	return nil
}

func (t *track) add(d *devices.Sample, s *scene) {
	t.id, t.key = d.ID, d.Key
	t.name, t.trouble = d.Name, ""
	var m moment
	if isOld(d) {
		t.trouble, t.energy.count = "the device is "+string(d.Health), devices.Reading[float64]{}
		t.period.add(&m, s.seconds)
		t.rest = 0
		return
	}
	m.readDevice(d)
	if s.cpu != nil {
		m.readHost(s.cpu)
	}
	job := s.mainJob(d)
	if t.latestJob = job; job != nil {
		m.readJob(d, job)
		t.followJob(job.ID, s.seconds)
	}
	used := ownMemory(d, s.owns)
	t.peak, t.held = higher(t.peak, used), used.Or(0)
	t.energy.add(d, s.seconds)
	t.followProcesses(d, s)
	t.followStart(used, s.seconds)
	if t.rest += s.seconds; m[busy].Or(100) > 0 {
		t.rest = 0
	}
	if s.seconds == 0 {
		return
	}
	t.period.add(&m, s.seconds)
	t.followQuiet(&m, s.seconds)
	if m[busy].Or(0) > 0 && m[load].Or(m[smActive].Or(0)) >= growthLoad {
		if t.present != t.processes {
			t.processes = t.present
			t.memory, t.hostMemory = curve{}, curve{}
		}
		t.followMemory(d, used, job, s)
	}
}

// ownMemory returns the memory of the processes that count. Where the driver cannot tell them
// apart, or the memory is the host's, it does the best it can.
func ownMemory(d *devices.Sample, owns func(devices.Process) bool) devices.Reading[uint64] {
	if owns == nil && !d.SharedMemory {
		return d.MemoryUsedBytes
	}
	var sum devices.Reading[uint64]
	others := false
	for _, p := range d.Processes {
		if owns != nil && !owns(p) {
			others = others || !p.Graphics && isKnown(p.User)
		} else {
			sum = AddKnown(sum, p.MemoryBytes)
		}
	}
	if isKnown(sum) || others || d.SharedMemory {
		return sum
	}
	return d.MemoryUsedBytes
}

// followJob keeps a job's ranks together through its last moments, when they end one by one and
// the rest get another ID.
func (t *track) followJob(id string, seconds float64) {
	const mostCredit = 15
	if id == t.job {
		t.jobCredit = min(t.jobCredit+seconds, mostCredit)
	} else if t.jobCredit -= seconds; t.jobCredit <= 0 {
		t.job, t.jobCredit = id, 0
	}
}

// followProcesses makes a digest of who computes on d, which does not depend on their order.
func (t *track) followProcesses(d *devices.Sample, s *scene) {
	var newest time.Time
	t.present = 0
	for i := range d.Processes {
		if p := &d.Processes[i]; s.counts(p) {
			t.present += uint64(p.PID) * uint64(p.PID)
			if p.Started.After(newest) {
				newest = p.Started
			}
		}
	}
	if t.age = math.NaN(); !newest.IsZero() && !newest.After(s.time.Add(time.Minute)) {
		t.age = s.time.Sub(newest).Seconds()
	}
	occupied := Occupied(d)
	t.occupied, t.vacated = occupied, !occupied && (t.occupied || t.vacated)
}

// recall takes in for how long a keeper has seen the device idle. One job's rest is no longer than its life.
func (t *track) recall(idleSince time.Time, s *scene) {
	seconds := s.time.Sub(idleSince).Seconds()
	if s.owns != nil {
		seconds = min(seconds, t.age)
	}
	if !idleSince.IsZero() && seconds > t.rest {
		t.rest = seconds
	}
}

func (t *track) followStart(used devices.Reading[uint64], seconds float64) {
	const much = 256 << 20
	t.sinceGrown += seconds
	bytes, known := used.Get()
	switch {
	case !known:
	case t.settledAt > 0 && bytes >= t.settledAt+much:
		t.settledAt, t.sinceGrown = bytes, 0
	case t.settledAt == 0 || bytes < t.settledAt:
		t.settledAt = max(bytes, 1)
	}
}

// followQuiet times what a hung collective looks like: a kernel that spins on a few SMs, moves no
// data and draws little power.
func (t *track) followQuiet(m *moment, seconds float64) {
	level, dram := m[load].Or(math.NaN()), m[dramActive].Or(math.NaN())
	effort := m[smActive].Or(m[powerShare].Or(math.NaN()))
	switch {
	case dram >= quietDRAM || effort > quietEffort || m[tensorActive].Or(0) >= quietDRAM:
		t.quiet = 0
	case level < fullLoad || m[busy].Or(100) == 0:
		t.quietEnded = true
	case isKnown(m[busy]):
		if t.quietEnded || t.quiet == 0 {
			t.quiet, t.quietSeen = 0, 0
			t.quietEnded = false
		}
		if t.quiet += seconds; known(level) && known(dram) && known(effort) {
			t.quietSeen += seconds
		}
	}
}

func (t *track) followMemory(d *devices.Sample, used devices.Reading[uint64], job *devices.Job, s *scene) {
	if bytes, known := used.Get(); known {
		free := d.MemoryFreeBytes
		if total, has := d.MemoryTotalBytes.Get(); has && !isKnown(free) && isKnown(d.MemoryUsedBytes) {
			free = devices.Known(total - min(total, d.MemoryUsedBytes.Or(0)))
		}
		t.memory.add(s.time, bytes, free)
	}
	if job == nil || s.cpu == nil {
		return
	}
	if bytes, known := job.Tree.MemoryBytes.Get(); known {
		free := s.cpu.MemoryFreeBytes
		if limit := job.MemoryLimitBytes; limit > bytes {
			free = devices.Known(min(limit-bytes, free.Or(limit)))
		}
		t.hostMemory.add(s.time, bytes, free)
	}
}
