// Package procgroup finds the processes on devices that work together, and measures the trees below them.
// Such a process group is not the kernel's, which setpgid makes.
package procgroup

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// A launcher starts its ranks together. A notebook server or a sweep's agent does not.
const launchSpread = 30 * time.Second

// Member is a process that computes on a device.
type Member struct {
	PID, Parent   int
	User, Command string
	Started       time.Time
	Birth         uint64 // 0 if the host has no such process
	SlurmJob      string
	// Hold is the id of the hold that it runs under, if any.
	Hold string
	// ParentName is the parent's program, if that is known.
	ParentName string
	// Above is the nearest ancestor that is a member too, if that is known.
	Above int
}

// origin is what the members of one group have in common.
type origin struct {
	user, slurmJob, hold string
	parent               int
	command              string
	alone                int
}

func (m *Member) origin() origin {
	switch {
	case m.Hold != "" || m.SlurmJob != "":
		return origin{user: m.User, slurmJob: m.SlurmJob, hold: m.Hold}
	case m.hasLauncher():
		return origin{user: m.User, parent: m.Parent}
	case m.ParentName == "" && m.Parent > 1: // it may be a shell, so the commands must agree
		return origin{user: m.User, parent: m.Parent, command: withoutRank(m.Command)}
	}
	return origin{alone: m.PID}
}

func (m *Member) hasLauncher() bool { return m.ParentName != "" && !startsAnything(m.ParentName) }

// Group divides members into groups. Groups and their members are in the order of their PIDs.
func Group(members []Member) [][]Member {
	byPID := make(map[int]*Member, len(members))
	byAge := make([]*Member, len(members))
	for i := range members {
		byPID[members[i].PID], byAge[i] = &members[i], &members[i]
	}
	slices.SortFunc(byAge, func(a, b *Member) int { return cmp.Or(a.Started.Compare(b.Started), cmp.Compare(a.PID, b.PID)) })
	var groups [][]Member
	latest, groupOf := map[origin]int{}, make(map[int]int, len(members))
	for _, m := range byAge {
		from := m.origin()
		group, found := latest[from]
		found = found && (from.parent == 0 || m.Started.Sub(groups[group][0].Started) <= launchSpread)
		// Some first ranks start the others themselves.
		if above := byPID[cmp.Or(m.Above, m.Parent)]; above != nil && above.User == m.User && above.Hold == m.Hold {
			if theirs, placed := groupOf[above.PID]; placed {
				group, found = theirs, true
			}
		}
		if !found {
			group, groups = len(groups), append(groups, nil)
		}
		groups[group] = append(groups[group], *m)
		latest[from], groupOf[m.PID] = group, group
	}
	for _, group := range groups {
		slices.SortStableFunc(group, func(a, b Member) int { return cmp.Compare(a.PID, b.PID) })
	}
	slices.SortStableFunc(groups, func(a, b []Member) int { return cmp.Compare(a[0].PID, b[0].PID) })
	return groups
}

// startsAnything reports whether a program's children have nothing to do with each other.
func startsAnything(program string) bool {
	name, _, _ := strings.Cut(program, ":") // "tmux: server"
	return strings.HasPrefix(name, "jupyter") || strings.HasPrefix(name, "containerd") || slices.Contains([]string{
		"sh", "bash", "dash", "ash", "zsh", "fish", "ksh", "csh", "tcsh", "nu", "tmux", "screen", "SCREEN", "sshd", "sshd-session",
		"init", "systemd", "launchd", "tini", "docker-init", "dumb-init", "supervisord", "cron", "crond",
		"xargs", "parallel", "make", "code", "node", "devtop",
	}, name)
}

// withoutRank returns a command without the words that differ between the ranks of one group.
func withoutRank(command string) string {
	var words []string
	valueFollows := false
	for word := range strings.FieldsSeq(command) {
		isRank := strings.HasPrefix(word, "-") && strings.Contains(word, "rank") && !strings.Contains(word, "lora")
		if !isRank && !valueFollows && !strings.Contains(word, "pipe_handle=") {
			words = append(words, word)
		}
		valueFollows = isRank && !strings.Contains(word, "=")
	}
	return strings.Join(words, " ")
}
