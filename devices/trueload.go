package devices

// TrueLoad returns how much of the chip is at work, where UtilizationPercent says only that some
// of it is. That is the share of its SMs that are active, or else an estimate: load × power ÷ power cap.
func (s Sample) TrueLoad() (percent Reading[float64], estimated bool) {
	if s.Health == HealthStale || s.Health == HealthLost {
		return Reading[float64]{}, false
	}
	if active, counted := s.Extra["sm_active_percent"]; counted {
		return Known(active), false
	}
	watts, limit := s.PowerWatts.value, s.PowerLimitWatts.value
	estimated = s.UtilizationPercent.known && watts > 0 && limit > 0
	return KnownIf(roundToTenth(s.UtilizationPercent.value*min(watts/limit, 1)), estimated), estimated
}
