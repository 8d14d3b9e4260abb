package table

import (
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/ui/screen"
)

type idleRow struct {
	machine.IdleProcess
	host *machine.Idleness
}

var idleTable = screen.Table[idleRow]{
	words("HOST", func(r idleRow) string { return r.host.Host }),
	words("DEVICE", func(r idleRow) string { return r.Device }),
	words("USER", func(r idleRow) string { return r.User.Or("") }),
	figure("PID", func(r idleRow) string { return strconv.Itoa(r.PID) }),
	figure("MEMORY", func(r idleRow) string { return known(r.MemoryBytes, units.Size) }),
	words("IDLE SINCE", func(r idleRow) string {
		return known(r.Since, func(since time.Time) string { return units.Since(since, r.host.Time) })
	}),
	figure("WAITING", func(r idleRow) string { return strconv.Itoa(r.Waiting) }),
	words("COMMAND", func(r idleRow) string { return text.Clip(r.Command.Or(""), 60) }),
}

// Idle prints the processes that hold memory and do nothing.
func Idle(out io.Writer, styles Styles, hosts []machine.Idleness) error {
	var rows []idleRow
	var marks []devices.Snapshot
	for i := range hosts {
		marks = append(marks, devices.Snapshot{Simulated: hosts[i].Simulated})
		for _, p := range hosts[i].Idle {
			rows = append(rows, idleRow{p, &hosts[i]})
		}
	}
	if markSimulated(out, styles, marks...); len(rows) == 0 {
		_, err := fmt.Fprintln(out, "No process holds memory and does nothing.")
		return err
	}
	return Write(out, styles, idleTable, rows, AnyWidth)
}
