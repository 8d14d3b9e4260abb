package screen

import (
	"strconv"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/usage"
)

// Meter is a reading with a bar, in the colours of a metric.
type Meter struct {
	Label, Value string
	Percent      devices.Reading[float64]
	Metric       Metric
	// True is the true load, which stands after the value and takes its room from the bar.
	True string
}

// Meters returns the main readings of a device.
func Meters(d *devices.Status) []Meter {
	size := func(label string, used, total devices.Reading[uint64]) Meter {
		return Meter{Label: label, Value: Memory(used, total), Percent: Percent(used, total), Metric: MetricMemory}
	}
	meters := append(make([]Meter, 0, 5),
		Meter{Label: "load", Value: Number(d.UtilizationPercent, "%"), Percent: d.UtilizationPercent, Metric: MetricLoad},
		size("mem", d.MemoryUsedBytes, d.MemoryTotalBytes))
	if percent, estimated := d.TrueLoad(); Works(d) && percent != (devices.Reading[float64]{}) {
		meters[0].True = TrueLoad(percent, estimated)
	}
	temperature := Meter{Label: "temp", Value: Number(d.TemperatureCelsius, "°C"), Percent: d.TemperatureCelsius, Metric: MetricTemperature}
	if !IsCPU(d) {
		power := Meter{Label: "power", Value: Number(d.PowerWatts, "W"), Percent: Percent(d.PowerWatts, d.PowerLimitWatts), Metric: MetricPower}
		if _, known := power.Percent.Get(); known {
			power.Value = Number(d.PowerWatts, "/") + Number(d.PowerLimitWatts, "W")
		}
		return append(meters, temperature, power)
	}
	if limit := Extra[uint64](d, "cgroup_memory_limit_bytes"); limit.Or(0) > 0 {
		meters = append(meters, size("limit", Extra[uint64](d, "cgroup_memory_used_bytes"), limit))
	}
	if swap := Extra[uint64](d, "swap_total_bytes"); swap.Or(0) > 0 {
		meters = append(meters, size("swap", Extra[uint64](d, "swap_used_bytes"), swap))
	}
	if temperature.Value != Unknown {
		meters = append(meters, temperature)
	}
	return meters
}

// Notes returns a device's lesser readings in a few cells each, the most telling first.
func Notes(d *devices.Status) []Phrase {
	notes := make([]Phrase, 0, 5)
	add := func(label, value string) {
		if value != Unknown {
			notes = append(notes, Phrase{label + value, Muted})
		}
	}
	if reasons := d.Labels["throttle_reasons"]; reasons != "" && reasons != "none" && d.Health == devices.HealthOK {
		notes = append(notes, Phrase{"slowed: " + reasons, Warning})
	}
	if average, known := d.Extra["load_1m"]; known {
		add("avg ", Decimal(average)+" "+Decimal(d.Extra["load_5m"])+" "+Decimal(d.Extra["load_15m"]))
	}
	if limit, known := d.Extra["cgroup_cpus"]; known {
		add("limit ", strconv.FormatFloat(limit, 'g', 3, 64)+" CPUs")
	}
	if !IsCPU(d) && len(d.Processes) > 0 {
		add("", text.Count(len(d.Processes), "proc"))
	}
	add("", Number(d.ClockMHz, "MHz"))
	add("fan ", Number(d.FanPercent, "%"))
	return notes
}

// Load is what several devices do together.
type Load struct {
	Percent        devices.Reading[float64]
	Used, Capacity devices.Reading[uint64]
}

// Overall returns the mean load and the summed memory of a host's GPUs, without those that are unknown.
func Overall(snapshot *devices.Snapshot) Load {
	var loads mean
	var used, total devices.Reading[uint64]
	accelerators := Accelerators(snapshot)
	for i := range accelerators {
		d := &accelerators[i]
		if d.Parent != "" {
			continue
		}
		loads.add(d.UtilizationPercent)
		if _, known := MetricMemory.Read(d).Get(); known {
			used, total = usage.AddKnown(used, d.MemoryUsedBytes), usage.AddKnown(total, d.MemoryTotalBytes)
		}
	}
	return Load{loads.value(), used, total}
}
