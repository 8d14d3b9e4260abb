// Package metrics serves snapshots to Prometheus.
package metrics

import (
	"slices"
	"strings"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/usage"
)

// collect adds the series of one snapshot, so nothing outlives what it describes. The diagnoses are by key.
func collect(host scope, snapshot devices.Snapshot, diagnoses map[string]usage.Diagnosis, version string) {
	host.with("version", version).with("simulated", snapshot.Simulated).
		gauge("info", "Always 1. The simulated label is set if the devices are made up.", 1)
	if snapshot.Waiters != nil {
		host.gauge("queue_length", "Requests waiting for devices.", float64(len(snapshot.Waiters)))
	}
	var failing []string
	for _, problem := range snapshot.Problems {
		if !problem.Absent && !slices.Contains(failing, problem.Source) {
			failing = append(failing, problem.Source)
			host.with("source", problem.Source).gauge("problem", "1 for each back end or directory that cannot be read.", 1)
		}
	}
	took := map[string]time.Duration{}
	for _, d := range snapshot.Devices {
		device := host.with("device", d.ID).with("key", d.Key).with("name", d.Name)
		if !d.ReadAt.IsZero() {
			device.gauge("device_sample_age_seconds", "Time since the device last gave readings.", time.Since(d.ReadAt).Seconds())
		}
		if d.ReadTook > 0 {
			took[d.Backend] = max(took[d.Backend], d.ReadTook)
		}
		collectState(device, d)
		collectReadings(device, d.Sample)
		if diagnosis, judged := diagnoses[d.Key]; judged {
			collectDiagnosis(device, d.Sample, diagnosis)
		}
		collectLocks(device, d)
		collectUsers(device, &d)
	}
	for backend, longest := range took {
		host.with("backend", backend).gauge("backend_duration_seconds", "The longest that one of its devices took to answer.", longest.Seconds())
	}
}

func scaled[T uint64 | float64](r devices.Reading[T], times, over float64) devices.Reading[float64] {
	value, known := r.Get()
	return devices.KnownIf(float64(value)*times/over, known)
}

func ratio(percent devices.Reading[float64]) devices.Reading[float64] { return scaled(percent, 1, 100) }
func size(bytes devices.Reading[uint64]) devices.Reading[float64]     { return scaled(bytes, 1, 1) }

func collectState(s scope, d devices.Status) {
	s.with("backend", d.Backend).with("driver", d.Driver).with("pci_address", d.PCIAddress).with("parent", d.Parent).
		gauge("device_info", "Always 1. Static facts about the device.", 1)
	for _, health := range []devices.Health{
		devices.HealthOK, devices.HealthDegraded, devices.HealthAsleep, devices.HealthStale, devices.HealthLost,
	} {
		s.with("health", string(health)).flag("device_health", "1 for the device's health, 0 for the others.", d.Health == health)
	}
	s.with("state", string(d.State)).gauge("device_state", "Always 1. The state label says whether it may be used.", 1)
	s.flag("device_free", "1 if the exporter's user could take the device now.", d.Free)
	s.flag("device_excluded", "1 if the device is excluded for everyone or by the exporter's user.", d.Excluded)
}

func collectReadings(s scope, d devices.Sample) {
	s.reading("device_utilization_ratio", "Share of the time that the device was busy.", ratio(d.UtilizationPercent))
	s.reading("device_memory_used_bytes", "Memory in use.", size(d.MemoryUsedBytes))
	s.reading("device_memory_free_bytes", "Memory that can still be allocated.", size(d.MemoryFreeBytes))
	s.reading("device_memory_total_bytes", "Memory installed.", size(d.MemoryTotalBytes))
	s.reading("device_temperature_celsius", "Temperature.", d.TemperatureCelsius)
	s.reading("device_power_watts", "Power drawn.", d.PowerWatts)
	s.reading("device_power_limit_watts", "Power limit.", d.PowerLimitWatts)
	s.reading("device_fan_ratio", "Fan speed as a share of its maximum.", ratio(d.FanPercent))
	s.reading("device_clock_hertz", "Core clock.", scaled(d.ClockMHz, 1e6, 1))
	for name, value := range d.Extra {
		collectExtra(s, name, value)
	}
}

// collectExtra files a back end's own reading under its unit, with the rest of its name as a label.
func collectExtra(s scope, name string, value float64) {
	unit := ""
	for _, u := range []struct {
		suffix, base string
		times, over  float64
	}{
		{"_percent", "_ratio", 1, 100},
		{"_mhz", "_hertz", 1e6, 1},
		{"_rpm", "_revolutions_per_second", 1, 60},
		{"_bytes_per_second", "_bytes_per_second", 1, 1},
		{"_bytes", "_bytes", 1, 1},
		{"_celsius", "_celsius", 1, 1},
		{"_watts", "_watts", 1, 1},
		{"_volts", "_volts", 1, 1},
		{"_joules", "_joules", 1, 1},
		{"_seconds", "_seconds", 1, 1},
	} {
		if bare, ok := strings.CutSuffix(name, u.suffix); ok {
			name, unit, value = bare, u.base, value*u.times/u.over
			break
		}
	}
	s.with("reading", name).gauge("device_reading"+unit, "Other readings, which differ between devices.", value)
}
