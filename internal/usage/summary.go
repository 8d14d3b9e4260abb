// Package usage sums up a window of snapshots: how much each device was used, and why not more.
// Nothing here reads a clock or the machine, so the same snapshots always give the same summary.
package usage

import (
	"slices"

	"github.com/devtop/devtop/devices"
)

// Verdict says in one word how well a device is used.
type Verdict string

// The verdicts. docs/dev/verdicts.md gives their rules.
const (
	Stuck       Verdict = "stuck"
	Waiting     Verdict = "waiting"
	Starved     Verdict = "starved"
	Underfilled Verdict = "underfilled"
	MemoryBound Verdict = "memory_bound"
	Working     Verdict = "working"
	Idle        Verdict = "idle"
	Unknown     Verdict = "unknown"
)

// Verdicts lists them all. Of several devices, the earliest in this list speaks for them.
var Verdicts = []Verdict{Stuck, Waiting, Starved, Underfilled, MemoryBound, Working, Idle, Unknown}

// Kind names a cause or a risk.
type Kind string

// The kinds of finding.
const (
	CPU          Kind = "cpu"
	Disk         Kind = "disk"
	Transfer     Kind = "transfer"
	Straggler    Kind = "straggler"
	Throttled    Kind = "throttled"
	Leak         Kind = "leak"
	TensorUnused Kind = "tensor_unused"
	SlowLink     Kind = "slow_link"
	FarCPUs      Kind = "far_cpus"
	// WrongDevice is only in a job's record, since no device's readings show it.
	WrongDevice Kind = "wrong_device"
)

// Finding is something that slows a job down or will end it.
type Finding struct {
	Kind     Kind   `json:"kind"`
	Evidence string `json:"evidence"`
	Advice   string `json:"advice"`
	// Device is the ID of the device it is about, in a summary of several.
	Device string `json:"device,omitempty"`
	// FullInSeconds is, for a leak, the time until the memory is full.
	FullInSeconds float64 `json:"full_in_seconds,omitempty"`
}

// Diagnosis is a verdict with its reasons.
type Diagnosis struct {
	Verdict  Verdict `json:"verdict"`
	Evidence string  `json:"evidence"`
	// Advice is the one next step: a finding's, else the verdict's own. A healthy job gets none.
	Advice   string    `json:"advice,omitempty"`
	Findings []Finding `json:"findings"`
	// MayHang says that it reads as stuck, but has not been watched for long enough to be called so.
	MayHang bool `json:"-"`
}

// Summary describes one device, or several together, over a window.
type Summary struct {
	Diagnosis
	// CoveredSeconds is the time with a known load, and BusySeconds the part of it with work.
	// For several devices they are added up.
	CoveredSeconds         float64                  `json:"covered_seconds"`
	BusySeconds            float64                  `json:"busy_seconds"`
	MeanUtilizationPercent devices.Reading[float64] `json:"mean_utilization_percent"`
	MeanTrueLoadPercent    devices.Reading[float64] `json:"mean_true_load_percent"`
	TrueLoadEstimated      bool                     `json:"true_load_estimated,omitempty"`
	// PeakMemoryBytes is, for several devices, the highest peak of any one.
	PeakMemoryBytes devices.Reading[uint64]  `json:"peak_memory_bytes"`
	EnergyJoules    devices.Reading[float64] `json:"energy_joules"`
}

// DeviceSummary is the summary of one device.
type DeviceSummary struct {
	ID   string `json:"id"`
	Key  string `json:"key"`
	Name string `json:"name"`
	Summary
}

// Combine sums up several devices, such as a job's. The gravest verdict speaks for them all.
func Combine(parts []DeviceSummary) Summary {
	if len(parts) == 1 {
		return parts[0].Summary
	}
	all := Summary{Diagnosis: unknown("no readings")}
	findings := []Finding{}
	var load, trueLoad mean
	for i, part := range parts {
		if i == 0 || slices.Index(Verdicts, part.Verdict) < slices.Index(Verdicts, all.Verdict) {
			all.Diagnosis = part.Diagnosis
			all.Evidence = part.ID + ": " + part.Evidence
		}
		for _, f := range part.Findings {
			if !slices.ContainsFunc(findings, func(other Finding) bool { return other.Kind == f.Kind }) {
				f.Device = part.ID
				findings = append(findings, f)
			}
		}
		all.CoveredSeconds += part.CoveredSeconds
		all.BusySeconds += part.BusySeconds
		all.TrueLoadEstimated = all.TrueLoadEstimated || part.TrueLoadEstimated
		load.add(part.MeanUtilizationPercent, part.CoveredSeconds)
		trueLoad.add(part.MeanTrueLoadPercent, part.CoveredSeconds)
		all.PeakMemoryBytes = higher(all.PeakMemoryBytes, part.PeakMemoryBytes)
		all.EnergyJoules = AddKnown(all.EnergyJoules, part.EnergyJoules)
	}
	all.Findings = findings
	all.MeanUtilizationPercent, all.MeanTrueLoadPercent = load.rounded(), trueLoad.rounded()
	if all.Advice == "" && len(findings) > 0 {
		all.Advice = findings[0].Advice
	}
	return all
}

func unknown(why string) Diagnosis {
	return Diagnosis{Verdict: Unknown, Evidence: why, Findings: []Finding{}}
}

func higher(a, b devices.Reading[uint64]) devices.Reading[uint64] {
	if value, known := b.Get(); known {
		return devices.Known(max(value, a.Or(0)))
	}
	return a
}
