// Package screen holds everything that one frame of the monitor needs: what is selected, the
// history, the wording and the geometry. The model changes it and the views only read it.
package screen

import (
	"slices"
	"time"

	"github.com/devtop/devtop/devices"
)

// maxIDWidth bounds the room given to device IDs, which another host may have made up.
const maxIDWidth = 12

// Page is what fills the screen.
type Page int

// The pages. Those from PageDetails on lie over one of the first two.
const (
	PageDevices Page = iota
	PageHosts
	PageDetails
	PageProcess
	PageUsers
	PageHelp
)

// Cursor is a position in a list that scrolls.
type Cursor struct{ Index, Top int }

func (c *Cursor) moveTo(index, length int) { c.Index = max(min(index, length-1), 0) }

func (c *Cursor) reveal(visible, length int) {
	c.Top = max(min(c.Top, c.Index, length-visible), c.Index-max(visible, 1)+1, 0)
}

// Prompt is a question on the last line.
type Prompt struct {
	Label, Value, Hint string
	// Fault is what was wrong with the last answer.
	Fault string
	// Cursor counts runes into Value. It is negative if the answer is a single key.
	Cursor int
}

// Replay is the position in a recording.
type Replay struct {
	Start, End   time.Time
	Frame, Count int
	Speed        int
	Paused       bool
	// Growing says that the end of the recording has not been read yet.
	Growing  bool
	Warnings []string
}

// State is the monitor at one moment.
type State struct {
	Width, Height int
	// Now is the viewer's clock when news last came.
	Now              time.Time
	Interval         time.Duration
	ReadOnly, Remote bool
	Simulated        bool
	Keys             Keymap
	Columns          []Column

	Hosts      []*Host
	HostCursor Cursor
	// Pages is a stack with the visible page last.
	Pages []Page
	// OnProcesses says that the cursor is in the process table.
	OnProcesses bool
	Processes   ProcessList
	// Inspected is the subject of PageProcess, as it was last seen.
	Inspected Row
	Ended     bool
	// Scroll is the first visible line of a sheet.
	Scroll int

	Notice Phrase
	Prompt *Prompt
	Replay *Replay
}

// New returns the state before any snapshot. No columns means all of them.
func New(hosts []*Host, columns []string, keys map[string][]string) *State {
	s := &State{Hosts: hosts, Keys: newKeymap(keys), Pages: []Page{PageDevices}}
	if len(hosts) > 1 {
		s.Pages[0] = PageHosts
	}
	if len(columns) == 0 {
		columns = ColumnNames()
	}
	for _, name := range columns {
		s.Columns = append(s.Columns, Column(name))
	}
	s.Processes.deviceOrder.Column, s.Processes.hostOrder.Column = ColumnGPUMemory, ColumnCPU
	return s
}

// Page returns the visible page.
func (s *State) Page() Page { return s.Pages[len(s.Pages)-1] }

// Push shows a page over the visible one.
func (s *State) Push(page Page) { s.Pages, s.Scroll = append(s.Pages, page), 0 }

// Pop goes back to the page beneath, if there is one.
func (s *State) Pop() { s.Pages, s.Scroll = s.Pages[:max(len(s.Pages)-1, 1)], 0 }

// Shows reports whether a page is visible or lies beneath the visible one.
func (s *State) Shows(page Page) bool { return slices.Contains(s.Pages, page) }

// Host returns the selected host.
func (s *State) Host() *Host { return s.Hosts[s.HostCursor.Index] }

// SelectHost moves the cursor of the overview.
func (s *State) SelectHost(index int) { s.HostCursor.moveTo(index, len(s.Hosts)) }

// Device returns the selected device, or nil before the first snapshot.
func (s *State) Device() *devices.Status {
	host := s.Host()
	if host.Index >= len(host.Snapshot.Devices) {
		return nil
	}
	return &host.Snapshot.Devices[host.Index]
}

// SelectDevice moves the cursor, which from then on follows that device.
func (s *State) SelectDevice(index int) {
	host := s.Host()
	host.moveTo(index, len(host.Snapshot.Devices))
	host.chosen = true
	if d := s.Device(); d != nil && IsCPU(d) != s.Processes.OfHost {
		s.ListProcesses()
	}
}

// Refresh brings what is derived from the selected host's snapshot up to date.
func (s *State) Refresh() {
	if !s.Shows(PageDevices) {
		return
	}
	s.ListProcesses()
	if !s.Shows(PageProcess) {
		return
	}
	i := slices.IndexFunc(s.Processes.Rows, func(r Row) bool { return r.id() == s.Inspected.id() })
	if s.Ended = i < 0; !s.Ended {
		s.Inspected = s.Processes.Rows[i]
	}
}

// Settle scrolls so that the cursors are in view.
func (s *State) Settle() {
	layout := s.Layout()
	switch s.Page() {
	case PageHosts:
		s.HostCursor.reveal(layout.HostRows.H, len(s.Hosts))
	case PageDevices:
		s.Host().reveal(layout.DeviceRows.H, len(s.Host().Snapshot.Devices))
		s.Processes.reveal(layout.ProcessRows.H, len(s.Processes.Rows))
	default:
		if s.Scroll != 0 {
			s.Scroll = max(min(s.Scroll, s.Sheet(layout.SheetLines.W).Height-layout.SheetLines.H), 0)
		}
	}
}

// Problems returns what keeps the selected host's picture from being complete.
func (s *State) Problems() []Phrase {
	var problems []Phrase
	host := s.Host()
	if trouble := s.Trouble(host); trouble.Text != "" && host.HasData() {
		problems = append(problems, trouble)
	}
	problems = append(problems, host.Faults()...)
	if s.Replay != nil {
		for _, warning := range s.Replay.Warnings {
			problems = append(problems, Phrase{warning, Warning})
		}
	}
	return problems
}
