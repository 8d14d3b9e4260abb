// Package account names users, finds their own directories, and locks files in them.
package account

import (
	"os/user"
	"strconv"
	"sync"
	"time"
)

// timeout bounds the wait for a directory server. The number stands in until it answers.
const timeout = 200 * time.Millisecond

// retryAfter is when a failed look-up is made again, since a directory server may only have been down.
const retryAfter = time.Minute

// entry is a name, or a number that stands in until retry.
type entry struct {
	name  string
	retry time.Time
}

var (
	names  sync.Map // uid to entry
	lookup = user.LookupId
)

// Name returns the login name (through NSS where the build has cgo), or the number if there is none.
// Only a uid's first look-up is waited for.
func Name(uid int) string {
	stored, known := names.Load(uid)
	if known {
		e := stored.(entry)
		if !e.retry.IsZero() && time.Now().After(e.retry) && names.CompareAndSwap(uid, e, entry{name: e.name}) {
			start(uid)
		}
		return e.name
	}
	select {
	case <-start(uid):
	case <-time.After(timeout):
	}
	stored, _ = names.LoadOrStore(uid, entry{name: strconv.Itoa(uid)})
	return stored.(entry).name
}

func start(uid int) <-chan struct{} {
	number := strconv.Itoa(uid)
	done := make(chan struct{})
	find := lookup
	go func() {
		defer close(done)
		if u, err := find(number); err == nil {
			names.Store(uid, entry{name: u.Username})
		} else {
			names.Store(uid, entry{number, time.Now().Add(retryAfter)})
		}
	}()
	return done
}
