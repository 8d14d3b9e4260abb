package gpucheck

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/units"
)

// Readings move, so devtop looks between two runs of nvidia-smi and has a few tries.
const tries = 3

// numbers are nvidia-smi's fields, each with how far devtop may be outside the span of the two runs.
var numbers = []struct {
	field string
	slack float64
	read  func(devices.Status) devices.Reading[float64]
}{
	{"memory.total", 1, func(d devices.Status) devices.Reading[float64] { return ownMiB(d, d.MemoryTotalBytes) }},
	{"memory.used", 16, func(d devices.Status) devices.Reading[float64] { return ownMiB(d, d.MemoryUsedBytes) }},
	{"utilization.gpu", 10, func(d devices.Status) devices.Reading[float64] { return d.UtilizationPercent }},
	{"temperature.gpu", 2, func(d devices.Status) devices.Reading[float64] { return d.TemperatureCelsius }},
	{"power.draw", 15, func(d devices.Status) devices.Reading[float64] { return d.PowerWatts }},
	{"enforced.power.limit", 0.01, func(d devices.Status) devices.Reading[float64] { return d.PowerLimitWatts }},
	{"fan.speed", 2, func(d devices.Status) devices.Reading[float64] { return d.FanPercent }},
}

// ownMiB is unknown for memory shared with the host, of which nvidia-smi says nothing.
func ownMiB(d devices.Status, reading devices.Reading[uint64]) devices.Reading[float64] {
	size, known := reading.Get()
	return devices.KnownIf(float64(size)/units.MiB, known && !d.SharedMemory)
}

// row maps nvidia-smi's fields to their text.
type row map[string]string

type smiReport struct{ gpus, processes []row }

func readSMI() (report smiReport, err error) {
	fields := []string{"index", "uuid", "name", "pci.bus_id", "driver_version"}
	for _, n := range numbers {
		fields = append(fields, n.field)
	}
	if report.gpus, err = querySMI("gpu", fields...); err != nil {
		return report, err
	}
	report.processes, err = querySMI("compute-apps", "gpu_uuid", "pid", "used_gpu_memory")
	return report, err
}

func querySMI(subject string, fields ...string) ([]row, error) {
	out, err := output("nvidia-smi", "--query-"+subject+"="+strings.Join(fields, ","), "--format=csv,noheader,nounits")
	if err != nil {
		return nil, err
	}
	reader := csv.NewReader(bytes.NewReader(out))
	reader.FieldsPerRecord, reader.TrimLeadingSpace = len(fields), true
	records, err := reader.ReadAll()
	var rows []row
	for _, record := range records {
		r := row{}
		for i, field := range fields {
			r[field] = record[i]
		}
		rows = append(rows, r)
	}
	return rows, err
}

// memoryByPID returns the processes of one GPU.
func (r smiReport) memoryByPID(uuid string) map[int]string {
	found := map[int]string{}
	for _, p := range r.processes {
		if pid, err := strconv.Atoi(p["pid"]); err == nil && p["gpu_uuid"] == uuid {
			found[pid] = p["used_gpu_memory"]
		}
	}
	return found
}

func compareWithSMI(t *testing.T) {
	smi := func() smiReport {
		report, err := readSMI()
		if err != nil {
			t.Fatal(err)
		}
		return report
	}
	var v verdict
	for try := 0; try == 0 || try < tries && len(v.differed) > 0; try++ {
		before, snapshot, after := smi(), list(t), smi()
		v = verdict{}
		gpus := slices.DeleteFunc(slices.Clone(snapshot.Devices), func(d devices.Status) bool { return d.Backend != "nvidia" || d.Parent != "" })
		complete := len(gpus) == len(before.gpus) && len(gpus) == len(after.gpus)
		v.note(complete, "GPUs: devtop %d, nvidia-smi %d", len(gpus), len(before.gpus))
		if !complete {
			t.Logf("devtop's problems: %+v", snapshot.Problems)
			continue
		}
		for i, d := range gpus {
			v.compareGPU(d, before.gpus[i], after.gpus[i])
			v.compareProcesses(d, snapshot, before.memoryByPID(uuidOf(d.Info)), after.memoryByPID(uuidOf(d.Info)))
		}
	}
	v.report(t)
}

// uuidOf allows for a laptop's GPU, whose key is its address.
func uuidOf(d devices.Info) string {
	if uuid := d.Properties["uuid"]; uuid != "" {
		return uuid
	}
	return d.Key
}

func (v *verdict) compareGPU(d devices.Status, before, after row) {
	words := row{
		"index": strings.TrimPrefix(d.ID, "cuda:"), "uuid": uuidOf(d.Info), "name": d.Name, "driver_version": d.Driver,
		"pci.bus_id": fmt.Sprintf("%016s", strings.ToUpper(d.PCIAddress)),
	}
	for _, field := range slices.Sorted(maps.Keys(words)) {
		v.note(words[field] == before[field], "%s %s: devtop %s, nvidia-smi %s", d.ID, field, words[field], before[field])
	}
	for _, n := range numbers {
		v.compareNumber(d.ID+" "+n.field, n.read(d), before[n.field], after[n.field], n.slack)
	}
}

// compareNumber takes any text that is no number, such as [N/A], for unknown.
func (v *verdict) compareNumber(what string, reading devices.Reading[float64], before, after string, slack float64) {
	first, firstErr := strconv.ParseFloat(before, 64)
	second, secondErr := strconv.ParseFloat(after, 64)
	value, known := reading.Get()
	if !known {
		v.note(firstErr != nil || secondErr != nil, "%s: devtop unknown, nvidia-smi %s", what, before)
		return
	}
	between := firstErr == nil && secondErr == nil && value >= min(first, second)-slack && value <= max(first, second)+slack
	v.note(between, "%s: devtop %.2f, nvidia-smi %s and %s", what, value, before, after)
}

func (v *verdict) compareProcesses(gpu devices.Status, snapshot devices.Snapshot, before, after map[int]string) {
	shown := map[int]devices.Process{}
	for _, d := range snapshot.Devices {
		for _, p := range d.Processes {
			if !p.Graphics && (d.Key == gpu.Key || d.Parent == gpu.Key) {
				shown[p.PID] = p
			}
		}
	}
	for pid, p := range shown {
		what := fmt.Sprintf("%s process %d", gpu.ID, pid)
		if before[pid] == "" && after[pid] == "" {
			v.note(false, "%s: only devtop lists it", what)
		} else if before[pid] != "" && after[pid] != "" && before[pid] != "0" { // 0 is a marker, in some containers
			v.compareNumber(what+" memory", ownMiB(devices.Status{}, p.MemoryBytes), before[pid], after[pid], 16)
		}
	}
	for pid := range before {
		if _, found := shown[pid]; !found && after[pid] != "" {
			v.note(false, "%s process %d: only nvidia-smi lists it", gpu.ID, pid)
		}
	}
}
