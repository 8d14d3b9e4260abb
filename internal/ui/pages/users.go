package pages

import (
	"slices"
	"strconv"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/machine"
	"github.com/devtop/devtop/internal/naming"
	"github.com/devtop/devtop/internal/ui/screen"
	"github.com/devtop/devtop/internal/usage"
)

// usersPage is the page of each user's total, the locks and the queue.
type usersPage struct{ sheetPage }

func showUsers(m *Monitor) tea.Cmd { return toggle(m, &usersPage{sheetPage{content: usersSheet}}) }

func usersSheet(s *screen.State) sheet {
	snapshot, jobs := &s.Host().Snapshot, s.Host().Titles
	titled := func(id, words string) string { return strings.TrimPrefix(jobs[id]+" · "+words, " · ") }
	users := section{title: "users", wide: true}
	for _, u := range usage.UsersOfHost(snapshot) {
		summary := userSummary(u) + " · " + strconv.Itoa(u.Locked) + " locked · " + strconv.Itoa(u.Processes) + " running"
		if u.Waiting > 0 {
			summary += " · " + text.Count(u.Waiting, "request") + " queued"
		}
		users.add(u.Name(), summary)
	}
	locks := section{title: "locks", wide: true}
	for _, claim := range machine.Holders(*snapshot) {
		locks.add(naming.FormatList(claim.Devices), titled(claim.ID, describeClaim(&claim, snapshot)))
	}
	if len(locks.facts) == 0 && slices.ContainsFunc(screen.Accelerators(snapshot), func(d devices.Status) bool { return d.Locks == nil }) {
		locks.addToned("", "cannot be read", screen.Warning)
	}
	queue := section{title: "queue", wide: true}
	for i := range snapshot.Waiters {
		queue.add(strconv.Itoa(i+1), titled(snapshot.Waiters[i].ID, describeWaiter(&snapshot.Waiters[i], snapshot)))
	}
	sections := []section{users, locks, queue}
	for i := range sections {
		if len(sections[i].facts) == 0 {
			sections[i].addToned("", "none", screen.Muted)
		}
	}
	bookings := section{title: "bookings", wide: true}
	for i := range snapshot.Bookings {
		bookings.add(naming.FormatList(snapshot.Bookings[i].Devices), describeClaim(&snapshot.Bookings[i], snapshot))
	}
	return sheet{"users, locks and queue", append(sections, bookings)}
}

// userSummary prints a user's devices and memory: "2 GPUs 142G".
func userSummary(u *usage.UserTotal) string {
	if u.Devices == 0 {
		return "waiting"
	}
	summary := text.Count(u.Devices, "GPU")
	if memory, known := u.Memory.Get(); known {
		summary += " " + units.Size(memory)
	}
	return summary
}
