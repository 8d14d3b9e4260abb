// Package account names users by uid, through NSS where the build has cgo.
package account

import (
	"os/user"
	"strconv"
	"sync"
	"time"
)

// patience bounds the wait for a directory server. The number stands in until it answers.
const patience = 200 * time.Millisecond

var (
	names  sync.Map // uid to name
	lookup = user.LookupId
)

// Name returns the user's login name, or the number if there is none. Each uid is looked up once.
func Name(uid int) string {
	name, known := names.Load(uid)
	if known {
		return name.(string)
	}
	number, done, find := strconv.Itoa(uid), make(chan struct{}), lookup
	go func() {
		defer close(done)
		if u, err := find(number); err == nil {
			names.Store(uid, u.Username)
		}
	}()
	select {
	case <-done:
	case <-time.After(patience):
	}
	name, _ = names.LoadOrStore(uid, number)
	return name.(string)
}
