package pages

import (
	"strconv"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/ui/keymap"
	"github.com/devtop/devtop/internal/ui/screen"
)

// Process is the page of one process.
type Process struct {
	sheetPage
	listed *screen.ProcessList
	// row is the process as it was last seen.
	row   screen.Row
	ended bool
}

func newProcess(list *screen.ProcessList, row screen.Row) *Process {
	p := &Process{listed: list, row: row}
	p.content = func(s *screen.State) (string, []section) { return "process", p.sections(s) }
	return p
}

func (p *Process) refresh(*Monitor) tea.Cmd {
	row, listed := p.listed.Find(p.row)
	p.row, p.ended = row, !listed
	return nil
}

// Hints implements [screen.Page].
func (*Process) Hints(*screen.State) []screen.Hint {
	return append(hints(keymap.Back, "back"), signalHints...)
}

func (p *Process) subject(*screen.State) subject {
	if p.ended {
		return subject{onProcesses: true}
	}
	return subject{onProcesses: true, processes: []screen.Row{p.row}}
}

func (p *Process) sections(s *screen.State) []section {
	row, now := p.row, s.Host().Snapshot.Time
	command := section{title: "command", wide: true}
	if p.ended {
		command.addToned("", "This process is no longer listed. These are its last readings.", screen.Warning)
	}
	command.add("", screen.ColumnCommand.Cell(row, now))

	process := section{title: "process"}
	process.add("pid", strconv.Itoa(row.PID))
	process.add("user", row.User.Or(screen.Unknown))
	if row.ParentPID != 0 {
		process.add("parent", strconv.Itoa(row.ParentPID))
	}
	if !row.Started.IsZero() {
		process.add("started", units.Clock(row.Started, now)+", "+screen.ColumnTime.Cell(row, now)+" ago")
	}
	process.add("container", row.Container)
	process.add("pod", row.Pod)
	process.add("Slurm job", row.SlurmJob)

	use := section{title: "use"}
	if !screen.IsCPU(row.Device) {
		use.add("device", row.Device.ID)
		use.add("GPU memory", screen.Bytes(row.MemoryBytes))
		use.add("GPU load", screen.Number(row.UtilizationPercent, "%"))
	}
	if row.Graphics {
		use.add("kind", "graphics only")
	}
	use.add("CPU", screen.Number(row.CPUPercent, "%"))
	use.add("RAM", screen.Bytes(row.HostMemoryBytes))
	return []section{command, process, use}
}
