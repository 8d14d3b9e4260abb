// Package tui draws the monitor: the visible page, and the header and footer round it. Its views
// are pure: the same state and skin give the same frame.
package tui

import (
	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/screen"
)

// view is what every part of one frame is drawn from.
type view struct {
	*screen.State
	layout   screen.Frame
	all      canvas.Area
	host     *screen.Host
	snapshot *devices.Snapshot
}

// Render draws one frame of state, replacing what was on the canvas.
func Render(onto *canvas.Canvas, state *screen.State, skin *Skin) {
	v := &view{
		State: state, layout: state.Frame(), host: state.Host(), snapshot: &state.Host().Snapshot,
		all: onto.Reset(state.Width, state.Height, &skin.palette),
	}
	v.header()
	v.problems()
	v.Page().Draw(v.all.Sub(v.layout.Body), state)
	v.timeline()
	v.footer()
}
