package usage

import (
	"cmp"
	"slices"

	"github.com/devtop/devtop/devices"
)

// UserLocks is what one user has on several hosts together. A user is known by name, since uids may differ.
type UserLocks struct {
	User  string   `json:"user"`
	Hosts []string `json:"hosts"`
	// Locked and Booked count devices, each once. Waiting counts requests.
	Locked  int `json:"locked_devices"`
	Booked  int `json:"booked_devices"`
	Waiting int `json:"waiting_requests"`
}

// LocksByUser adds up the hosts' locks, bookings and queues, the largest user first.
func LocksByUser(snapshots []devices.Snapshot) []UserLocks {
	totals := []UserLocks{}
	of := func(user, host string) *UserLocks {
		i := slices.IndexFunc(totals, func(l UserLocks) bool { return l.User == user })
		if i < 0 {
			i, totals = len(totals), append(totals, UserLocks{User: user})
		}
		if !slices.Contains(totals[i].Hosts, host) {
			totals[i].Hosts = append(totals[i].Hosts, host)
		}
		return &totals[i]
	}
	for _, s := range snapshots {
		for _, u := range UsersOfHost(&s) {
			if u.Locked+u.Waiting > 0 {
				total := of(u.User, s.Host)
				total.Locked, total.Waiting = total.Locked+u.Locked, total.Waiting+u.Waiting
			}
		}
		counted := map[[2]string]bool{}
		for _, b := range s.Bookings {
			for _, id := range b.Devices {
				if !counted[[2]string{b.User, id}] {
					counted[[2]string{b.User, id}] = true
					of(b.User, s.Host).Booked++
				}
			}
		}
	}
	slices.SortStableFunc(totals, func(a, b UserLocks) int { return cmp.Or(cmp.Compare(b.Locked, a.Locked), cmp.Compare(a.User, b.User)) })
	return totals
}
