package backendtest

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/devtop/devtop/devices"
)

// damages are the ways in which a file can fail. Each makes something at a path that is free.
var damages = map[string]func(path string) error{
	"missing":    func(string) error { return nil },
	"empty":      func(path string) error { return os.WriteFile(path, nil, 0o644) },
	"malformed":  func(path string) error { return os.WriteFile(path, []byte("N/A \x1b[2J\xff: =-\n"), 0o644) },
	"unreadable": func(path string) error { return os.Mkdir(path, 0o755) }, // root ignores modes
	"blocking":   func(path string) error { return unix.Mkfifo(path, 0o644) },
}

// Damage breaks each file of the tree in each way. Probing must still find every device, unless the
// file is all that identifies one: it is in the device tree, or has one of the essential names. For a
// back end that has already probed, it may cost each device one reading, which must not turn into zero.
func (tree Tree) Damage(t *testing.T, open func() devices.Backend, essential ...string) {
	t.Helper()
	backend := open()
	infos := Probe(t, backend)
	var sound []map[string]devices.Reading[float64]
	for _, info := range infos {
		sound = append(sound, readings(Sample(t, backend, info)))
	}
	spare := filepath.Join(t.TempDir(), "spare")
	for _, path := range tree.files() {
		identifies := filepath.Base(filepath.Dir(path)) == "of_node" || slices.Contains(essential, filepath.Base(path))
		tree.check(os.Rename(path, spare))
		for how, damage := range damages {
			tree.check(damage(path))
			fresh := open()
			found, err := fresh.Probe(t.Context())
			checkIdentities(t, fresh, found)
			if len(found) != len(infos) && !identifies {
				t.Errorf("with %s %s, %d of %d devices are found (%v)", path, how, len(found), len(infos), err)
			}
			tree.check(fresh.Close())
			for i, info := range infos {
				checkLoss(t, info.ID+" with "+path+" "+how, sound[i], readings(Sample(t, backend, info)))
			}
			tree.check(os.RemoveAll(path))
		}
		tree.check(os.Rename(spare, path))
	}
}

func (tree Tree) files() []string {
	var paths []string
	tree.check(filepath.WalkDir(tree.Root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

func readings(s devices.Sample) map[string]devices.Reading[float64] {
	used, usedKnown := s.MemoryUsedBytes.Get()
	return map[string]devices.Reading[float64]{
		"load": s.UtilizationPercent, "memory": devices.KnownIf(float64(used), usedKnown), "temperature": s.TemperatureCelsius,
		"power": s.PowerWatts, "power limit": s.PowerLimitWatts, "fan": s.FanPercent, "clock": s.ClockMHz,
	}
}

func checkLoss(t *testing.T, what string, sound, damaged map[string]devices.Reading[float64]) {
	t.Helper()
	var changed []string
	for name, before := range sound {
		if value, known := before.Get(); !known || damaged[name] == before {
			continue
		} else if damaged[name] == devices.Known(0.0) {
			t.Errorf("%s: the %s went from %v to zero", what, name, value)
		}
		changed = append(changed, name)
	}
	if len(changed) > 1 {
		t.Errorf("%s: it cost several readings: %v", what, changed)
	}
}
