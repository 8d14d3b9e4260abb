// Package fill puts what a back end has read into a sample, leaving out what it has not.
// It also reads the kernel's hwmon sensors, and turns its ever-growing counters into rates.
package fill

import (
	"maps"
	"strconv"
	"strings"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/host/sysfs"
)

// Extra adds a reading to a sample's Extra if it is known.
func Extra[T uint64 | float64](s *devices.Sample, name string, reading devices.Reading[T]) {
	if value, known := reading.Get(); known {
		if s.Extra == nil {
			s.Extra = map[string]float64{}
		}
		s.Extra[name] = float64(value)
	}
}

// Label adds a word to a sample's Labels unless it is empty.
func Label(s *devices.Sample, name, value string) {
	if value != "" {
		if s.Labels == nil {
			s.Labels = map[string]string{}
		}
		s.Labels[name] = value
	}
}

// Property adds a fact to info unless it is empty. Earlier copies of info keep the map they had.
func Property(info *devices.Info, name, value string) {
	if value != "" && info.Properties[name] != value {
		properties := map[string]string{}
		maps.Copy(properties, info.Properties)
		properties[name] = value
		info.Properties = properties
	}
}

// Percent returns a reading that is unknown unless it lies within 0 to 100.
func Percent(value float64, ok bool) devices.Reading[float64] {
	return devices.KnownIf(value, ok && value >= 0 && value <= 100)
}

// HostMemory gives a GPU that has no memory of its own that of its Linux host.
func HostMemory(s *devices.Sample) {
	meminfo := sysfs.Proc().Pairs("meminfo", ":")
	total, totalErr := strconv.ParseUint(strings.TrimSuffix(meminfo["MemTotal"], " kB"), 10, 64)
	free, freeErr := strconv.ParseUint(strings.TrimSuffix(meminfo["MemAvailable"], " kB"), 10, 64)
	s.SharedMemory = true
	s.MemoryTotalBytes = devices.KnownIf(total<<10, totalErr == nil)
	s.MemoryFreeBytes = devices.KnownIf(free<<10, freeErr == nil)
	s.MemoryUsedBytes = devices.KnownIf((total-free)<<10, totalErr == nil && freeErr == nil && free <= total)
}
