package screen

import "github.com/devtop/devtop/internal/ui/canvas"

// Sizes of boxes, borders included.
const (
	minPaneWidth, goodPaneWidth  = 50, 76
	minPaneHeight, maxPaneHeight = 5, 16
	minProcessesHeight           = 6
	// Below these, borders and headings would leave no room for the devices.
	minBoxedWidth, minBoxedHeight = 24, 4
	maxProblemLines               = 2
)

// Layout says where things are. A part that is not shown has an empty rectangle. The boxes of the
// tight layout (Table, Focus, Processes) overlap by the border that they share.
type Layout struct {
	Header, Problems, Body, Timeline, Footer canvas.Rect

	// Panes has a box for every device if there is room, with PerColumn accelerators above each other.
	Panes                   []canvas.Rect
	PerColumn               int
	Table, Focus, Processes canvas.Rect
	Hosts, Graphs, Sheet    canvas.Rect

	// These are the parts of the boxes that scroll.
	DeviceRows, ProcessRows, HostRows, SheetLines canvas.Rect
}

// Layout divides the screen for the visible page.
func (s *State) Layout() Layout {
	l := Layout{Body: canvas.Rect{W: s.Width, H: s.Height}}
	if s.Height >= 3 {
		l.Header, l.Body = l.Body.CutTop(1)
	}
	if s.Height >= 5 || s.Prompt != nil {
		l.Body, l.Footer = l.Body.CutBottom(1)
	}
	if s.Replay != nil && s.Height >= 8 {
		l.Body, l.Timeline = l.Body.CutBottom(1)
	}
	if s.Page() != PageHosts && s.Height >= 10 {
		l.Problems, l.Body = l.Body.CutTop(min(len(s.Problems()), maxProblemLines))
	}
	count := len(s.Host().Snapshot.Devices)
	switch s.Page() {
	case PageHosts:
		l.placeHosts(len(s.Hosts), count)
	case PageDevices:
		if count > 0 && !l.placePanes(count-1) {
			l.placeTable(count, s.OnProcesses)
		}
		l.DeviceRows, l.ProcessRows = rowsOf(l.Table), rowsOf(l.Processes)
	default:
		l.Sheet = l.Body
		if s.Page() == PageDetails && l.Body.H >= 16 && l.Body.W >= 40 {
			l.Graphs, l.Sheet = l.Body.CutTop(l.Body.H * 42 / 100)
		}
		l.SheetLines = l.Sheet
		if Boxed(l.Sheet) {
			l.SheetLines = l.Sheet.Inset(2, 1)
		}
	}
	return l
}

// Boxed reports whether r is large enough to have a border.
func Boxed(r canvas.Rect) bool { return r.W >= minBoxedWidth && r.H >= minBoxedHeight }

// rowsOf returns the part of a table below its border and heading.
func rowsOf(table canvas.Rect) canvas.Rect {
	if !Boxed(table) {
		return table
	}
	_, rows := table.Inset(1, 1).CutTop(1)
	return rows
}

// placePanes gives the CPU a pane across the top and each accelerator one below, if they fit.
// They run down the columns, so that moving down always means the next device.
func (l *Layout) placePanes(accelerators int) bool {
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

func (l *Layout) placeTable(count int, onProcesses bool) {
	const tableTrim, minFocus, maxFocus = 2, 3, 9 // lines other than the shared bottom border
	body := l.Body
	processes := max(minProcessesHeight, body.H/4)
	room := body.H - tableTrim - processes
	if body.W < minBoxedWidth || room < min(count, 5) {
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

// placeHosts leaves room below the overview for the selected host's devices, if it can.
func (l *Layout) placeHosts(hosts, devices int) {
	const trim, minPreview = 3, 6
	l.Hosts = l.Body
	if preview := l.Body.H - hosts - trim; preview >= minPreview && l.Body.W >= minBoxedWidth && devices > 0 {
		l.Hosts, l.Table = l.Body.CutTop(hosts + trim)
		if spare := preview - devices - trim; spare >= minPreview {
			l.Table, l.Sheet = l.Table.CutTop(devices + trim)
			l.SheetLines = l.Sheet.Inset(2, 1)
		}
	}
	l.HostRows, l.DeviceRows = rowsOf(l.Hosts), rowsOf(l.Table)
}
