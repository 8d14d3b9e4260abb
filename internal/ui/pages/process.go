package pages

import (
	"fmt"
	"strconv"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/ui/keymap"
	"github.com/devtop/devtop/internal/ui/screen"
)

// processPage is the page of one process.
type processPage struct {
	sheetPage
	// row is the process as it was last seen.
	row   screen.Row
	ended bool
}

func newProcess(row screen.Row) *processPage {
	p := &processPage{row: row}
	p.content = p.sheet
	return p
}

func (p *processPage) refresh(m *Monitor) tea.Cmd {
	row, listed := screen.Find(&m.Host().Snapshot, p.row)
	p.row, p.ended = row, !listed
	return nil
}

func (*processPage) Hints(*screen.State) []screen.Hint {
	return signalHints(keymap.Back, "back")
}

func (p *processPage) subject(*screen.State) subject { return lastSeen(p.row, p.ended) }

func (p *processPage) sheet(s *screen.State) sheet {
	row, now := p.row, s.Host().Snapshot.Time
	command := section{title: "command", wide: true}
	if p.ended {
		command.addToned("", "This process is no longer listed. These are its last readings.", screen.Warning)
	}
	command.add("", row.CommandLine())

	process := section{title: "process"}
	process.add("pid", strconv.Itoa(row.PID))
	process.add("user", row.User.Or(screen.Unknown))
	if row.ParentPID != 0 {
		process.add("parent", strconv.Itoa(row.ParentPID))
	}
	if !row.Started.IsZero() {
		process.add("started", units.Clock(row.Started, now)+", "+row.Age(now)+" ago")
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
	workers := section{title: "workers", wide: true}
	if j, found := screen.GroupOf(&s.Host().Snapshot, row); found {
		for _, w := range j.Rank(row.PID).Workers {
			workers.add(strconv.Itoa(w.PID), fmt.Sprintf("%s · CPU %s · RAM %s · reads %s", w.Name,
				screen.Number(w.Tree.CPUPercent, "%"), screen.Bytes(w.Tree.MemoryBytes), screen.Rate(w.Tree.ReadBytesPerSecond)))
		}
	}
	return sheet{"process", []section{command, process, use, workers}}
}
