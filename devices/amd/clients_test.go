package amd

import (
	"fmt"
	"testing"

	bt "github.com/devtop/devtop/internal/dev/backendtest"
)

func TestASharedClientGoesToTheProcessThatUsesIt(t *testing.T) {
	type process struct {
		pid         int
		name        string
		uid, births int
	}
	for name, c := range map[string]struct {
		holders []process
		want    int
	}{
		"logind":                   {[]process{{1, "systemd", 0, 1}, {700, "systemd-logind", 0, 2}, {2100, "gnome-shell", 1000, 3}}, 2100},
		"a display server as root": {[]process{{300, "seatd", 0, 1}, {900, "Xorg", 0, 2}}, 900},
		"an unknown broker":        {[]process{{300, "opener", 0, 1}, {900, "sway", 1000, 2}}, 900},
		"PIDs that wrapped":        {[]process{{310, "python", 1000, 9}, {32000, "python", 1000, 2}}, 32000},
		"a container's first":      {[]process{{1, "python", 0, 1}, {40, "python", 0, 2}}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			tree := bt.NewTree(t)
			tree.Radeon(0, first)
			for _, p := range c.holders {
				tree.Client(p.pid, 3, 0, first, 12, "drm-memory-vram:\t4 MiB")
				tree.Write(fmt.Sprint("proc/", p.pid), bt.Files{
					"stat":   fmt.Sprintf("%d (%s) S 1 1 1 0 -1 0 0 0 0 0 5 5 0 0 20 0 1 0 %d 1000 200 0", p.pid, p.name, p.births),
					"status": fmt.Sprintf("Name:\t%s\nUid:\t%d\t0", p.name, p.uid),
				})
			}
			s := bt.Reader(t, newBackend())("hip:0")
			if len(s.Processes) != 1 || s.Processes[0].PID != c.want || s.Processes[0].MemoryBytes.Or(0) != 4*mib {
				t.Errorf("processes: %+v", s.Processes)
			}
		})
	}
}

func TestTheFdinfoOfOlderKernels(t *testing.T) {
	const head = "pdev:\t" + first + "\npasid:\t32769\nvram mem:\t4096 kB\ngtt mem:\t8 kB\ncpu mem:\t0 kB\n"
	for name, c := range map[string]struct{ node, fdinfo, want string }{
		"drawing":              {"renderD128", head + "gfx0:\t2.50%\ndma0:\t9.10%", "true 4 9.1"},
		"computing":            {"renderD128", head + "gfx0:\t1.0%\ncompute0:\t40.0%\ncompute1:\t30.0%", "false 4 70"},
		"an idle display":      {"card0", head, "true 4 0"},
		"idle, perhaps a job":  {"renderD128", head, "false 4 0"},
		"a display, no counts": {"card0", "pos:\t0", "true 0 -1"},
	} {
		t.Run(name, func(t *testing.T) {
			tree := bt.NewTree(t)
			tree.Radeon(0, first)
			tree.Open(7, 3, "/dev/dri/"+c.node, c.fdinfo)
			tree.Open(7, 4, "/dev/dri/"+c.node, c.fdinfo)
			s := bt.Reader(t, newBackend())("hip:0")
			p := s.Processes[0]
			bt.Equal(t, "graphics, MiB and load", fmt.Sprintf("%v %d %.3g", p.Graphics, p.MemoryBytes.Or(0)/mib, p.UtilizationPercent.Or(-1)), c.want)
			bt.Equal(t, "wants a second sample", s.NeedsSecond, false)
		})
	}
}
