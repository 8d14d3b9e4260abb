package metrics

import "github.com/devtop/devtop/internal/usage/ledger"

func collectUsage(host scope, byUser map[string]ledger.Totals) {
	for user, t := range byUser {
		count := func(name, help string, value float64) {
			host.with("user", user).add("counter", "usage_"+name+"_total", help, value)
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
