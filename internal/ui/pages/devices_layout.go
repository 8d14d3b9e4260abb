package pages

import (
	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/draw"
)

// Sizes of boxes, borders included.
const (
	minPaneWidth, goodPaneWidth  = 50, 76
	minPaneHeight, maxPaneHeight = 5, 16
	minProcessesHeight           = 6
)

// layout says where the parts of the devices page are. One that is not shown is empty. The boxes
// of the tight layout (Table, Focus, Processes) overlap by the border that they share.
type layout struct {
	Body canvas.Rect
	// Panes has a box for every device if there is room, with PerColumn accelerators above each other.
	Panes                   []canvas.Rect
	PerColumn               int
	Table, Focus, Processes canvas.Rect
	// HostIO has the disks and networks of a machine with no accelerator.
	HostIO canvas.Rect
	// These are the parts of the boxes that scroll.
	DeviceRows, ProcessRows canvas.Rect
}

func layOut(body canvas.Rect, count int, onProcesses bool) layout {
	l := layout{Body: body}
	if count > 0 && !l.placePanes(count-1) {
		l.placeTable(count, onProcesses)
	}
	l.DeviceRows, l.ProcessRows = draw.RowsOf(l.Table), draw.RowsOf(l.Processes)
	return l
}

// placePanes gives the CPU a pane across the top and each accelerator one below, if they fit.
// They run down the columns, so that moving down always means the next device.
func (l *layout) placePanes(accelerators int) bool {
	body := l.Body
	spare := body.H - minPaneHeight - max(minProcessesHeight, body.H/4)
	if body.W < minPaneWidth || spare < 0 {
		return false
	}
	columns, height := min(max(body.W/goodPaneWidth, 1), accelerators), 0
	cpuHeight := max(body.H*45/100, minPaneHeight)
	if accelerators > 0 {
		perColumn := func() int { return (accelerators + columns - 1) / columns }
		for ; spare/perColumn() < minPaneHeight; columns++ {
			if body.W/(columns+1) < minPaneWidth || columns >= accelerators {
				return false
			}
		}
		l.PerColumn = perColumn()
		columns = (accelerators + l.PerColumn - 1) / l.PerColumn
		height = min(spare/l.PerColumn, maxPaneHeight, max(body.H/3, minPaneHeight))
		cpuHeight = min(minPaneHeight+(spare-height*l.PerColumn)/2, height)
	}
	cpu, rest := body.CutTop(cpuHeight)
	l.Panes = append(make([]canvas.Rect, 0, accelerators+1), cpu)
	var grid canvas.Rect
	grid, l.Processes = rest.CutTop(height * l.PerColumn)
	for i := range accelerators {
		column := i / l.PerColumn
		l.Panes = append(l.Panes, grid.Column(column, columns).Row(i%l.PerColumn, min(l.PerColumn, accelerators-column*l.PerColumn)))
	}
	return true
}

// placeHostIO takes room from the CPU's pane and the processes, if they can spare it.
func (l *layout) placeHostIO() {
	const minWidth, minHeight = 72, 20
	if l.Body.W < minWidth || l.Body.H < minHeight {
		return
	}
	var rest canvas.Rect
	l.Panes[0], rest = l.Body.CutTop(l.Body.H * 32 / 100)
	l.HostIO, l.Processes = rest.CutTop(min(max(l.Body.H*27/100, 7), maxPaneHeight))
	l.ProcessRows = draw.RowsOf(l.Processes)
}

func (l *layout) placeTable(count int, onProcesses bool) {
	const tableTrim, minFocus, maxFocus = 2, 3, 9 // lines other than the shared bottom border
	body := l.Body
	processes := max(minProcessesHeight, body.H/4)
	room := body.H - tableTrim - processes
	if body.W < draw.MinBoxedWidth || room < min(count, 5) {
		if onProcesses {
			l.Processes = body
		} else {
			l.Table = body
		}
		return
	}
	focus := 0
	if body.W >= minPaneWidth && room-minFocus >= min(count, 9) {
		focus = max(minFocus, min((room-count+1)/2, maxFocus), min(body.H/8, maxFocus))
	}
	table := tableTrim + min(count, room-focus)
	l.Table, _ = body.CutTop(table + 1)
	if focus > 0 {
		l.Focus = canvas.Rect{X: body.X, Y: body.Y + table, W: body.W, H: focus + 1}
	}
	_, l.Processes = body.CutTop(table + focus)
}
