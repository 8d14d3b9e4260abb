package table

import (
	"io"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/ui/screen"
)

// Devices prints one row a device.
func Devices(out io.Writer, styles Styles, snapshots []devices.Snapshot, withHost bool) error {
	markSimulated(out, styles, snapshots...)
	var rows []screen.DeviceRow
	for i := range snapshots {
		rows = append(rows, screen.DeviceRows(&snapshots[i], nil)...)
	}
	t := screen.DeviceTable(screen.InCommand)
	if !withHost {
		t = t.Without("host")
	}
	return Write(out, styles, t, rows, AnyWidth)
}
