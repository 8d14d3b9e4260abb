package devices

import "github.com/devtop/devtop/internal/naming"

// Find returns the snapshot's devices with these names, which are as for [System.Find].
func (s Snapshot) Find(names ...string) ([]Status, error) {
	items, err := naming.ParseList(names, typeNames)
	if err != nil {
		return nil, classified{ErrMalformedName, err.Error()}
	}
	slots, err := stateOf(s).resolveAll(items)
	var found []Status
	for _, slot := range slots {
		found = append(found, s.Devices[slot])
	}
	return found, err
}
