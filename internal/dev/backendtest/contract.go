// Package backendtest holds the contract that every back end keeps, and builds kernel trees to
// test back ends on.
package backendtest

import (
	"encoding/json"
	"errors"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/devtop/devtop/devices"
)

// Contract checks a back end that has at least one device, on the machine that the test has set up.
func Contract(t *testing.T, open func() devices.Backend) {
	t.Helper()
	backend := open()
	infos := Probe(t, backend)
	checkIdentities(t, backend, infos)

	again := Probe(t, open())
	if len(again) != len(infos) {
		t.Fatalf("a second back end finds %d devices, the first %d", len(again), len(infos))
	}
	var group sync.WaitGroup
	for i, info := range infos {
		if again[i].ID != info.ID || again[i].Key != info.Key {
			t.Errorf("%s with key %q is %s with key %q to a second back end", info.ID, info.Key, again[i].ID, again[i].Key)
		}
		group.Go(func() { checkSamples(t, backend, info) })
	}
	group.Wait()
	if linker, ok := backend.(devices.Linker); ok && len(infos) > 1 {
		first, last := Sample(t, backend, infos[0]).Info, Sample(t, backend, infos[len(infos)-1]).Info
		there, thereErr := linker.Link(t.Context(), first, last)
		back, backErr := linker.Link(t.Context(), last, first)
		if err := errors.Join(thereErr, backErr); err != nil || there.Distance != back.Distance || there.Via == "" {
			t.Errorf("links are %+v and %+v (%v), want one described path both ways", there, back, err)
		}
	}
}

// Absent checks a back end on a machine without its hardware.
func Absent(t *testing.T, backend devices.Backend) {
	t.Helper()
	infos, err := backend.Probe(t.Context())
	if len(infos) > 0 || !errors.Is(err, devices.ErrAbsent) || err.Error() == devices.ErrAbsent.Error() {
		t.Errorf("Probe = %v, %v; want nothing, and ErrAbsent with a reason", infos, err)
	}
	if err := backend.Close(); err != nil {
		t.Errorf("Close: %v", err)
	}
}

// Probe returns a back end's devices, and closes it when the test ends.
func Probe(t *testing.T, backend devices.Backend) []devices.Info {
	t.Helper()
	infos, err := backend.Probe(t.Context())
	if err != nil || len(infos) == 0 {
		t.Fatalf("Probe = %v, %v; want devices", infos, err)
	}
	t.Cleanup(func() {
		if err := backend.Close(); err != nil {
			t.Errorf("Close: %v", err)
		}
	})
	return infos
}

// Sample returns a full sample that has passed the contract's checks.
func Sample(t *testing.T, backend devices.Backend, info devices.Info) devices.Sample {
	t.Helper()
	s, err := backend.Sample(t.Context(), info, devices.Full)
	if err != nil {
		t.Fatalf("%s: %v", info.ID, err)
	}
	checkReadings(t, s)
	return s
}

// Reader probes a back end, and returns a function that samples one of its devices by ID.
func Reader(t *testing.T, backend devices.Backend) func(id string) devices.Sample {
	t.Helper()
	infos := Probe(t, backend)
	return func(id string) devices.Sample {
		t.Helper()
		i := slices.IndexFunc(infos, func(info devices.Info) bool { return info.ID == id })
		if i < 0 {
			t.Fatalf("no %s among %+v", id, infos)
		}
		return Sample(t, backend, infos[i])
	}
}

// Equal checks a plain value.
func Equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %#v, want %#v", what, got, want)
	}
}

// Layout returns each device's ID and key, as "hip:0=KEY hip:1=KEY".
func Layout(infos []devices.Info) string {
	var pairs []string
	for _, info := range infos {
		pairs = append(pairs, info.ID+"="+info.Key)
	}
	return strings.Join(pairs, " ")
}

// Is checks that a reading is known and, but for rounding, equal to want.
func Is[T int | uint64 | float64](t *testing.T, what string, reading devices.Reading[T], want T) {
	t.Helper()
	if got, known := reading.Get(); !known || math.Abs(float64(got)-float64(want)) > 1e-6 {
		t.Errorf("%s = %v (known: %v), want %v", what, got, known, want)
	}
}

// Unknown checks that a reading is unknown.
func Unknown[T any](t *testing.T, what string, reading devices.Reading[T]) {
	t.Helper()
	if got, known := reading.Get(); known {
		t.Errorf("%s = %v, want it unknown", what, got)
	}
}

func checkIdentities(t *testing.T, backend devices.Backend, infos []devices.Info) {
	t.Helper()
	_, secondary := backend.(devices.SecondaryBackend)
	ids, keys := map[string]bool{}, map[string]bool{}
	for _, info := range infos {
		if _, err := devices.Parse(info.ID); err != nil || ids[info.ID] {
			t.Errorf("the ID %q is malformed or repeated (%v)", info.ID, err)
		}
		if info.Key != "" && keys[info.Key] && !secondary {
			t.Errorf("%s repeats the key %q", info.ID, info.Key)
		}
		ids[info.ID], keys[info.Key] = true, true
	}
}

func checkSamples(t *testing.T, backend devices.Backend, info devices.Info) {
	var first devices.Sample
	var firstJSON []byte
	for _, detail := range []devices.Detail{devices.Full, devices.Brief, devices.Slow} {
		s, err := backend.Sample(t.Context(), info, detail)
		if err != nil {
			t.Errorf("%s: %v", info.ID, err)
			return
		}
		if s.ID != info.ID || s.Name == "" || info.Key != "" && s.Key != info.Key {
			t.Errorf("%s with key %q was sampled as %s with key %q and name %q", info.ID, info.Key, s.ID, s.Key, s.Name)
		}
		checkReadings(t, s)
		if firstJSON == nil {
			first = s
			firstJSON, _ = json.Marshal(s) // checkReadings reports a failure
		}
	}
	if now, _ := json.Marshal(first); string(now) != string(firstJSON) {
		t.Errorf("%s: a later sample changed an earlier one from\n%s\nto\n%s", info.ID, firstJSON, now)
	}
}

var patterns = sync.OnceValues(func() (address, name *regexp.Regexp) {
	return regexp.MustCompile(`^([0-9a-f]{4,8}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7])?$`), regexp.MustCompile(`^[a-z][a-z0-9_]*$`)
})

func checkReadings(t *testing.T, s devices.Sample) {
	t.Helper()
	address, name := patterns()
	if _, err := json.Marshal(s); err != nil {
		t.Errorf("%s: %v", s.ID, err)
	}
	if !address.MatchString(s.PCIAddress) {
		t.Errorf("%s: the PCI address %q is not in the kernel's form", s.ID, s.PCIAddress)
	}
	if load := s.UtilizationPercent.Or(0); load < 0 || load > 100 {
		t.Errorf("%s: the load is %v%%", s.ID, load)
	}
	if total := s.MemoryTotalBytes.Or(math.MaxUint64); total == 0 || s.MemoryUsedBytes.Or(0) > total {
		t.Errorf("%s: %d of %d bytes are used", s.ID, s.MemoryUsedBytes.Or(0), total)
	}
	for key, value := range s.Extra {
		if !name.MatchString(key) || strings.HasSuffix(key, "_percent") && (value < 0 || value > 100) {
			t.Errorf("%s: the extra reading %q is %v", s.ID, key, value)
		}
	}
	for _, words := range []map[string]string{s.Labels, s.Properties} {
		for key := range words {
			if !name.MatchString(key) {
				t.Errorf("%s: the name %q is not in snake_case", s.ID, key)
			}
		}
	}
	pids := map[int]bool{}
	for _, p := range s.Processes {
		if load := p.UtilizationPercent.Or(0); pids[p.PID] || load < 0 || load > 100 {
			t.Errorf("%s: process %d is repeated, or its load is %v%%", s.ID, p.PID, load)
		}
		pids[p.PID] = true
	}
}
