package gpucheck

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"
	"testing"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/dev/testrig"
	"github.com/devtop/devtop/internal/naming"
)

const notAvailable = "N/A"

// signals are nvidia-smi's health fields, each with what it should print, given devtop's reading.
var signals = []struct {
	field  string
	expect func(devices.Status) string
}{
	{"persistence_mode", func(d devices.Status) string { return d.Labels[naming.PersistenceMode] }},
	{"compute_mode", func(d devices.Status) string { return strings.ReplaceAll(d.Labels[naming.ComputeMode], " ", "_") }},
	{"remapped_rows.failure", labelAs(naming.RowRemapping, row{naming.OK: "No", naming.Pending: "No", naming.Failed: "Yes"})},
	{"remapped_rows.pending", labelAs(naming.RowRemapping, row{naming.OK: "No", naming.Pending: "Yes", naming.Failed: "*"})},
	{"fabric.state", labelAs(naming.Fabric, row{naming.OK: "Completed", naming.Failed: "Completed", naming.Pending: "In Progress|Not Started"})},
	{"gpu_recovery_action", func(d devices.Status) string {
		return strings.Replace(d.Labels[naming.RecoveryAction], "drain", "drain P2P|drain", 1)
	}},
	{"clocks_throttle_reasons.hw_power_brake_slowdown", throttledBy("power brake")},
	{"clocks_throttle_reasons.hw_thermal_slowdown", throttledBy("hardware thermal")},
	{"ecc.errors.uncorrected.volatile.total", func(d devices.Status) string {
		if n, known := d.Extra["ecc_uncorrected_errors"]; known {
			return strconv.Itoa(int(n))
		}
		return ""
	}},
}

func labelAs(name string, words row) func(devices.Status) string {
	return func(d devices.Status) string { return words[d.Labels[name]] }
}

func throttledBy(reason string) func(devices.Status) string {
	return func(d devices.Status) string {
		reasons, known := d.Labels["throttle_reasons"]
		if !known {
			return ""
		} else if strings.Contains(reasons, reason) {
			return "Active"
		}
		return "Not Active"
	}
}

// matches takes "" for a missing reading, "*" for anything, and "|" between alternatives.
func matches(expected, printed string) bool {
	if strings.HasPrefix(printed, "[") || printed == notAvailable {
		printed = ""
	}
	for choice := range strings.SplitSeq(expected, "|") {
		if choice == "*" || strings.EqualFold(choice, printed) {
			return true
		}
	}
	return false
}

func compareHealth(t *testing.T) {
	var v verdict
	snapshot := list(t)
	for _, signal := range signals {
		// One at a time, because an older nvidia-smi refuses a whole query for one field that it lacks.
		rows, err := querySMI("gpu", "index", signal.field)
		if err != nil {
			t.Logf("not compared: %s: %v", signal.field, err)
			continue
		}
		for _, r := range rows {
			d := testrig.Device(t, snapshot, "cuda:"+r["index"])
			expected := signal.expect(d)
			v.note(matches(expected, r[signal.field]), "%s %s: devtop %q, nvidia-smi %q", d.ID, signal.field, expected, r[signal.field])
		}
	}
	v.note(len(v.agreed)+len(v.differed) > 0, "some health fields were compared")
	v.report(t)
}

// checkWatching looks at what needs a running devtop, while a job multiplies matrices on a device.
func checkWatching(t *testing.T, id string) {
	out, err := output(runner.devtop, "record", "--count", "3", "--interval", "1s")
	if err != nil {
		t.Fatal(err)
	}
	var series []devices.Snapshot
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		series = append(series, devices.Snapshot{})
		if err := decoder.Decode(&series[len(series)-1]); err != nil {
			t.Fatal(err)
		}
	}
	first, last := series[1], series[len(series)-1]
	before, d := testrig.Device(t, first, id), testrig.Device(t, last, id)
	var v verdict
	major, _, _ := strings.Cut(d.ComputeCapability, ".")
	if generation, _ := strconv.Atoi(major); generation >= 9 {
		sm, known := d.Extra["sm_active_percent"]
		v.note(known && sm >= 50, "%s counters: SMs active %.0f%% (known: %v) under matrix products", id, sm, known)
	} else {
		t.Logf("not compared: counters, which a card before Hopper lacks")
	}
	if joules, known := d.Extra["energy_joules"]; known {
		counted := (joules - before.Extra["energy_joules"]) / last.Time.Sub(first.Time).Seconds()
		read := (d.PowerWatts.Or(0) + before.PowerWatts.Or(0)) / 2
		v.note(counted > read/2 && counted < read*2, "%s power: from energy %.0f W, as read %.0f W", id, counted, read)
	}
	_, watched := d.Extra["xid_events"]
	t.Logf("%s is watched for Xids: %v", id, watched)
	v.report(t)
}
