package pages

import (
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/ui/screen"
)

const (
	// A host is asked for the user's jobs this often while some have not ended, and while none is known.
	busyWatch, idleWatch = 2 * time.Second, 15 * time.Second
	// endSlack allows for an end that is recorded some time after it happened.
	endSlack = time.Minute
)

// jobWatch follows the user's jobs on one host, for the devices' rows and the announcements.
type jobWatch struct {
	// began and listed are by the host's clock, and asked by the viewer's.
	began, listed, asked time.Time
	// holds are the ids of the user's holds and waiters. A change means that a job may have started or ended.
	holds string
	// busy says that the latest listing had jobs.
	busy     bool
	fetching atomic.Bool
	// told has the failures and divergences of that listing that have been announced.
	told map[trouble]bool
}

type trouble struct {
	id, attempt int
	failed      bool
}

// WatchJobs asks a host that has sent a snapshot for the user's jobs, if that is due. The time is the host's.
// Someone with no jobs pays for no question at the start, and for no frame later.
func (m *Monitor) WatchJobs(host *screen.Host, now time.Time) tea.Cmd {
	if host.Service == nil {
		return nil
	}
	w := m.watches[host]
	if w == nil {
		w = &jobWatch{began: now, listed: now, asked: m.Now}
		m.watches[host] = w
	}
	wait, holds := idleWatch, ownHolds(&host.Snapshot)
	if w.busy {
		wait = busyWatch
	}
	if holds == w.holds && m.Now.Sub(w.asked) < wait || w.fetching.Swap(true) {
		return nil
	}
	// A hold comes a moment before its job is listed, so a change is followed by another look soon.
	changed, wasBusy := holds != w.holds, w.busy
	w.holds, w.asked = holds, m.Now
	ctx, service, query := m.Context(), host.Service, job.Query{MaxQueued: 8, EndedSince: w.listed.Add(-endSlack)}
	return func() tea.Msg {
		defer w.fetching.Store(false)
		listing, err := machine.First(service.Jobs(ctx, query)) // the jobs page reports a fault
		if len(listing.Jobs) == 0 && !wasBusy && !changed {
			return nil
		}
		return Result(func(m *Monitor) tea.Cmd {
			host.Running = slices.DeleteFunc(slices.Clone(listing.Jobs), func(j job.Job) bool { return j.State != job.Running })
			host.Titles = map[string]string{}
			for _, j := range listing.Jobs {
				host.Titles[j.Claim] = j.Title()
			}
			if w.busy = changed || len(listing.Jobs) > 0; err != nil || m.Prompt != nil { // a prompt would hide the message
				return nil
			}
			return m.announce(host, w.untold(listing))
		})
	}
}

func ownHolds(snapshot *devices.Snapshot) string {
	var ids strings.Builder
	for i := range snapshot.Devices {
		for _, c := range snapshot.Devices[i].Locks {
			if c.Kind == devices.ClaimHold && c.User == snapshot.User {
				ids.WriteString(c.ID)
			}
		}
	}
	for i := range snapshot.Waiters {
		if w := &snapshot.Waiters[i]; w.User == snapshot.User {
			ids.WriteString(w.ID)
		}
	}
	return ids.String()
}

// untold returns what has gone wrong and has not been told. Jobs that ended before the watch began do not count.
func (w *jobWatch) untold(listing job.Listing) (messages []string) {
	told := map[trouble]bool{}
	for _, j := range listing.Jobs {
		what, words := trouble{j.ID, j.Attempts, j.State.WentWrong()}, j.Sentence()
		switch {
		case j.Ended.Or(w.began).Before(w.began):
			continue
		case what.failed:
		case j.Diverged != nil && j.State != job.Cancelled:
			words = j.Title() + " " + j.Diverged.String()
		default:
			continue
		}
		if told[what] = true; !w.told[what] {
			messages = append(messages, words)
		}
	}
	w.told, w.listed = told, listing.Time
	return messages
}

func (m *Monitor) announce(host *screen.Host, messages []string) tea.Cmd {
	if len(messages) == 0 {
		return nil
	}
	message := messages[0]
	if len(messages) > 1 {
		message = strconv.Itoa(len(messages)) + " jobs went wrong; " + message
	}
	if host.Name != "" {
		message = host.Name + ": " + message
	}
	return m.Notify(message, screen.Danger)
}
