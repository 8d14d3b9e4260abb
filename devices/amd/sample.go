package amd

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/devices/internal/drm"
	"github.com/devtop/devtop/devices/internal/fill"
)

// Reading the error counts makes the driver query the memory controller.
const errorCountInterval = 30 * time.Second

func (g *gpu) sample(info devices.Info, detail devices.Detail, compute *computeProcesses) devices.Sample {
	if g.hasFiles {
		if s, unreadable := g.card.Unreadable(info); unreadable {
			s.MemoryTotalBytes = g.total
			return s
		}
	}
	s := devices.Sample{Info: info, Nodes: []string{"/dev/kfd", "/dev/dri/"}}
	usage := g.meter.Read()
	usage.Fill(&s)
	held := g.readProcesses(&s, usage, compute)
	if g.partitioned {
		fill.Label(&s, "load_and_sensors", "of the whole card")
		s.MemoryTotalBytes = g.total
		s.MemoryUsedBytes = cmp.Or(devices.KnownIf(g.node.dir.Uint("mem_banks/0/used_memory")), held)
	} else {
		g.readMemory(&s, detail)
	}
	s.UtilizationPercent = fill.Percent(g.card.Scaled("gpu_busy_percent", 1))
	if !g.card.Has("gpu_busy_percent") {
		s.UtilizationPercent = usage.Load
	}
	g.sensors.Read(&s, detail)
	s.PowerWatts = g.sensors.First(1e6, "power1_average", "power1_input")
	if limit := g.sensors.First(1e6, "power1_cap"); limit.Or(0) > 0 {
		s.PowerLimitWatts = limit
	}
	s.ClockMHz = g.clock("freq1_input", "pp_dpm_sclk")
	g.readMetrics(&s)
	g.doubtLoad(&s)
	if detail > devices.Brief {
		g.readDetails(&s)
	}
	g.readErrorCounts(&s)
	return s
}

// doubtLoad withdraws the 100% that RDNA3 and RDNA4 report for as long as a HIP process has queues,
// even idle ones. Real work also uses the memory or draws more power.
func (g *gpu) doubtLoad(s *devices.Sample) {
	generation := g.node.number("gfx_target_version") / 10000
	watts, metered := s.PowerWatts.Get()
	if generation != 11 && generation != 12 || s.UtilizationPercent.Or(0) < 99 || !metered || watts >= 0.4*s.PowerLimitWatts.Or(0) ||
		!slices.ContainsFunc(s.Processes, func(p devices.Process) bool { return !p.Graphics }) || g.card.Text("mem_busy_percent") != "0" {
		return
	}
	s.UtilizationPercent = devices.Reading[float64]{}
	s.HealthNote = "its load reads 100% at little power, as this chip's does while a HIP process idles"
}

// readMemory adds an APU's share of host memory (GTT) to its VRAM, which is only a small carve-out.
func (g *gpu) readMemory(s *devices.Sample, detail devices.Detail) {
	used, total := g.pool("vram")
	if g.apu || detail > devices.Brief {
		gttUsed, gttTotal := g.pool("gtt")
		fill.Extra(s, "gtt_used_bytes", gttUsed)
		fill.Extra(s, "gtt_total_bytes", gttTotal)
		if g.apu {
			fill.Extra(s, "vram_used_bytes", used)
			fill.Extra(s, "vram_total_bytes", total)
			used, total = add(used, gttUsed), add(total, gttTotal)
		}
	}
	if total.Or(0) > 0 {
		g.total = total
	}
	s.MemoryUsedBytes, s.MemoryTotalBytes = used, g.total
}

func (g *gpu) pool(name string) (used, total devices.Reading[uint64]) {
	return devices.KnownIf(g.card.Uint("mem_info_" + name + "_used")), devices.KnownIf(g.card.Uint("mem_info_" + name + "_total"))
}

func add(a, b devices.Reading[uint64]) devices.Reading[uint64] {
	x, xKnown := a.Get()
	y, yKnown := b.Get()
	return devices.KnownIf(x+y, xKnown && yKnown)
}

// clock reads the sensor, else the starred line of a table like "1: 1500Mhz *".
func (g *gpu) clock(sensor, table string) devices.Reading[float64] {
	if mhz, ok := g.sensors.Scaled(sensor, 1e6); ok {
		return devices.Known(mhz)
	}
	for line := range strings.Lines(g.card.Text(table)) {
		if fields := strings.Fields(strings.ToLower(line)); len(fields) == 3 && fields[2] == "*" {
			mhz, err := strconv.ParseUint(strings.TrimSuffix(fields[1], "mhz"), 10, 64)
			return devices.KnownIf(float64(mhz), err == nil)
		}
	}
	return devices.Reading[float64]{}
}

// readDetails leaves out pcie_bw, which sleeps for a second.
func (g *gpu) readDetails(s *devices.Sample) {
	fill.Extra(s, "memory_clock_mhz", g.clock("freq2_input", "pp_dpm_mclk"))
	fill.Extra(s, "memory_utilization_percent", fill.Percent(g.card.Scaled("mem_busy_percent", 1)))
	fill.Extra(s, "video_percent", fill.Percent(g.card.Scaled("vcn_busy_percent", 1)))
	fill.Extra(s, "visible_vram_used_bytes", devices.KnownIf(g.card.Uint("mem_info_vis_vram_used")))
	fill.Extra(s, "visible_vram_total_bytes", devices.KnownIf(g.card.Uint("mem_info_vis_vram_total")))
	fill.Extra(s, "pcie_replays", devices.KnownIf(g.card.Uint("pcie_replay_count")))
	fill.Label(s, "performance_level", g.card.Text("power_dpm_force_performance_level"))
	fill.Label(s, "compute_partition", g.card.Text("current_compute_partition"))
	fill.Label(s, "memory_partition", g.card.Text("current_memory_partition"))
	if g.apu {
		fill.Label(s, "power_includes", "the CPU")
	}
	g.card.ReadLink(s)
}

func (g *gpu) readErrorCounts(s *devices.Sample) {
	if time.Since(g.errorsRead) >= errorCountInterval {
		g.errorCounts, g.errorsRead = g.card.Pairs("ras/umc_err_count", ":"), time.Now()
	}
	for key, name := range map[string]string{"ce": "ecc_corrected", "ue": "ecc_uncorrected"} {
		count, err := strconv.ParseUint(g.errorCounts[key], 10, 64)
		fill.Extra(s, name, devices.KnownIf(count, err == nil))
	}
	if s.Extra["ecc_uncorrected"] > 0 {
		s.Health, s.HealthNote = devices.HealthDegraded, "uncorrected ECC errors"
	}
}

// readProcesses joins the graphics driver's clients with KFD's, whose work bypasses the former's
// engine counters. It returns the memory that KFD's hold.
func (g *gpu) readProcesses(s *devices.Sample, usage drm.Usage, compute *computeProcesses) devices.Reading[uint64] {
	clients := slices.Clone(usage.Clients)
	list, listed := compute.read()
	listed = listed && g.node.gpuID != ""
	if !listed {
		list = nil
	} else if s.Processes == nil {
		s.Processes = []devices.Process{}
	}
	var held uint64
	for _, p := range list {
		var client drm.Client
		if i := slices.IndexFunc(clients, func(c drm.Client) bool { return c.PID == p.pid }); i >= 0 {
			client = clients[i]
			clients = slices.Delete(clients, i, i+1)
		}
		vram, known := p.dir.Uint("vram_" + g.node.gpuID)
		held += vram
		if vram > 0 || p.queues[g.node.gpuID] {
			client.PID, client.Graphics = p.pid, false
			if known && vram >= client.MemoryBytes.Or(0) {
				client.MemoryBytes = devices.Known(vram)
			}
			if !client.Worked {
				client.UtilizationPercent = devices.Reading[float64]{}
			}
			clients = append(clients, client)
		} else if client.Worked || !known && client.PID != 0 { // ROCm opens every card, used or not
			clients = append(clients, client)
		}
	}
	slices.SortStableFunc(clients, func(a, b drm.Client) int { return cmp.Compare(a.PID, b.PID) })
	for _, client := range clients {
		s.Processes = append(s.Processes, client.Process)
	}
	return devices.KnownIf(held, listed)
}
