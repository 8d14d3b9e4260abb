package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/devtop/devtop/internal/usage/ledger"
)

// usageCollector yields the ledger's totals, by user.
type usageCollector map[string]ledger.Totals

func (usageCollector) Describe(chan<- *prometheus.Desc) {}

func (c usageCollector) Collect(out chan<- prometheus.Metric) {
	for user, t := range c {
		s := scope{out: out}.with("user", user)
		count := func(name, help string, value float64) {
			desc := prometheus.NewDesc("devtop_usage_"+name+"_total", help, s.names, nil)
			out <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, value, s.values...)
		}
		count("held_seconds", "Device time that the user had, with or without a lock.", t.Held)
		count("observed_seconds", "The part of the held time in which the load is known.", t.Observed)
		count("busy_seconds", "The part of the observed time with work.", t.Busy)
		count("unlocked_seconds", "The part of the held time without a lock.", t.Unlocked)
		count("waited_seconds", "Time that the user's granted requests spent in the queue.", t.Waited)
		if t.Metered > 0 {
			count("energy_joules", "Energy that the user's devices drew while they were observed.", t.Joules)
		}
	}
}
