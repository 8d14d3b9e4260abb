package screen

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/ui/column"
)

// Column is a column of the process table, under its name in the settings file.
type Column string

// The columns.
const (
	ColumnPID        Column = column.PID
	ColumnUser       Column = column.User
	ColumnDevice     Column = column.Device
	ColumnGPUMemory  Column = column.GPUMemory
	ColumnGPU        Column = column.GPU
	ColumnCPU        Column = column.CPU
	ColumnHostMemory Column = column.HostMemory
	ColumnTime       Column = column.Time
	ColumnJob        Column = column.Job
	ColumnCommand    Column = column.Command
)

// Title returns the column's heading.
func (c Column) Title() string {
	switch c {
	case ColumnGPUMemory:
		return "GPU MEM"
	case ColumnHostMemory:
		return "RAM"
	}
	return strings.ToUpper(string(c))
}

// IsAmount reports whether the column holds an amount, which sorts largest first.
func (c Column) IsAmount() bool {
	return c == ColumnGPUMemory || c == ColumnGPU || c == ColumnCPU || c == ColumnHostMemory || c == ColumnTime
}

// Cell returns what the column shows for a process.
func (c Column) Cell(row Row, now time.Time) string {
	switch c {
	case ColumnPID:
		return strconv.Itoa(row.PID)
	case ColumnUser:
		return row.User.Or(Unknown)
	case ColumnDevice:
		return cmp.Or(row.devices, row.Device.ID)
	case ColumnGPUMemory:
		return Bytes(row.MemoryBytes)
	case ColumnGPU:
		return Number(row.UtilizationPercent, "%")
	case ColumnCPU:
		return Number(row.CPUPercent, "%")
	case ColumnHostMemory:
		return Bytes(row.HostMemoryBytes)
	case ColumnTime:
		if row.Started.IsZero() {
			return Unknown
		}
		return units.Span(now.Sub(row.Started))
	case ColumnJob:
		return workload(row.Process)
	}
	return row.Command.Or("(not visible from here)")
}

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

// Compare orders two rows in the column's usual direction, with unknown amounts last.
func (c Column) Compare(a, b Row) int {
	switch c {
	case ColumnPID:
		return cmp.Compare(a.PID, b.PID)
	case ColumnDevice:
		return cmp.Compare(a.place, b.place)
	case ColumnGPUMemory:
		return largestFirst(a.MemoryBytes, b.MemoryBytes)
	case ColumnGPU:
		return largestFirst(a.UtilizationPercent, b.UtilizationPercent)
	case ColumnCPU:
		return cmp.Or(largestFirst(a.CPUPercent, b.CPUPercent), largestFirst(a.HostMemoryBytes, b.HostMemoryBytes))
	case ColumnHostMemory:
		return largestFirst(a.HostMemoryBytes, b.HostMemoryBytes)
	case ColumnTime:
		return cmp.Or(falseFirst(a.Started.IsZero(), b.Started.IsZero()), a.Started.Compare(b.Started))
	}
	return cmp.Compare(c.Cell(a, time.Time{}), c.Cell(b, time.Time{}))
}

func largestFirst[T cmp.Ordered](a, b devices.Reading[T]) int {
	x, knownX := a.Get()
	y, knownY := b.Get()
	return cmp.Or(falseFirst(!knownX, !knownY), cmp.Compare(y, x))
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

// Field is a column with the cells that it takes.
type Field struct {
	Column
	X, Width int
}

// minCommandWidth is what the command keeps before other columns give way.
const minCommandWidth = 18

// Fields lays the process columns out across width cells, without those that do not apply or fit.
func (l *ProcessList) Fields(width int) []Field {
	var fields []Field
	const cursorWidth = 1
	spare := width - cursorWidth - 1
	for _, c := range l.columns {
		ofDevice := c == ColumnDevice || c == ColumnGPUMemory || c == ColumnGPU
		if ofDevice && l.OfHost || c == ColumnJob && l.jobWidth == 0 {
			continue
		}
		fields = append(fields, Field{Column: c, Width: l.width(c)})
		spare -= l.width(c) + 1
	}
	for _, c := range []Column{ColumnHostMemory, ColumnCPU, ColumnJob, ColumnTime, ColumnGPU, ColumnUser, ColumnDevice} {
		i := slices.IndexFunc(fields, func(f Field) bool { return f.Column == c })
		if spare < 0 && i >= 0 && c != l.order().Column {
			spare += fields[i].Width + 1
			fields = slices.Delete(fields, i, i+1)
		}
	}
	gap := 1
	if spare > 3*len(fields) {
		gap, spare = 2, spare-len(fields)
	}
	x := cursorWidth
	for i := range fields {
		if fields[i].Column == ColumnCommand {
			fields[i].Width = max(fields[i].Width+spare+gap, 0)
		}
		fields[i].X = x
		x += fields[i].Width + gap
	}
	return fields
}

// width includes a cell for the mark of the sorted column.
func (l *ProcessList) width(c Column) int {
	switch c {
	case ColumnPID, ColumnGPUMemory:
		return 8
	case ColumnUser:
		return min(max(l.userWidth, 5), 14)
	case ColumnDevice:
		return max(l.deviceWidth, 7)
	case ColumnGPU:
		return 5
	case ColumnCPU, ColumnHostMemory:
		return 6
	case ColumnJob:
		return min(l.jobWidth, 16)
	case ColumnCommand:
		return minCommandWidth
	}
	return 7
}
