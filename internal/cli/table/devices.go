package table

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/machine/cluster"
	"github.com/devtop/devtop/internal/ui/column"
	"github.com/devtop/devtop/internal/ui/screen"
)

// Devices prints one row a device.
func Devices(out io.Writer, styles Styles, snapshots []devices.Snapshot, withHost bool) error {
	markSimulated(out, styles, slices.ContainsFunc(snapshots, func(s devices.Snapshot) bool { return s.Simulated != "" }))
	var rows []screen.DeviceRow
	for i := range snapshots {
		s := &snapshots[i]
		for n := range s.Devices {
			rows = append(rows, screen.DeviceRow{Status: &s.Devices[n], Snapshot: s, Wording: styles.wording()})
		}
	}
	t := screen.DeviceTable(screen.InCommand)
	if withHost {
		t = slices.Insert(t, 0, words("HOST", column.Size{Min: 5, Good: 16}, func(d screen.DeviceRow) string { return d.Snapshot.Host }))
	}
	return write(out, styles, t, rows)
}

// SlurmJobs prints one row a job.
func SlurmJobs(out io.Writer, styles Styles, jobs []cluster.Job) error {
	rows := make([]screen.SlurmRow, len(jobs))
	for i := range jobs {
		rows[i] = screen.SlurmRow{Job: &jobs[i], Nodes: jobs[i].NodeList, GPUs: jobs[i].GPUs}
	}
	return write(out, styles, screen.SlurmTable(screen.InCommand), rows)
}

// Idle prints the processes that hold memory and do nothing.
func Idle(out io.Writer, styles Styles, hosts []machine.Idleness) error {
	type row struct {
		machine.IdleProcess
		host *machine.Idleness
	}
	var rows []row
	for i := range hosts {
		for _, p := range hosts[i].Idle {
			rows = append(rows, row{p, &hosts[i]})
		}
	}
	markSimulated(out, styles, slices.ContainsFunc(hosts, func(h machine.Idleness) bool { return h.Simulated != "" }))
	if len(rows) == 0 {
		_, err := fmt.Fprintln(out, "No process holds memory and does nothing.")
		return err
	}
	return write(out, styles, screen.Table[row]{
		words("HOST", column.Size{Min: 5, Good: 12}, func(r row) string { return r.host.Host }),
		words("DEVICE", column.Size{}, func(r row) string { return r.Device }),
		words("USER", column.Size{Min: 5, Good: 12}, func(r row) string { return r.User.Or("") }),
		figure("PID", 0, func(r row) string { return strconv.Itoa(r.PID) }),
		figure("MEMORY", 0, func(r row) string { return screen.Bytes(r.MemoryBytes) }),
		words("IDLE SINCE", column.Size{}, func(r row) string {
			return screen.Show(r.Since, func(since time.Time) string { return units.Since(since, r.host.Time) })
		}),
		figure("WAITING", 1, func(r row) string { return strconv.Itoa(r.Waiting) }),
		words("COMMAND", column.Size{Min: 7, Good: 16, Priority: 2}, func(r row) string { return text.Clip(r.Command.Or(""), 60) }),
	}, rows)
}
