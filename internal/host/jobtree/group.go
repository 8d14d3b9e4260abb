// Package jobtree groups the processes on devices into jobs, and measures the trees below them.
package jobtree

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
	SlurmJob      string
	// Hold is the id of its user's hold on its device, if there is exactly one.
	Hold string
	// ParentName is the parent's program, if that is known.
	ParentName string
	// Above is the nearest ancestor that is a member too, if that is known.
	Above int
}

// Group divides members into jobs. Jobs and their members are in the order of their PIDs.
func Group(members []Member) [][]Member {
	members = slices.SortedFunc(slices.Values(members), func(a, b Member) int { return cmp.Compare(a.PID, b.PID) })
	var jobs [][]Member
	placed := make([]bool, len(members))
	for first := range members {
		if placed[first] {
			continue
		}
		job := []Member{members[first]}
		for next := 0; next < len(job); next++ {
			for i := first + 1; i < len(members); i++ {
				if !placed[i] && together(&job[next], &members[i]) {
					job, placed[i] = append(job, members[i]), true
				}
			}
		}
		slices.SortFunc(job, func(a, b Member) int { return cmp.Compare(a.PID, b.PID) })
		jobs = append(jobs, job)
	}
	return jobs
}

func together(a, b *Member) bool {
	switch {
	case a.User != b.User:
		return false
	case a.Hold != "" && b.Hold != "" && a.SlurmJob == b.SlurmJob:
		return a.Hold == b.Hold
	case a.SlurmJob != "" || b.SlurmJob != "":
		return a.SlurmJob == b.SlurmJob
	case a.PID == cmp.Or(b.Above, b.Parent) || b.PID == cmp.Or(a.Above, a.Parent):
		return true
	}
	return launchedTogether(a, b)
}

func launchedTogether(a, b *Member) bool {
	if a.Parent != b.Parent || a.Parent <= 1 && a.ParentName == "" || a.Started.Sub(b.Started).Abs() > launchSpread {
		return false
	}
	if a.ParentName == "" { // it may be a shell, so the commands must agree
		return slices.Equal(withoutRank(a.Command), withoutRank(b.Command))
	}
	return !startsAnything(a.ParentName)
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

// withoutRank returns a command's words, less those that differ between the ranks of one job.
func withoutRank(command string) []string {
	var words []string
	valueFollows := false
	for word := range strings.FieldsSeq(command) {
		isRank := strings.HasPrefix(word, "-") && strings.Contains(word, "rank") && !strings.Contains(word, "lora")
		if !isRank && !valueFollows && !strings.Contains(word, "pipe_handle=") {
			words = append(words, word)
		}
		valueFollows = isRank && !strings.Contains(word, "=")
	}
	return words
}
