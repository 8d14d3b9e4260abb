package cgroup

import (
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/devtop/devtop/internal/host/sysfs"
)

// mount is a part of one hierarchy. In a container, root is often the container's own group.
type mount struct {
	root        string
	dir         sysfs.Dir
	controllers []string // just "" for v2
}

var mountsByProc sync.Map // the path of /proc to []mount; a host may list thousands, and these do not change

func mounts() []mount {
	table := string(sysfs.Proc("self", "mountinfo"))
	if known, ok := mountsByProc.Load(table); ok {
		return known.([]mount)
	}
	var found []mount
	for line := range strings.Lines(string(sysfs.Read(table, nil, 4<<20))) {
		before, after, _ := strings.Cut(line, " - cgroup")
		place, kind := strings.Fields(before), strings.Fields(after)
		if len(place) < 5 || len(kind) < 2 {
			continue
		}
		m := mount{sysfs.Unescape(place[3]), sysfs.Dir(sysfs.Unescape(place[4])), strings.Split(kind[len(kind)-1], ",")}
		if below, ok := strings.CutPrefix(string(m.dir), "/sys/"); ok {
			m.dir = sysfs.Sys(below)
		}
		if strings.HasPrefix(after, "2") {
			m.controllers = []string{""}
		}
		found = append(found, m)
	}
	mountsByProc.Store(table, found)
	return found
}

// lineage returns the directories of a group and those of its ancestors that are in sight.
// Hierarchy lists the controllers that share it, as /proc/PID/cgroup does.
func lineage(controller, hierarchy, group string) (dirs []sysfs.Dir) {
	if strings.HasPrefix(group+"/", "/../") { // outside this namespace
		return nil
	}
	top, group := locate(controller, hierarchy, path.Clean("/"+group))
	for ; group != "/"; group = path.Dir(group) {
		dirs = append(dirs, top.Sub(group))
	}
	return append(dirs, top)
}

// locate returns where a hierarchy is mounted, and the group's path below that.
func locate(controller, hierarchy, group string) (top sysfs.Dir, below string) {
	for _, m := range slices.Backward(mounts()) { // a later mount covers an earlier one
		rest, inside := strings.CutPrefix(group+"/", strings.TrimSuffix(m.root, "/")+"/")
		if inside && slices.Contains(m.controllers, controller) {
			return m.dir, path.Clean("/" + rest)
		}
	}
	// RHEL 7 lists "cpuacct,cpu" and mounts "cpu,cpuacct", with a link for each.
	for _, name := range []string{hierarchy, controller, "cpu,cpuacct"} {
		if top = sysfs.Sys("fs/cgroup", name); top.Has("") {
			break
		}
	}
	return top, group
}
