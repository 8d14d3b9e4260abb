package table

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/ui/column"
	"github.com/devtop/devtop/internal/ui/screen"
)

// Devices prints one row a device.
func Devices(out io.Writer, styles Styles, snapshots []devices.Snapshot, withHost bool) error {
	markSimulated(out, styles, snapshots...)
	var rows []screen.DeviceRow
	for i := range snapshots {
		rows = append(rows, screen.DeviceRows(&snapshots[i], nil)...)
	}
	for i := range rows {
		rows[i].Status = fitted(*rows[i].Status, styles.Width)
	}
	t := screen.DeviceTable(screen.InCommand)
	if !withHost {
		t = t.Without("host")
	}
	t = resized(t, map[string]column.Size{
		"HOST": {Min: 5, Good: 16}, "STATE": {Min: 10, Good: 48}, "NAME": {Min: 9, Good: 14, Priority: column.Extra},
		"TEMP": {Priority: column.Extra + 1}, "POWER": {Priority: column.Extra + 1},
	})
	return Write(out, styles, t, rows, styles.Width)
}

// fitted returns the device in fewer words where a terminal could not show them all. devtop queue has the rest.
func fitted(d devices.Status, width int) *devices.Status {
	if width < narrow {
		d.Name = screen.ShortName(d.Name)
		d.Reason = detail.ReplaceAllString(d.Reason, "")
	}
	if width < AnyWidth && len(d.Locks) > 1 {
		var total uint64
		var users []string
		for _, c := range d.Locks {
			total, users = total+c.ShareBytes, append(users, c.User)
		}
		slices.Sort(users)
		if who := strings.Join(slices.Compact(users), ", "); total > 0 {
			d.Reason = fmt.Sprintf("%d shares, %s in all: %s", len(d.Locks), units.Size(total), who)
		}
	}
	return &d
}

// detail matches what a narrow terminal can do without, such as " (2h left)".
var detail = regexp.MustCompile(` \((in \w+|\w+ left|pid \d+)\)`)
