// Package screen holds what every page of the monitor shares: the hosts, their history, what is
// selected, and the wording. The model changes it and the views only read it.
package screen

import (
	"slices"
	"strconv"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/machine/cluster"
	"github.com/devtop/devtop/internal/ui/keymap"
)

// maxIDWidth bounds the room given to device IDs, which another host may have made up.
const maxIDWidth = 12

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
	// Now is the viewer's clock when the last message came.
	Now              time.Time
	Interval         time.Duration
	ReadOnly, Remote bool
	Simulated        bool
	Keys             keymap.Keymap

	Hosts      []*Host
	HostCursor Cursor
	// Pages is a stack with the visible page last.
	Pages []Page

	Notice Phrase
	Prompt *Prompt
	Replay *Replay
	// Cluster is nil unless the monitor shows Slurm jobs.
	Cluster *Cluster
}

// Page returns the visible page.
func (s *State) Page() Page { return s.Pages[len(s.Pages)-1] }

// Host returns the selected host.
func (s *State) Host() *Host { return s.Hosts[s.HostCursor.Index] }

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
	host.MoveTo(index, len(host.Snapshot.Devices))
	host.chosen = true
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

// Cluster is the user's Slurm jobs.
type Cluster struct {
	cluster.Queue
	// Places says where each watched node is among the state's hosts.
	Places map[*cluster.Node]int
}

// Summary returns "2 running, 1 pending", or "" before the controller has answered.
func (c *Cluster) Summary() string {
	if c.Time.IsZero() {
		return ""
	}
	count := func(state string) string {
		return strconv.Itoa(len(slices.DeleteFunc(slices.Clone(c.Jobs), func(j cluster.Job) bool { return j.State != state })))
	}
	return count("RUNNING") + " running, " + count("PENDING") + " pending"
}
