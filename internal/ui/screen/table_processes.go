package screen

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/format/wording"
	"github.com/devtop/devtop/internal/ui/column"
)

// minCommandWidth is what the command keeps before other columns give way.
const minCommandWidth = 18

// ProcessTable is the table of a snapshot's processes. Those on the selected device, if any, stand out.
// A width includes a cell for the mark of the sorted column.
func ProcessTable(snapshot *devices.Snapshot, selected *devices.Status) Table[Row] {
	dimIfOthers := func(r Row, text string) Phrase {
		if r.User.Or("") != snapshot.User {
			return Phrase{Text: text, Tone: Muted}
		}
		return Phrase{Text: text}
	}
	amount := func(name, title string, width, priority int, text func(Row) string, key func(Row) column.Key) Column[Row] {
		return Column[Row]{
			Name: name, Title: title, Right: true, LargestFirst: true, Size: column.Size{Width: width, Priority: priority},
			Cell: func(r Row) Phrase { return dimIfOthers(r, text(r)) }, Key: key,
		}
	}
	return Table[Row]{
		{
			Name: column.PID, Title: "PID", Right: true, Size: column.Size{Width: 8},
			Cell: func(r Row) Phrase { return dimIfOthers(r, strconv.Itoa(r.PID)) },
			Key:  func(r Row) column.Key { return column.Number(r.PID, true) },
		},
		{Name: column.User, Title: "USER", Max: 14, Size: column.Size{Width: 5, Priority: 2}, Cell: func(r Row) Phrase {
			cell := Phrase{Text: r.User.Or(Unknown)}
			if r.Intrudes() {
				cell.Tone = Danger
			} else if r.User.Or("") == snapshot.User {
				cell.Tone = Accent
			}
			return cell
		}},
		{
			Name: column.Device, Title: "DEVICE", Max: maxIDWidth, Size: column.Size{Width: 7, Priority: 1},
			Key: func(r Row) column.Key { return column.Number(r.place, true) },
			Cell: func(r Row) Phrase {
				cell := dimIfOthers(r, cmp.Or(r.devices, r.Device.ID))
				if selected != nil && r.On(selected) {
					cell.Tone = Accent
				}
				return cell
			},
		},
		amount(column.GPUMemory, "GPU MEM", 8, 0, func(r Row) string { return Bytes(r.MemoryBytes) },
			func(r Row) column.Key { return column.Number(r.MemoryBytes.Get()) }),
		amount(column.GPU, "GPU", 5, 3, func(r Row) string { return Number(r.UtilizationPercent, "%") },
			func(r Row) column.Key { return column.Number(r.UtilizationPercent.Get()) }),
		amount(column.CPU, "CPU", 6, 6, func(r Row) string { return Number(r.CPUPercent, "%") },
			func(r Row) column.Key { return column.Number(r.CPUPercent.Get()) }),
		amount(column.HostMemory, "RAM", 6, 7, func(r Row) string { return Bytes(r.HostMemoryBytes) },
			func(r Row) column.Key { return column.Number(r.HostMemoryBytes.Get()) }),
		amount(column.Time, "TIME", 7, 4, func(r Row) string { return r.Age(snapshot.Time) },
			func(r Row) column.Key { return column.Number(-r.Started.UnixMicro(), !r.Started.IsZero()) }),
		{
			Name: column.Job, Title: "JOB", Max: 16, Size: column.Size{Priority: 5},
			Cell: func(r Row) Phrase { return dimIfOthers(r, workload(r.Process)) },
		},
		{
			Name: column.Command, Title: "COMMAND", Size: column.Size{Width: column.Rest, Min: minCommandWidth},
			Cell: func(r Row) Phrase { return dimIfOthers(r, r.Branch+wording.Folder(r.Directory)+r.CommandLine()) },
		},
	}
}

// Age says how long the process has run.
func (r Row) Age(now time.Time) string {
	if r.Started.IsZero() {
		return Unknown
	}
	return units.Span(now.Sub(r.Started))
}

// CommandLine returns the process's command, or says why there is none.
func (r Row) CommandLine() string { return r.Command.Or("(not visible from here)") }

func workload(p *devices.Process) string {
	switch {
	case p.SlurmJob != "":
		return "slurm " + p.SlurmJob
	case p.Pod != "":
		return "pod " + p.Pod
	case p.Container != "":
		return "ctr " + p.Container
	}
	return ""
}

// SortProcesses puts rows in that order.
func SortProcesses(rows []Row, snapshot *devices.Snapshot, order Order) {
	t := ProcessTable(snapshot, nil)
	slices.SortFunc(rows, func(a, b Row) int { return cmp.Or(cmp.Compare(a.place, b.place), cmp.Compare(a.PID, b.PID)) })
	if order.Column == column.CPU {
		t.Find(column.HostMemory).Sort(rows, order.Reversed) // most of a host's processes sleep, and so tie
	}
	t.Find(order.Column).Sort(rows, order.Reversed)
}

// Layout fits the chosen columns to a line. The sorted one always shows.
func (l *ProcessList) Layout(s *State, width int) Layout[Row] {
	t := ProcessTable(&s.Host().Snapshot, s.Device()).Pick(l.columns...)
	if l.OfHost {
		t = t.Without(column.Device, column.GPUMemory, column.GPU)
	}
	t.alwaysShow(l.Order.Column)
	start, end := 1, width-1 // the cursor has the first cell
	sizes := t.measure(l.Rows)
	layout := t.place(sizes, start, end, 1)
	if spare := layout.Find(column.Command).Width - minCommandWidth; spare > 3*len(layout)+1 {
		return t.place(sizes, start, end, 2)
	}
	return layout
}
