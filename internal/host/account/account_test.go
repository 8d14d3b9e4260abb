package account

import (
	"errors"
	"os/user"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func useDirectory(t *testing.T, find func(uid string) (*user.User, error)) {
	lookup = find
	names.Clear()
	t.Cleanup(func() { lookup = user.LookupId; names.Clear() })
}

func TestNameAsksTheSystem(t *testing.T) {
	// In a bubble the clock stands still while the lookup works, however loaded the machine is.
	synctest.Test(t, func(t *testing.T) {
		if got := Name(0); got != "root" {
			t.Errorf("uid 0 is %q", got)
		}
	})
}

func TestUnknownUserIsANumberAndAskedForOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var asked atomic.Int32
		useDirectory(t, func(string) (*user.User, error) { asked.Add(1); return nil, errors.New("no such user") })
		if first, second := Name(4242), Name(4242); first != "4242" || second != "4242" || asked.Load() != 1 {
			t.Errorf("got %q and %q after %d lookups", first, second, asked.Load())
		}
	})
}

func TestSlowDirectoryGivesTheNumberUntilItAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		answer := make(chan struct{})
		useDirectory(t, func(string) (*user.User, error) { <-answer; return &user.User{Username: "usera"}, nil })
		before := Name(4242)
		close(answer)
		synctest.Wait()
		if after := Name(4242); before != "4242" || after != "usera" {
			t.Errorf("got %q, then %q", before, after)
		}
	})
}

func TestAFailedLookupIsMadeAgainLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var asked atomic.Int32
		useDirectory(t, func(string) (*user.User, error) {
			if asked.Add(1) == 1 {
				return nil, errors.New("the server is down")
			}
			return &user.User{Username: "usera"}, nil
		})
		before := Name(4242)
		time.Sleep(retryAfter + time.Second)
		Name(4242)
		synctest.Wait()
		if after := Name(4242); before != "4242" || after != "usera" || asked.Load() != 2 {
			t.Errorf("got %q, then %q, after %d lookups", before, after, asked.Load())
		}
	})
}
