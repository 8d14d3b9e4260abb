package recording

import "testing"

func FuzzDecode(f *testing.F) {
	f.Add([]byte(`{"version":1,"host":"node1","time":"2026-01-02T03:00:00Z","devices":[{"id":"cuda:0"}]}`))
	f.Fuzz(func(t *testing.T, line []byte) {
		if s, err := DecodeSnapshot(line); err == nil && (s.Version != 1 || s.Time.IsZero() || len(s.Devices) > MaxDevices) {
			t.Errorf("accepted %q", line)
		}
	})
}
