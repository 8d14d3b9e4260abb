package devices

// Stats returns the sample as a flat map for loggers. For the CPU it has psutil's three figures:
// cpu_vm_percent, cpu_percent and cpu_swap_percent.
func (s Sample) Stats() map[string]Reading[float64] {
	bytes := func(r Reading[uint64]) Reading[float64] { return KnownIf(float64(r.value), r.known) }
	if s.ID == cpuID {
		swap, swapKnown := s.Extra["swap_percent"]
		memory := percent(float64(s.MemoryUsedBytes.value), float64(s.MemoryTotalBytes.value))
		return map[string]Reading[float64]{
			"cpu_vm_percent":   KnownIf(memory.value, memory.known && s.MemoryUsedBytes.known),
			"cpu_percent":      s.UtilizationPercent,
			"cpu_swap_percent": KnownIf(swap, swapKnown),
		}
	}
	stats := map[string]Reading[float64]{
		"utilization_percent": s.UtilizationPercent,
		"memory_used_bytes":   bytes(s.MemoryUsedBytes),
		"memory_free_bytes":   bytes(s.MemoryFreeBytes),
		"memory_total_bytes":  bytes(s.MemoryTotalBytes),
		"temperature_celsius": s.TemperatureCelsius,
		"power_watts":         s.PowerWatts,
		"power_limit_watts":   s.PowerLimitWatts,
		"fan_percent":         s.FanPercent,
		"clock_mhz":           s.ClockMHz,
	}
	for name, value := range s.Extra {
		stats[name] = Known(value)
	}
	return stats
}
