package intel

import (
	"slices"
	"strings"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/devices/internal/drm"
	"github.com/devtop/devtop/devices/internal/fill"
	"github.com/devtop/devtop/internal/host/sysfs"
)

// files says where one of the two drivers keeps each reading.
type files struct {
	sysfs.Dir
	clock, maxClock, idle, memory string
	throttled, throttleReason     string // the latter is a prefix
}

func filesOf(card drm.Card) files {
	if card.Driver == "xe" {
		const gt = "tile0/gt0/"
		return files{
			Dir: card.Dir, clock: gt + "freq0/act_freq", maxClock: gt + "freq0/rp0_freq",
			idle: gt + "gtidle/idle_residency_ms", memory: "tile0/physical_vram_size_bytes",
			throttled: gt + "freq0/throttle/status", throttleReason: gt + "freq0/throttle/reason_",
		}
	}
	f := files{
		Dir: card.Class, clock: "gt_act_freq_mhz", maxClock: "gt_RP0_freq_mhz",
		idle: "gt/gt0/rc6_residency_ms", memory: "lmem_total_bytes",
		throttled: "gt/gt0/throttle_reason_status", throttleReason: "gt/gt0/throttle_reason_",
	}
	if !f.Has(f.idle) {
		f.idle = "power/rc6_residency_ms" // before Linux 5.19
	}
	return f
}

type gpu struct {
	card    drm.Card
	files   files
	sensors *fill.Sensors
	meter   drm.Meter
	idle    fill.Counter
	energy  map[string]fill.Counter
	total   devices.Reading[uint64] // kept for while it sleeps
	asked   bool                    // for its memory size
}

func (g *gpu) sample(info devices.Info, detail devices.Detail) devices.Sample {
	if s, unreadable := g.card.Unreadable(info); unreadable {
		s.MemoryTotalBytes = g.total
		return s
	}
	s := devices.Sample{Info: info, Nodes: []string{"/dev/dri/"}}
	s.ClockMHz = devices.KnownIf(g.files.Scaled(g.files.clock, 1))
	g.readLoad(&s)
	if total, ok := g.files.Uint(g.files.memory); ok && total > 0 {
		g.total = devices.Known(total)
	} else if g.card.Driver == "xe" && !info.SharedMemory && !g.asked {
		g.total, g.asked = xeMemory(g.card.Render), true
	}
	s.MemoryTotalBytes = g.total
	g.sensors.Read(&s, detail)
	g.readPower(&s)
	g.readThrottling(&s)
	if detail > devices.Brief {
		fill.Extra(&s, "clock_max_mhz", devices.KnownIf(g.files.Scaled(g.files.maxClock, 1)))
	}
	return s
}

// readLoad prefers the clients' engine time, which is exact but covers only the clients in sight.
// Time spent awake covers everyone, but is only an upper bound.
func (g *gpu) readLoad(s *devices.Sample) {
	usage := g.meter.Read()
	usage.Fill(s)
	for _, client := range usage.Clients {
		s.Processes = append(s.Processes, client.Process)
	}
	awake, hasResidency := g.readAwake(s)
	load, counted := usage.Load.Get()
	switch {
	case usage.Pending:
	case load > 0, counted && (usage.Complete || !hasResidency), usage.Complete && len(usage.Clients) == 0:
		s.UtilizationPercent = devices.Known(load)
		fill.Label(s, "load_source", "engine time")
	case hasResidency:
		s.UtilizationPercent = awake
		fill.Label(s, "load_source", "time awake")
	default:
		s.NoLoadReading = true
	}
}

// readAwake returns the share of time spent out of the idle state, and whether the card counts that.
func (g *gpu) readAwake(s *devices.Sample) (awake devices.Reading[float64], counts bool) {
	total, ok := g.files.Uint(g.files.idle)
	if ok && total == 0 { // the idle state is turned off
		return awake, false
	}
	perSecond, measured := g.idle.Update(total, ok)
	// A stopped clock with no idle time means that the counter is stuck, not that the card is busy.
	stuck := perSecond == 0 && s.ClockMHz == devices.Known(0.0)
	awake = devices.KnownIf(fill.PercentOf(1-perSecond/1e3), measured && !stuck)
	fill.Extra(s, "awake_percent", awake)
	s.NeedsSecond = s.NeedsSecond || g.idle.Pending()
	return awake, g.files.Has(g.files.idle)
}

// readPower takes the first channel that counts: the card's where it works, else the package's.
func (g *gpu) readPower(s *devices.Sample) {
	for _, channel := range g.sensors.Channels("energy") {
		counter := g.energy[channel.Input]
		microjoules, ok := g.sensors.Uint(channel.Input)
		microwatts, measured := counter.Update(microjoules, ok && microjoules > 0)
		g.energy[channel.Input] = counter
		s.NeedsSecond = s.NeedsSecond || counter.Pending()
		if _, chosen := s.PowerWatts.Get(); measured && microwatts > 0 && !chosen { // no card runs on nothing
			s.PowerWatts = devices.Known(microwatts / 1e6)
			fill.Label(s, "power_source", channel.Name)
		}
	}
	for _, file := range []string{"power1_max", "power1_cap", "power2_max", "power2_cap"} {
		if watts, ok := g.sensors.Scaled(file, 1e6); ok && watts > 0 { // zero means no limit
			s.PowerLimitWatts = devices.Known(watts)
			break
		}
	}
}

func (g *gpu) readThrottling(s *devices.Sample) {
	if g.files.Text(g.files.throttled) != "1" {
		return
	}
	var reasons []string
	thermal := []string{"thermal", "prochot", "ratl", "vr_thermalert"}
	for _, reason := range append([]string{"pl1", "pl2", "pl4", "vr_tdc"}, thermal...) {
		if g.files.Text(g.files.throttleReason+reason) == "1" {
			reasons = append(reasons, reason)
			if slices.Contains(thermal, reason) {
				s.Health, s.HealthNote = devices.HealthDegraded, "thermal throttling"
			}
		}
	}
	fill.Label(s, "throttle_reasons", strings.Join(reasons, ", "))
}
