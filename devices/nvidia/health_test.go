//go:build linux && cgo

package nvidia

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/dev/backendtest"
	"github.com/devtop/devtop/internal/dev/testrig"
)

func TestAFirstBriefSampleShowsEachHealthSignal(t *testing.T) {
	if !testrig.InChild(t, "NVML_STANDIN_MACHINE=nvswitch-server") {
		return
	}
	control := controlled(t)
	for word, want := range map[string]struct{ fault, slowdown string }{
		"FAULT=": {}, "FAULT=remap-pending:0": {}, "SET=0:reasons=0x24": {},
		"FAULT=remap:0":         {fault: "row remapping failed"},
		"FAULT=recovery1:0":     {fault: "asks for a reset"},
		"FAULT=recovery2:0":     {fault: "asks for a reboot"},
		"FAULT=recovery3:0":     {fault: "asks to drain it"},
		"FAULT=recovery4:0":     {fault: "drain and reset"},
		"FAULT=recovery7:0":     {fault: "whole system"},
		"FAULT=recovery42:0":    {fault: "recovery action 42"},
		"FAULT=fabric:0":        {fault: "start Fabric Manager"},
		"FAULT=fabric-failed:0": {fault: "failed to join"},
		"FAULT=brake:0":         {slowdown: "power brake"},
		"SET=0:reasons=0x8":     {slowdown: "hardware slowdown"},
		"FAULT=hot:0":           {"3 uncorrected ECC errors", "thermal throttling"},
	} {
		control(word)
		m := probe(t)
		s := m.read(0, devices.Brief)
		if (s.Health == devices.HealthDegraded) != (want.fault != "") || !strings.Contains(s.HealthNote, want.fault) || s.Slowdown != want.slowdown {
			t.Errorf("%s: %s (%s), slowdown %q; want %+v", word, s.Health, s.HealthNote, s.Slowdown, want)
		}
		same(t, word+": its neighbour", m.read(1, devices.Brief).Health, devices.HealthOK)
	}
}

func TestAFaultThatEndsAJobIsSeenWithItsEnd(t *testing.T) {
	if !testrig.InChild(t, "NVML_STANDIN_IDLE=all") {
		return
	}
	control := controlled(t)
	control(fmt.Sprintf("PROCS=0:%d", os.Getpid()))
	m := probe(t)
	same(t, "health", m.read(0, devices.Brief).Health, devices.HealthOK)
	control("FAULT=hot:0")
	same(t, "note", m.read(0, devices.Brief).HealthNote, "thermal throttling, 3 uncorrected ECC errors")
	control()
	same(t, "health afterwards", m.read(0, devices.Brief).Health, devices.HealthOK)
}

// raise has a watching back end see an Xid on GPU 0.
func raise(t *testing.T, control func(...string), number int, words ...string) (machine, devices.Sample) {
	control(append(words, fmt.Sprintf("FAULT=xid%d:0", number))...)
	defer control(words...)
	m := probe(t)
	m.read(0, devices.Brief)
	return m, m.read(0, devices.Brief)
}

func TestXidsFollowTheCatalogue(t *testing.T) {
	if !testrig.InChild(t) {
		return
	}
	control := controlled(t)
	for words, numbers := range map[string][]int{
		"": {13, 31, 43, 45, 63, 68, 92, 94, 154}, "avoided until a reset": {48, 62, 74, 79, 95, 109, 119}, "avoided until": {54, 145, 999},
	} {
		for _, number := range numbers {
			t.Setenv("DEVTOP_LOCK_DIR", t.TempDir())
			_, seen := raise(t, control, number)
			same(t, "the last Xid", seen.Labels["last_xid"], xid(number).String())
			next := probe(t)
			for _, s := range []devices.Sample{seen, next.read(0, devices.Brief)} {
				if (s.Health == devices.HealthDegraded) != (words != "") || !strings.Contains(s.HealthNote, words) {
					t.Errorf("after Xid %d: %s (%s), want %q", number, s.Health, s.HealthNote, words)
				}
			}
			same(t, "its neighbour", next.read(1, devices.Brief).Health, devices.HealthOK)
		}
	}
}

func TestWhatEndsANote(t *testing.T) {
	if !testrig.InChild(t) {
		return
	}
	control := controlled(t)
	for name, c := range map[string]struct {
		number        int
		before, after string
		age           time.Duration
		want          devices.Health
	}{
		"nothing":                        {119, "", "", 23 * time.Hour, devices.HealthDegraded},
		"a day":                          {119, "", "", 25 * time.Hour, devices.HealthOK},
		"minutes, for an unlisted Xid":   {999, "", "", 11 * time.Minute, devices.HealthOK},
		"energy that starts again":       {119, "", "SET=0:energy=500", 0, devices.HealthOK},
		"not energy that slips back":     {119, "SET=0:energy=9000", "SET=0:energy=8000", 0, devices.HealthDegraded},
		"not energy without persistence": {119, "", "SET=0:energy=500 FAULT=no-persistence", 0, devices.HealthDegraded},
		"the end of a recovery action":   {119, "FAULT=recovery1:0", "", 0, devices.HealthOK},
	} {
		dir := t.TempDir()
		t.Setenv("DEVTOP_LOCK_DIR", dir)
		raise(t, control, c.number, c.before)
		notes, _ := os.ReadDir(dir + "/xids")
		if len(notes) != 1 || os.Chtimes(dir+"/xids/"+notes[0].Name(), time.Time{}, time.Now().Add(-c.age)) != nil {
			t.Fatalf("%s: the notes are %v", name, notes)
		}
		control(c.after)
		same(t, name, probe(t).read(0, devices.Brief).Health, c.want)
		notes, _ = os.ReadDir(dir + "/xids")
		same(t, name+": the note is gone", len(notes) == 0, c.want == devices.HealthOK)
	}
}

func TestAnXidThatCannotBeSharedStillCountsHere(t *testing.T) {
	if !testrig.InChild(t, "DEVTOP_LOCK_DIR=/dev/null/locks") {
		return
	}
	m, _ := raise(t, controlled(t), 54)
	same(t, "health", m.read(0, devices.Brief).Health, devices.HealthDegraded)
}

func TestAnEventGoesToTheGPUThatItNames(t *testing.T) {
	if !testrig.InChild(t) {
		return
	}
	m := probe(t)
	m.read(0, devices.Brief)
	m.read(1, devices.Brief)
	same(t, "owner", m.gpus[0].owner(m.gpus[1].device), m.gpus[1])
	same(t, "owner of an event that names none", m.gpus[0].owner(nil), m.gpus[0])
}

func TestNVMLIsLetGoWhileAGPUNeedsAReset(t *testing.T) {
	for _, fault := range []string{"recovery1:0", "needs-reset:0", "xid119:0"} {
		t.Run(fault, func(t *testing.T) {
			if !testrig.InChild(t, "NVML_STANDIN_GPUS=2") {
				return
			}
			control, calls := controlled(t), traced(t)
			m := probe(t)
			m.read(1, devices.Brief)
			control("FAULT=" + fault)
			m.until(0, "the fault", func(s devices.Sample) bool { return s.Health != devices.HealthOK })
			testrig.Eventually(t, "NVML to be closed", func() bool { return slices.Contains(calls(), "nvmlShutdown") })
			m.pauseFor(resetPeriod)
			backendtest.Is(t, "its neighbour's load", m.read(1, devices.Brief).UtilizationPercent, 90)
			same(t, "calls during the pause", strings.Join(calls(), " "), "")

			control("SET=0:energy=1")
			m.pauseFor(0)
			same(t, "health after the reset", m.read(0, devices.Brief).Health, devices.HealthOK)
			m.until(0, "the counters to be back", has("sm_active_percent"))
			same(t, "closed again", slices.Contains(calls(), "nvmlShutdown"), false)
		})
	}
}

func (m machine) pauseFor(d time.Duration) {
	m.session.mu.Lock()
	defer m.session.mu.Unlock()
	m.session.pausedUntil = time.Now().Add(d)
}

func TestRestClosesNVMLUnlessOpeningIsSlow(t *testing.T) {
	if !testrig.InChild(t) {
		return
	}
	control, calls := controlled(t), traced(t)
	m := probe(t)
	for _, c := range []struct {
		fault          string
		always, closes bool
	}{{"", false, true}, {"no-persistence", false, false}, {"no-persistence", true, true}} {
		control("FAULT=" + c.fault)
		backendtest.Is(t, "load", m.read(0, devices.Brief).UtilizationPercent, 95)
		same(t, "Rest", m.Rest(c.always), nil)
		same(t, fmt.Sprintf("closed in %+v", c), slices.Contains(calls(), "nvmlShutdown"), c.closes)
	}
}

func TestAGPUsFactsOutlastARestUnlessAnotherHasItsNumber(t *testing.T) {
	if !testrig.InChild(t) {
		return
	}
	control, calls := controlled(t), traced(t)
	m := probe(t)
	before := m.read(0, devices.Brief)
	same(t, "Rest", m.Rest(true), nil)
	calls()
	after := m.read(0, devices.Brief)
	same(t, "asked its name again", slices.Contains(calls(), "nvmlDeviceGetName"), false)
	same(t, "facts", fmt.Sprint(after.Info), fmt.Sprint(before.Info))

	same(t, "Rest", m.Rest(true), nil)
	control("VISIBLE=3")
	other := m.read(0, devices.Brief)
	same(t, "the same key", other.Key == before.Key, false)
	same(t, "the same address", other.PCIAddress == before.PCIAddress, false)
}
