package local

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/host/account"
	"github.com/devtop/devtop/internal/host/clock"
	"github.com/devtop/devtop/internal/job"
)

// dismissTimeout is longer than any waiter sleeps.
const dismissTimeout = 15 * time.Second

// cancelOthersWaiters lets root take other users' waiters out of the queue, and returns the rest of
// what was typed. A waiter is asked, and never signalled: its process may be somebody's notebook.
func (m *Machine) cancelOthersWaiters(ctx context.Context, typed []string) (rest, cancelled []string, err error) {
	if os.Geteuid() != 0 || !slices.ContainsFunc(job.Words(typed), lockfile.IsID) {
		return typed, nil, nil
	}
	for _, word := range job.Words(typed) {
		found, err := m.dismiss(ctx, word)
		switch {
		case err != nil:
			return nil, cancelled, err
		case found:
			cancelled = append(cancelled, word)
		default:
			rest = append(rest, word)
		}
	}
	return rest, cancelled, nil
}

// dismiss asks again until the waiter has gone, since it may replace its record meanwhile.
func (m *Machine) dismiss(ctx context.Context, id string) (found bool, err error) {
	locks := m.Locks()
	for began := time.Now(); lockfile.IsID(id); {
		entries, err := locks.Scan(lockfile.Wait, lockfile.Hold, lockfile.Lease)
		entries = slices.DeleteFunc(entries, func(e lockfile.Entry) bool {
			return !e.HasID(id) || e.UID == 0 || e.Granted == (e.Kind == lockfile.Wait)
		})
		if err != nil || len(entries) == 0 {
			return found, err
		}
		e, user := entries[0], account.Name(entries[0].UID)
		switch {
		case slices.ContainsFunc(entries, func(other lockfile.Entry) bool { return other.UID != e.UID || other.PID != e.PID }):
			return false, fmt.Errorf("%s is the id of more than one process; give the long id from devtop queue --json", id)
		case e.Kind != lockfile.Wait:
			return false, fmt.Errorf("%s is %s's %s, and root can cancel only a waiter; see devtop unlock --force", id, user, e.Kind)
		case time.Since(began) > dismissTimeout:
			return false, fmt.Errorf("%s has lost its turn, but goes on waiting: %s runs an older devtop", id, user)
		case !found:
			err = locks.Tell(e.UID, cmp.Or(os.Getenv("SUDO_USER"), "root")+" has taken your request "+lockfile.ShortID(e.ID)+" out of the queue")
		}
		found = true
		if err = cmp.Or(err, locks.AskToEnd(e), clock.Sleep(ctx, 100*time.Millisecond)); err != nil {
			return false, err
		}
	}
	return false, nil
}
