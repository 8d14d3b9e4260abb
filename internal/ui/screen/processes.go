package screen

import (
	"slices"
	"strings"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/ui/column"
	"github.com/devtop/devtop/internal/usage"
)

// Order is how the process table is sorted.
type Order struct {
	Column   string
	Reversed bool
}

// ProcessList is the process table: those on the accelerators, or the host's if the CPU is selected.
type ProcessList struct {
	Cursor
	Rows []Row
	// Total counts the processes before filtering, and Unlisted the devices that cannot list theirs.
	Total, Unlisted int
	OfHost          bool
	Filter          string
	Tree            bool
	Users           []*usage.UserTotal
	// HasCursor says that the cursor is in this table, and not on the devices.
	HasCursor bool

	columns                []string
	deviceOrder, hostOrder Order
	tags                   map[processID]bool
	followed               rowID
}

// NewProcessList returns an empty table with the named columns, or with all if there are no names.
func NewProcessList(names []string) ProcessList {
	if len(names) == 0 {
		names = column.Names()
	}
	return ProcessList{columns: names, tags: map[processID]bool{}, deviceOrder: Order{Column: column.GPUMemory}, hostOrder: Order{Column: column.CPU}}
}

func (l *ProcessList) order() *Order {
	if l.OfHost {
		return &l.hostOrder
	}
	return &l.deviceOrder
}

// Order returns how the table is sorted.
func (l *ProcessList) Order() Order { return *l.order() }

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

// Selected returns the row under the cursor.
func (l *ProcessList) Selected() (Row, bool) {
	if l.Index >= len(l.Rows) {
		return Row{}, false
	}
	return l.Rows[l.Index], true
}

// Select moves the cursor, which from then on follows that process.
func (l *ProcessList) Select(index int) {
	l.MoveTo(index, len(l.Rows))
	if row, ok := l.Selected(); ok {
		l.followed = row.id()
	}
}

// SortBy sorts the table by a column, or reverses it if it is sorted so already.
func (l *ProcessList) SortBy(s *State, name string) {
	order := l.order()
	*order = Order{name, order.Column == name && !order.Reversed}
	l.Rebuild(s)
}

// Rebuild makes the table anew, after a change of snapshot, filter or order.
func (l *ProcessList) Rebuild(s *State) {
	selected := s.Device()
	l.OfHost = selected != nil && IsCPU(selected)
	l.collect(s.Host())
	l.Users = usage.UsersOfHost(&s.Host().Snapshot)
	SortProcesses(l.Rows, &s.Host().Snapshot, l.Order())
	if l.Tree {
		l.Rows = asTree(l.Rows)
	}
	if !l.HasCursor {
		l.Cursor = Cursor{}
	} else if i := slices.IndexFunc(l.Rows, func(r Row) bool { return r.has(l.followed) }); i >= 0 {
		l.Index = i
	}
	l.Select(l.Index)
}

// collect gives each group one row, unless the tree is to show every process.
func (l *ProcessList) collect(host *Host) {
	snapshot := &host.Snapshot
	clear(l.Rows) // or they would keep old snapshots alive
	l.Rows = l.Rows[:0]
	l.Total, l.Unlisted = 0, 0
	words := strings.Fields(strings.ToLower(l.Filter))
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
