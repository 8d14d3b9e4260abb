// Package report gives the ledger's sums the form in which they are printed and sent between hosts.
package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/usage"
	"github.com/devtop/devtop/internal/usage/ledger"
)

// Version is the format of a [Report] as JSON.
const Version = 1

// By says what a row stands for.
type By string

// The ways to group.
const (
	ByUser   By = "user"
	ByDevice By = "device"
	ByDay    By = "day"
)

// Groupings lists them all.
var Groupings = []By{ByUser, ByDevice, ByDay}

// Query says what to report.
type Query struct {
	Since, Until time.Time
	By           By
}

// Report is the usage of one or more hosts.
type Report struct {
	Version   int       `json:"version"`
	Hosts     []string  `json:"hosts"`
	Simulated string    `json:"simulated,omitempty"`
	Since     time.Time `json:"since"`
	Until     time.Time `json:"until"`
	By        By        `json:"by"`
	Rows      []Row     `json:"rows"`
	Total     Row       `json:"total"`
	// SkippedLines counts torn and foreign lines, and Problems says what could not be read at all.
	SkippedLines int      `json:"skipped_lines"`
	Problems     []string `json:"problems,omitempty"`
}

// Row is the usage of one user, device or day. [ledger.Totals] explains the figures.
type Row struct {
	User   string `json:"user,omitempty"`
	Device string `json:"device,omitempty"`
	Day    string `json:"day,omitempty"`
	// Host is set for a device in a report on several hosts.
	Host string `json:"host,omitempty"`

	HeldHours      float64                  `json:"held_hours"`
	BusyHours      float64                  `json:"busy_hours"`
	ObservedHours  float64                  `json:"observed_hours"`
	WaitedHours    float64                  `json:"waited_hours"`
	EnergyKWh      devices.Reading[float64] `json:"energy_kwh"`
	UnlockedHours  float64                  `json:"unlocked_hours"`
	WitnessedHours float64                  `json:"witnessed_hours"`
}

// Name returns what the row stands for.
func (r Row) Name() string {
	if r.Host != "" {
		return r.Host + " " + r.Device
	}
	return cmp.Or(r.User, r.Device, r.Day)
}

func (r *Row) add(other Row) {
	sum := func(to *float64, more float64) { *to = math.Round((*to+more)*1e8) / 1e8 }
	sum(&r.HeldHours, other.HeldHours)
	sum(&r.BusyHours, other.BusyHours)
	sum(&r.ObservedHours, other.ObservedHours)
	sum(&r.WaitedHours, other.WaitedHours)
	sum(&r.UnlockedHours, other.UnlockedHours)
	sum(&r.WitnessedHours, other.WitnessedHours)
	if energy, known := other.EnergyKWh.Get(); known {
		sum(&energy, r.EnergyKWh.Or(0))
		r.EnergyKWh = devices.Known(energy)
	}
}

// Read reports on this host. It adds the entries in more.
func Read(l ledger.Ledger, host string, q Query, more []ledger.Entry) Report {
	const hour, kWh = 3600, 3.6e6
	sums := l.Tally(ledger.Query{Since: q.Since, Until: q.Until, Extra: more})
	part := Report{Hosts: []string{host}, SkippedLines: sums.SkippedLines, Problems: sums.Unread}
	for name, t := range map[By]map[string]*ledger.Totals{ByUser: sums.ByUser, ByDevice: sums.ByDevice, ByDay: sums.ByDay}[q.By] {
		row := Row{
			HeldHours: t.Held / hour, BusyHours: t.Busy / hour, ObservedHours: t.Observed / hour, WaitedHours: t.Waited / hour,
			EnergyKWh: devices.KnownIf(t.Joules/kWh, t.Metered > 0), UnlockedHours: t.Unlocked / hour, WitnessedHours: t.Witnessed / hour,
		}
		*map[By]*string{ByUser: &row.User, ByDevice: &row.Device, ByDay: &row.Day}[q.By] = name
		part.Rows = append(part.Rows, row)
	}
	return Merge(q, part)
}

// Merge adds up reports on one host each, and orders the rows. A user or a day gets one row for all hosts.
func Merge(q Query, parts ...Report) Report {
	all := Report{Version: Version, Hosts: []string{}, Since: q.Since.UTC(), Until: q.Until.UTC(), By: q.By, Rows: []Row{}}
	index := map[string]int{}
	for _, part := range parts {
		all.Hosts, all.Simulated = append(all.Hosts, part.Hosts...), cmp.Or(all.Simulated, part.Simulated)
		all.SkippedLines, all.Problems = all.SkippedLines+part.SkippedLines, append(all.Problems, part.Problems...)
		for _, row := range part.Rows {
			if len(parts) > 1 && q.By == ByDevice {
				row.Host = part.Hosts[0]
			}
			i, known := index[row.Name()]
			if !known {
				i, index[row.Name()] = len(all.Rows), len(all.Rows)
				all.Rows = append(all.Rows, Row{User: row.User, Device: row.Device, Day: row.Day, Host: row.Host})
			}
			all.Rows[i].add(row)
			all.Total.add(row)
		}
	}
	slices.SortStableFunc(all.Rows, func(a, b Row) int {
		if q.By == ByUser {
			return cmp.Or(cmp.Compare(b.HeldHours, a.HeldHours), cmp.Compare(a.User, b.User))
		}
		return cmp.Or(cmp.Compare(a.Host, b.Host), usage.CompareIDs(a.Device, b.Device), cmp.Compare(a.Day, b.Day))
	})
	return all
}

// Warnings says what is missing from the report.
func (r Report) Warnings() []string {
	if r.SkippedLines == 0 {
		return r.Problems
	}
	return append(slices.Clip(r.Problems), fmt.Sprintf("skipped %s of the ledger: torn, or not devtop's", text.Count(r.SkippedLines, "line")))
}
