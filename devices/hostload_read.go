package devices

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/devtop/devtop/internal/host/hostio"
)

const (
	spaceLifetime  = 15 * time.Second
	mountsLifetime = time.Minute
	// InfiniBand and NFS cost more to read than disks and interfaces.
	remoteLifetime = 1900 * time.Millisecond
	// slowTimeout is how long a snapshot that is not live waits for the readings that may block.
	slowTimeout = 50 * time.Millisecond
	maxTraffic  = 32 // of each kind
)

// hostReader makes a [HostLoad]. Whatever may block is read in the background.
type hostReader struct {
	latest *HostLoad
	read   time.Time

	disks, interfaces, ports, exports trafficMeter
	ticks, iowaitTicks                uint64

	layout            hostio.Slow[hostLayout]
	rooms             map[string]*hostio.Slow[hostio.Room] // by path
	infiniBand, onNFS hostio.Slow[[]Traffic]
}

// hostLayout is what rarely changes.
type hostLayout struct {
	mounts        []hostio.Mount
	groups        []CoreGroup
	hasInfiniBand bool
}

func readLayout() hostLayout {
	layout := hostLayout{mounts: hostio.Mounts(), hasInfiniBand: len(hostio.InfiniBand()) > 0}
	for _, group := range hostio.CoreGroups() {
		layout.groups = append(layout.groups, CoreGroup(group))
	}
	return layout
}

func (r *hostReader) current(now time.Time, pace time.Duration, live bool) *HostLoad {
	if now.Sub(r.read) < pace {
		return r.latest
	}
	timeout := slowTimeout
	if live {
		timeout = 0
	}
	r.layout.Renew(mountsLifetime, readLayout)
	load := &HostLoad{
		IOWaitPercent: r.iowait(), CPUPressurePercent: KnownIf(hostio.Pressure("cpu")),
		MemoryPressurePercent: KnownIf(hostio.Pressure("memory")), IOPressurePercent: KnownIf(hostio.Pressure("io")),
	}
	disks, interfaces := r.disks.rates(TrafficDisk, hostio.Disks), r.interfaces.rates(TrafficNetwork, hostio.Interfaces)
	layout := r.layout.Get(timeout)
	if layout.hasInfiniBand {
		r.infiniBand.Renew(remoteLifetime, func() []Traffic { return r.ports.rates(TrafficInfiniBand, hostio.InfiniBand) })
	}
	if slices.ContainsFunc(layout.mounts, func(m hostio.Mount) bool { return m.Type == "nfs" || m.Type == "nfs4" }) {
		r.onNFS.Renew(remoteLifetime, func() []Traffic { return r.exports.rates(TrafficNFS, hostio.NFS) })
	}
	load.Space, load.CoreGroups = r.space(layout.mounts, timeout), layout.groups
	load.Traffic = slices.Concat(disks, r.onNFS.Get(timeout), interfaces, r.infiniBand.Get(timeout))
	r.latest, r.read = load, now
	return load
}

func (r *hostReader) iowait() Reading[float64] {
	all, waited := r.ticks, r.iowaitTicks
	if r.ticks, r.iowaitTicks = hostio.Ticks(); all == 0 || r.ticks <= all {
		return Reading[float64]{}
	}
	// The kernel's count of iowait can step back.
	return percent(float64(min(r.iowaitTicks-min(waited, r.iowaitTicks), r.ticks-all)), float64(r.ticks-all))
}

func (r *hostReader) space(mounts []hostio.Mount, timeout time.Duration) []Space {
	rooms := make(map[string]*hostio.Slow[hostio.Room], len(mounts))
	for _, m := range mounts {
		rooms[m.Path] = cmp.Or(r.rooms[m.Path], new(hostio.Slow[hostio.Room]))
		rooms[m.Path].Renew(spaceLifetime, func() hostio.Room { return hostio.RoomAt(m.Path) })
	}
	r.rooms = rooms
	space := make([]Space, len(mounts))
	for i, m := range mounts {
		room := rooms[m.Path].Get(timeout)
		space[i] = Space{m.Path, m.Type, KnownIf(room.Total, room.Total > 0), KnownIf(room.Free, room.Total > 0)}
	}
	return space
}

// trafficMeter turns counters into rates.
type trafficMeter struct {
	before map[string]hostio.Counter
	read   time.Time
}

func (m *trafficMeter) rates(kind TrafficKind, read func() []hostio.Counter) []Traffic {
	counters, now := busiest(read()), time.Now()
	elapsed := now.Sub(m.read)
	traffic, latest := make([]Traffic, len(counters)), make(map[string]hostio.Counter, len(counters))
	for i, c := range counters {
		traffic[i], latest[c.Name] = Traffic{Kind: kind, Name: c.Name}, c
		old, seen := m.before[c.Name]
		if !seen || c.In < old.In || c.Out < old.Out || elapsed <= 0 { // it is new, or was made again
			continue
		}
		traffic[i].InBytesPerSecond = Known(math.Round(float64(c.In-old.In) / elapsed.Seconds()))
		traffic[i].OutBytesPerSecond = Known(math.Round(float64(c.Out-old.Out) / elapsed.Seconds()))
		if kind == TrafficDisk && c.Busy >= old.Busy {
			traffic[i].BusyPercent = percent(float64(min(c.Busy-old.Busy, elapsed)), float64(elapsed))
		}
	}
	m.before, m.read = latest, now
	return traffic
}

// busiest keeps those that have carried the most, if there are too many.
func busiest(counters []hostio.Counter) []hostio.Counter {
	if len(counters) <= maxTraffic {
		return counters
	}
	slices.SortStableFunc(counters, func(a, b hostio.Counter) int { return cmp.Compare(b.In+b.Out, a.In+a.Out) })
	return counters[:maxTraffic]
}
