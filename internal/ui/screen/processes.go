package screen

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/ui/column"
	"github.com/devtop/devtop/internal/usage/peruser"
)

// Row is a process on one device.
type Row struct {
	*devices.Process
	Device *devices.Status
	// Branch is the drawing that leads to it in the tree.
	Branch string
	place  int // of the device in the snapshot
}

type rowID struct {
	pid    int
	birth  uint64
	device string
}

func (r Row) id() rowID { return rowID{r.PID, r.Birth, r.Device.Key} }

// Intrudes reports whether the process runs on another user's lock.
func (r Row) Intrudes() bool {
	return !r.Graphics && slices.Contains(r.Device.Intruders, r.User.Or(""))
}

// Order is how the process table is sorted.
type Order struct {
	Column   Column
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
	Users           []*peruser.Total
	// HasCursor says that the cursor is in this table, and not on the devices.
	HasCursor bool

	columns                          []Column
	deviceOrder, hostOrder           Order
	followed                         rowID
	userWidth, deviceWidth, jobWidth int
}

// NewProcessList returns an empty table with the named columns, or with all if there are no names.
func NewProcessList(names []string) ProcessList {
	l := ProcessList{deviceOrder: Order{Column: ColumnGPUMemory}, hostOrder: Order{Column: ColumnCPU}}
	if len(names) == 0 {
		names = column.Names()
	}
	for _, name := range names {
		l.columns = append(l.columns, Column(name))
	}
	return l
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

// Find returns the present row of a process that was listed earlier.
func (l *ProcessList) Find(earlier Row) (Row, bool) {
	if i := slices.IndexFunc(l.Rows, func(r Row) bool { return r.id() == earlier.id() }); i >= 0 {
		return l.Rows[i], true
	}
	return earlier, false
}

// Select moves the cursor, which from then on follows that process.
func (l *ProcessList) Select(index int) {
	l.MoveTo(index, len(l.Rows))
	if row, ok := l.Selected(); ok {
		l.followed = row.id()
	}
}

// SortBy sorts the table by a column, or reverses it if it is sorted so already.
func (l *ProcessList) SortBy(s *State, c Column) {
	order := l.order()
	*order = Order{c, order.Column == c && !order.Reversed}
	l.Rebuild(s)
}

// Rebuild makes the table anew, after a change of snapshot, filter or order.
func (l *ProcessList) Rebuild(s *State) {
	selected := s.Device()
	l.OfHost = selected != nil && IsCPU(selected)
	l.collect(&s.Host().Snapshot)
	l.Users = peruser.OfHost(&s.Host().Snapshot)
	order := l.Order()
	compare := func(a, b Row) int {
		result := order.Column.Compare(a, b)
		if order.Reversed {
			result = -result
		}
		if result != 0 {
			return result
		}
		return cmp.Or(cmp.Compare(a.place, b.place), cmp.Compare(a.PID, b.PID))
	}
	slices.SortFunc(l.Rows, compare)
	if l.Tree {
		l.Rows = asTree(l.Rows)
	}
	if !l.HasCursor {
		l.Cursor = Cursor{}
	} else if i := slices.IndexFunc(l.Rows, func(r Row) bool { return r.id() == l.followed }); i >= 0 {
		l.Index = i
	}
	l.Select(l.Index)
}

func (l *ProcessList) collect(snapshot *devices.Snapshot) {
	clear(l.Rows) // or they would keep old snapshots alive
	l.Rows, l.Total, l.Unlisted = l.Rows[:0], 0, 0
	l.userWidth, l.deviceWidth, l.jobWidth = 0, 0, 0
	words := strings.Fields(strings.ToLower(l.Filter))
	for place := range snapshot.Devices {
		d := &snapshot.Devices[place]
		if IsCPU(d) != l.OfHost {
			continue
		}
		if d.Processes == nil {
			l.Unlisted++
		}
		l.Total += len(d.Processes)
		l.deviceWidth = max(l.deviceWidth, min(len(d.ID), maxIDWidth))
		for i := range d.Processes {
			if row := (Row{Process: &d.Processes[i], Device: d, place: place}); row.matches(words) {
				l.Rows = append(l.Rows, row)
				l.userWidth = max(l.userWidth, len(row.User.Or("")))
				l.jobWidth = max(l.jobWidth, len(workload(row.Process)))
			}
		}
	}
}

func (r Row) matches(words []string) bool {
	if len(words) == 0 {
		return true
	}
	all := strings.ToLower(strings.Join([]string{
		ColumnPID.Cell(r, time.Time{}), r.User.Or(""), r.Device.ID, workload(r.Process), r.Container, r.Command.Or(""),
	}, " "))
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(all, word) })
}
