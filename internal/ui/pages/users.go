package pages

import (
	"strconv"
	"strings"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/naming"
	"github.com/devtop/devtop/internal/ui/screen"
	"github.com/devtop/devtop/internal/usage"
)

// Users is the page of each user's total, the locks and the queue.
type Users struct{ sheetPage }

func newUsers() *Users { return &Users{sheetPage{content: usersContent}} }

func (*Users) keys() []key {
	return []key{{action: "users", keys: "u", help: "users, locks and queue", group: groupGeneral, hint: "users", do: toggle(newUsers)}}
}

func usersContent(s *screen.State) (string, []section) {
	return "users, locks and queue", userSections(&s.Host().Snapshot, s.Host().Titles)
}

func userSections(snapshot *devices.Snapshot, jobs map[string]string) []section {
	titled := func(id, words string) string { return strings.TrimPrefix(jobs[id]+" · "+words, " · ") }
	users := section{title: "users", wide: true}
	for _, u := range usage.UsersOfHost(snapshot) {
		summary := screen.Summary(u) + " · " + strconv.Itoa(u.Locked) + " locked · " + strconv.Itoa(u.Processes) + " running"
		if u.Waiting > 0 {
			summary += " · " + text.Count(u.Waiting, "request") + " queued"
		}
		users.add(u.Name(), summary)
	}
	locks := section{title: "locks", wide: true}
	seen := map[string]bool{}
	for i := range snapshot.Devices {
		d := &snapshot.Devices[i]
		if d.Locks == nil && !screen.IsCPU(d) && len(locks.facts) == 0 {
			locks.addToned("", "cannot be read", screen.Warning)
			break
		}
		for j := range d.Locks {
			if claim := &d.Locks[j]; !seen[claim.ID] {
				seen[claim.ID] = true
				locks.add(naming.FormatList(claim.Devices), titled(claim.ID, describeClaim(claim, snapshot)))
			}
		}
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
	if len(bookings.facts) > 0 {
		sections = append(sections, bookings)
	}
	return sections
}
