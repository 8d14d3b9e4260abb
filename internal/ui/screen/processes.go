package screen

import (
	"slices"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/ui/column"
	"github.com/devtop/devtop/internal/usage"
)

// ProcessList is the process table: those on the accelerators, or the host's if the CPU is selected.
type ProcessList struct {
	List[Row]
	Choices
	// Total counts the processes before filtering, and Unlisted the devices that cannot list theirs.
	Total, Unlisted int
	OfHost          bool
	Tree            bool
	Users           []*usage.UserTotal
	// HasCursor says that the cursor is in this table, and not on the devices.
	HasCursor bool

	columns []string
	// otherOrder is that of the host's processes while the accelerators' are listed, and the other way round.
	otherOrder Order
	followed   rowID
}

// NewProcessList returns an empty table with the named columns, or with all if there are no names.
func NewProcessList(names []string) ProcessList {
	if len(names) == 0 {
		names = column.Names()
	}
	return ProcessList{columns: names, Choices: Choices{Order: Order{Column: column.GPUMemory}}, otherOrder: Order{Column: column.CPU}}
}

// Absence says why the table has no rows.
func (l *ProcessList) Absence() string {
	switch {
	case l.Total > 0:
		return "no process matches the filter"
	case l.Unlisted > 0 && l.OfHost:
		return "the host's processes are not listed"
	case l.Unlisted > 0:
		return "processes cannot be listed on " + text.Count(l.Unlisted, "device")
	}
	return "no processes"
}

// Rebuild makes the table anew, after a change of snapshot, filter or order.
func (l *ProcessList) Rebuild(s *State) {
	if len(l.Rows) > 0 {
		l.followed = l.Selected().id()
	}
	if d := s.Device(); l.OfHost != (d != nil && IsCPU(d)) {
		l.OfHost = !l.OfHost
		l.Order, l.otherOrder = l.otherOrder, l.Order
	}
	l.collect(s.Host())
	l.Users = usage.UsersOfHost(&s.Host().Snapshot)
	SortProcesses(l.Rows, &s.Host().Snapshot, l.Order)
	if l.Tree {
		l.Rows = asTree(l.Rows)
	}
	if l.HasCursor {
		l.Follow(func(r Row) bool { return r.has(l.followed) })
	} else {
		l.Cursor = Cursor{}
	}
}

// collect gives each group one row, unless the tree is to show every process.
func (l *ProcessList) collect(host *Host) {
	snapshot := &host.Snapshot
	clear(l.Rows) // or they would keep old snapshots alive
	l.Rows = l.Rows[:0]
	l.Total, l.Unlisted = 0, 0
	words := l.filterWords()
	add := func(row Row) {
		if row.matches(words) {
			l.Rows = append(l.Rows, row)
		}
	}
	inGroup := map[*devices.Process]bool{}
	if !l.OfHost && !l.Tree {
		for _, g := range GroupsOf(snapshot) {
			add(g.row())
			for _, member := range g.Members {
				inGroup[member.Process] = true
			}
		}
	}
	for place := range snapshot.Devices {
		d := &snapshot.Devices[place]
		if IsCPU(d) != l.OfHost {
			continue
		}
		if d.Processes == nil {
			l.Unlisted++
		}
		l.Total += len(d.Processes)
		for i := range d.Processes {
			if !inGroup[&d.Processes[i]] {
				add(Row{Process: &d.Processes[i], Device: d, place: place})
			}
		}
	}
}

// Tagged reports whether the user has tagged a row, or any process of its group.
func (l *ProcessList) Tagged(row Row) bool {
	return len(l.tags) > 0 && slices.ContainsFunc(row.Members(), func(r Row) bool { return l.tags[r.id().identity] })
}

// ToggleTag tags the row under the cursor, or takes its tag away.
func (l *ProcessList) ToggleTag() {
	if row := l.Selected(); row.Process != nil {
		tagged := l.Tagged(row)
		for _, member := range row.Members() {
			l.setTag(member.id().identity, !tagged)
		}
	}
}

// TaggedProcesses returns the tagged processes in the table. Those that the filter hides are left out,
// so that no signal goes to a process that the user cannot see.
func (l *ProcessList) TaggedProcesses() (tagged []Row) {
	if len(l.tags) == 0 {
		return nil
	}
	for _, row := range l.Rows {
		tagged = append(tagged, row.Members()...)
	}
	return Distinct(slices.DeleteFunc(tagged, func(r Row) bool { return !l.Tagged(r) }))
}
