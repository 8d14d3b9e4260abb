// Package tui draws the monitor. Its views are pure: the same state and skin give the same frame.
package tui

import (
	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/screen"
)

// view is what every part of one frame is drawn from.
type view struct {
	*screen.State
	skin     *Skin
	layout   screen.Layout
	all      canvas.Area
	host     *screen.Host
	snapshot *devices.Snapshot
}

// Render draws one frame of state, replacing what was on the canvas.
func Render(onto *canvas.Canvas, state *screen.State, skin *Skin) {
	v := &view{
		State: state, skin: skin, layout: state.Layout(), host: state.Host(), snapshot: &state.Host().Snapshot,
		all: onto.Reset(state.Width, state.Height, &skin.palette),
	}
	v.header()
	v.problems()
	switch v.Page() {
	case screen.PageHosts:
		v.hosts()
		v.table()
	case screen.PageDevices:
		v.devices()
	default:
		v.graphs()
	}
	v.sheet()
	v.timeline()
	v.footer()
}

func (v *view) devices() {
	if !v.host.HasData() {
		body := v.all.Sub(v.layout.Body)
		centre(body, v.Trouble(v.host))
		return
	}
	for i, pane := range v.layout.Panes {
		v.pane(v.all.Sub(pane), i)
	}
	v.table()
	v.focus()
	v.processes()
}
