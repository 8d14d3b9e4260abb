package screen

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/devtop/devtop/devices"
)

// Row is a process on one device, or a whole group.
type Row struct {
	// Process holds a group's sums in a group's row, and Device is then its first.
	*devices.Process
	Device *devices.Status
	// Branch is the drawing that leads to it in the tree.
	Branch string
	place  int // of the device in the snapshot
	// members is set in a group's row, and devices if it has several.
	members []Row
	devices string
}

type rowID struct {
	identity
	device string
}

// id is that of a group's first process, so that the cursor stays when the groups are taken apart.
func (r Row) id() rowID {
	if len(r.members) > 0 {
		r = r.members[0]
	}
	return rowID{identity{r.PID, r.Birth}, r.Device.Key}
}

func (r Row) has(id rowID) bool {
	return r.id() == id || slices.ContainsFunc(r.members, func(m Row) bool { return m.id() == id })
}

// Is reports whether two rows, which may be from different snapshots, are one process on one device.
func (r Row) Is(other Row) bool { return r.id() == other.id() }

// Members returns the processes of a group's row, or else the row itself.
func (r Row) Members() []Row {
	if r.members != nil {
		return r.members
	}
	return []Row{r}
}

// On reports whether the row has a process on a device.
func (r Row) On(d *devices.Status) bool {
	return r.Device.Key == d.Key || slices.ContainsFunc(r.members, func(m Row) bool { return m.Device.Key == d.Key })
}

// Intrudes reports whether the process runs on another user's lock.
func (r Row) Intrudes() bool {
	return !r.Graphics && slices.Contains(r.Device.Intruders, r.User.Or("")) || slices.ContainsFunc(r.members, Row.Intrudes)
}

func (r Row) matches(words []string) bool {
	if len(words) == 0 {
		return true
	}
	return hasWords([]string{strconv.Itoa(r.PID), r.User.Or(""), r.Device.ID, r.devices, workload(r.Process), r.Container, r.Command.Or("")}, words) ||
		slices.ContainsFunc(r.members, func(m Row) bool { return m.matches(words) })
}

// Find returns the present row of a process that was listed earlier, or else the earlier one.
func Find(snapshot *devices.Snapshot, earlier Row) (Row, bool) {
	for place := range snapshot.Devices {
		d := &snapshot.Devices[place]
		for i := range d.Processes {
			if row := (Row{Process: &d.Processes[i], Device: d, place: place}); row.Is(earlier) {
				return row, true
			}
		}
	}
	return earlier, false
}

// Programs names each program that the rows run, once and briefly: "train.py, ipykernel_launcher".
func Programs(rows []Row) string {
	var names []string
	for _, row := range rows {
		names = appendNew(names, cmp.Or(programOf(row.Command.Or("")), "an unknown program"))
	}
	return strings.Join(names, ", ")
}

// programOf returns a command's program, or for Python its script or module.
func programOf(command string) string {
	words := strings.Fields(command)
	if len(words) == 0 {
		return ""
	}
	program := filepath.Base(words[0])
	script := slices.IndexFunc(words[1:], func(word string) bool { return strings.HasSuffix(word, ".py") || word == "-m" })
	switch {
	case !strings.HasPrefix(strings.ToLower(program), "python") || script < 0:
		return program
	case words[1+script] == "-m" && 2+script < len(words):
		return words[2+script]
	}
	return filepath.Base(words[1+script])
}
