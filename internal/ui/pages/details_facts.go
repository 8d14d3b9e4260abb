package pages

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/format/wording"
	"github.com/devtop/devtop/internal/ui/column"
	"github.com/devtop/devtop/internal/ui/screen"
)

const maxDetailProcesses = 12

func deviceSections(d *devices.Status, host *screen.Host) []section {
	snapshot, state := &host.Snapshot, stateSection(d, &host.Snapshot)
	if screen.Works(d) {
		state.addDiagnosis(host.History.Diagnosis(d))
	}
	more := section{title: "more readings"}
	for _, name := range slices.Sorted(maps.Keys(d.Extra)) {
		more.add(spellOut(name, d.Extra[name]))
	}
	return slices.Concat([]section{state, readings(d)}, hostSections(d, snapshot.HostLoad),
		[]section{more, identity(d), topology(d), largestProcesses(d, snapshot)})
}

func stateSection(d *devices.Status, snapshot *devices.Snapshot) section {
	s := section{wide: true}
	verdict := screen.VerdictOn(d, snapshot)
	state := verdict.Word
	if strings.HasPrefix(d.Reason, state) {
		state = d.Reason
	} else if d.Reason != "" {
		state += " · " + d.Reason
	}
	if d.Default {
		state += " · your default"
	}
	s.addToned("state", string(verdict.Symbol)+" "+state, verdict.Tone)
	if d.State != devices.StateUnwell && (d.Health != devices.HealthOK || d.HealthNote != "") {
		s.addToned("health", strings.TrimSuffix(string(d.Health)+": "+d.HealthNote, ": "), screen.Warning)
	}
	s.add("exclusion", strings.TrimSpace(d.ExclusionNote+wording.ExcludedBy(d)))
	switch d.Mismatch {
	case devices.MismatchIdle:
		s.addToned("mismatch", "locked but "+screen.Idleness(d, snapshot.Time), screen.Warning)
	case devices.MismatchUnlocked:
		s.addToned("mismatch", screen.UnlockedUse(d, snapshot.User), screen.Warning)
	case devices.MismatchIntruder:
		s.addToned("mismatch", strings.Join(d.Intruders, ", ")+" running on another's lock", screen.Danger)
	}
	for i := range d.Locks {
		s.addToned(string(d.Locks[i].Kind), describeClaim(&d.Locks[i], snapshot), screen.Locked)
	}
	for i := range snapshot.Waiters {
		if w := &snapshot.Waiters[i]; slices.Contains(w.Devices, d.ID) {
			s.add("waiting", describeWaiter(w, snapshot))
		}
	}
	for _, booking := range wording.BookingsOf(d, snapshot) {
		s.add("booking", describeClaim(booking, snapshot))
	}
	if d.Key != d.ID {
		s.add("key", d.Key)
	}
	s.add("part of", d.Parent)
	return s
}

func describeClaim(claim *devices.Claim, snapshot *devices.Snapshot) string {
	return strings.Join(wording.Words(claim).Facts(snapshot.Time), " · ")
}

func describeWaiter(w *devices.Waiter, snapshot *devices.Snapshot) string {
	parts := []string{w.User, "wants " + text.Count(w.Count, "device"), "has waited " + units.Span(snapshot.Time.Sub(w.Since))}
	if w.Behind > 0 {
		parts = append(parts, text.Count(w.Behind, "more job")+" behind it")
	}
	if outlook := wording.ForPeople.Outlook(w, snapshot.Time); outlook != "" {
		parts = append(parts, outlook)
	}
	return strings.Join(append(parts, wording.Words(&w.Claim).Purpose()...), " · ")
}

func readings(d *devices.Status) section {
	s := section{title: "readings"}
	s.add("load", screen.Number(d.UtilizationPercent, "%"))
	if percent, estimated := d.TrueLoad(); estimated {
		s.add("true load", screen.TrueLoad(percent, true)+", an estimate")
	} else if _, known := percent.Get(); known {
		s.add("true load", screen.TrueLoad(percent, false))
	}
	s.add("memory used", screen.Bytes(d.MemoryUsedBytes))
	s.add("memory free", screen.Bytes(d.MemoryFreeBytes))
	s.add("memory total", screen.Bytes(d.MemoryTotalBytes))
	if d.SharedMemory {
		s.add("memory kind", "shared with the host")
	}
	s.add("temperature", screen.Number(d.TemperatureCelsius, "°C"))
	s.add("power", screen.Number(d.PowerWatts, "W"))
	s.add("power limit", screen.Number(d.PowerLimitWatts, "W"))
	s.add("fan", screen.Number(d.FanPercent, "%"))
	s.add("clock", screen.Number(d.ClockMHz, "MHz"))
	addWords(&s, d.Labels)
	return s
}

func addWords(s *section, words map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(words)) {
		s.add(inWords(name), words[name])
	}
}

// spellOut moves the unit from the end of a reading's name to its value.
func spellOut(name string, value float64) (label, shown string) {
	shown = screen.Decimal(value)
	shown = strings.TrimSuffix(strings.TrimRight(shown, "0"), ".")
	for _, unit := range [...]struct{ suffix, symbol string }{
		{"_bytes_per_second", "/s"}, {"_bytes", ""}, {"_percent", "%"}, {"_mhz", "MHz"},
		{"_celsius", "°C"}, {"_watts", "W"}, {"_volts", "V"}, {"_rpm", "rpm"}, {"_joules", "J"},
	} {
		if stem, found := strings.CutSuffix(name, unit.suffix); found {
			if strings.HasPrefix(unit.suffix, "_bytes") {
				shown = units.Size(uint64(max(value, 0)))
			}
			name, shown = stem, shown+unit.symbol
			break
		}
	}
	return inWords(name), shown
}

// inWords turns a snake_case name into words, spelt as their makers do.
func inWords(name string) string {
	words := strings.Split(name, "_")
	for i, word := range words {
		switch word {
		case "ecc", "mig", "rx", "tx", "vram", "gtt", "cuda", "vbios", "sm", "dram":
			words[i] = strings.ToUpper(word)
		case "pcie":
			words[i] = "PCIe"
		case "nvlink":
			words[i] = "NVLink"
		case "pstate":
			words[i] = "P-state"
		}
	}
	return strings.Join(words, " ")
}

func identity(d *devices.Status) section {
	s := section{title: "device"}
	s.add("back end", d.Backend)
	s.add("driver", d.Driver)
	s.add("capability", d.ComputeCapability)
	if cores, known := d.Cores.Get(); known {
		s.add("cores", strconv.Itoa(cores))
	}
	addWords(&s, d.Properties)
	return s
}

func topology(d *devices.Status) section {
	s := section{title: "topology"}
	s.add("PCI", d.PCIAddress)
	if node, known := d.NUMANode.Get(); known {
		s.add("NUMA node", strconv.Itoa(node))
	}
	s.add("near CPUs", d.CPUAffinity)
	var paths []string
	peers := map[string][]string{}
	for _, link := range slices.SortedStableFunc(slices.Values(d.Links), func(a, b devices.Link) int { return cmp.Compare(a.Distance, b.Distance) }) {
		if peers[link.Via] == nil {
			paths = append(paths, link.Via)
		}
		peers[link.Via] = append(peers[link.Via], link.To)
	}
	for _, path := range paths {
		s.add(path, strings.Join(peers[path], " "))
	}
	return s
}

func largestProcesses(d *devices.Status, snapshot *devices.Snapshot) section {
	s := section{title: "processes", wide: true}
	order, names := column.GPUMemory, []string{column.User, column.GPUMemory, column.GPU, column.Command}
	if screen.IsCPU(d) {
		order, names = column.CPU, []string{column.User, column.HostMemory, column.CPU, column.Command}
	}
	shown := screen.ProcessTable(snapshot, nil).Pick(names...)
	rows := make([]screen.Row, len(d.Processes))
	for i := range rows {
		rows[i] = screen.Row{Process: &d.Processes[i], Device: d}
	}
	screen.SortProcesses(rows, snapshot, screen.Order{Column: order})
	for _, row := range rows[:min(len(rows), maxDetailProcesses)] {
		var parts []string
		for _, c := range shown {
			parts = append(parts, text.Clip(c.Cell(row).Text, 120))
		}
		s.add(strconv.Itoa(row.PID), strings.Join(parts, " · "))
	}
	if hidden := len(rows) - maxDetailProcesses; hidden > 0 {
		s.addToned("", "and "+strconv.Itoa(hidden)+" more", screen.Muted)
	}
	return s
}
