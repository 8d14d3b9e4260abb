package devices_test

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/claim/lockfile"
)

// The test plays the keeper, so that it decides when a deleted lease is put back.
func TestALeaseThatWasEndedIsNeverPutBack(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*devices.System, *devices.Lock) error{
		"Unlock": func(s *devices.System, _ *devices.Lock) error { return errorOf(s.Unlock(t.Context())) },
		"Unlock by id": func(s *devices.System, l *devices.Lock) error {
			return errorOf(s.Unlock(t.Context(), "q"+l.Claim.ID[:6]))
		},
		"Release": func(_ *devices.System, l *devices.Lock) error { return l.Release() },
	} {
		for _, deletedFirst := range []bool{true, false} {
			h := newHost(t, gpus(1))
			s, locks := h.open(), lockfile.At(h.locks())
			lock := ok(s.Acquire(t.Context(), devices.Request{Lease: time.Hour}))
			backup := locks.BackUp(ok(locks.Scan(lockfile.Lease))[0])
			restored := make(chan error, 1)
			restore := func() {
				err := errorOf(backup.Restore(time.Now()))
				backup.Close()
				restored <- err
			}
			if deletedFirst {
				must(os.RemoveAll(h.locks()))
				time.AfterFunc(100*time.Millisecond, restore)
				must(end(s, lock))
			} else {
				must(end(s, lock))
				must(os.RemoveAll(h.locks()))
				restore()
			}
			must(<-restored)
			if left := ok(locks.Scan(lockfile.Lease)); len(left) > 0 {
				t.Errorf("%s, deleted first: %v: the lease is back", name, deletedFirst)
			}
		}
	}
}

func TestUnlockDoesNotSucceedWhileADeletedLeaseCanComeBack(t *testing.T) {
	t.Parallel()
	h := newHost(t, gpus(1))
	s, locks := h.open(), lockfile.At(h.locks())
	ok(s.Acquire(t.Context(), devices.Request{Lease: time.Hour}))
	defer locks.BackUp(ok(locks.Scan(lockfile.Lease))[0]).Close()
	must(os.RemoveAll(h.locks()))
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	fails(t, errorOf(s.Unlock(ctx)), context.DeadlineExceeded)
}
