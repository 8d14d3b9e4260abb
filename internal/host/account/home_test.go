package account

import (
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sys/unix"
)

func failFlock(t *testing.T, err error) {
	flock = func(int, int) error { return err }
	t.Cleanup(func() { flock = unix.Flock })
}

func TestLockExcludesWhereTheFileSystemHasNoLocks(t *testing.T) {
	for _, refusal := range noLocks {
		synctest.Test(t, func(t *testing.T) {
			failFlock(t, refusal)
			path := t.TempDir() + "/lock"
			var inside, turns atomic.Int32
			var all sync.WaitGroup
			for range 10 {
				all.Go(func() {
					unlock, err := LockFile(path)
					if err != nil {
						t.Errorf("%v: %v", refusal, err)
						return
					}
					defer unlock()
					if inside.Add(1) > 1 {
						t.Errorf("%v: two holders", refusal)
					}
					time.Sleep(25 * time.Millisecond)
					inside.Add(-1)
					turns.Add(1)
				})
			}
			if all.Wait(); turns.Load() != 10 {
				t.Errorf("%v: %d turns", refusal, turns.Load())
			}
		})
	}
}

func TestALockLeftByADeadHolderIsTakenOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		failFlock(t, unix.ENOSYS)
		path, began := t.TempDir()+"/lock", time.Now()
		if err := os.Mkdir(path+".d", 0o700); err != nil {
			t.Fatal(err)
		}
		unlock, err := LockFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if unlock(); time.Since(began) < abandonedAfter {
			t.Errorf("it waited only %v", time.Since(began))
		}
	})
}

func TestOtherLockFailuresAreErrors(t *testing.T) {
	failFlock(t, unix.EIO)
	if _, err := LockFile(t.TempDir() + "/lock"); !errors.Is(err, unix.EIO) {
		t.Errorf("got %v", err)
	}
}

func TestOddHomes(t *testing.T) {
	root := t.TempDir()
	if err := os.Symlink("loop", root+"/loop"); err != nil {
		t.Fatal(err)
	}
	t.Setenv("XDG_STATE_HOME", "")
	for home, want := range map[string]string{"": "", "/dev/null": "", root + "/loop": "", root + "/new": root + "/new/.local/state/devtop"} {
		t.Setenv("HOME", home)
		if dir, err := StateDir(); dir != want || (err != nil) != (home == root+"/loop") {
			t.Errorf("HOME=%s gives %q, %v", home, dir, err)
		}
	}
}

func TestLockAcrossHostsExcludesForAsLongAsItIsHeld(t *testing.T) {
	for _, answer := range []error{nil, unix.ENOSYS} { // a flock that does nothing, and none
		synctest.Test(t, func(t *testing.T) {
			failFlock(t, answer)
			path, began := t.TempDir()+"/lock", time.Now()
			unlock, err := LockAcrossHosts(path)
			if err != nil {
				t.Fatal(err)
			}
			time.AfterFunc(3*abandonedAfter, unlock)
			second, err := LockAcrossHosts(path)
			if err != nil {
				t.Fatal(err)
			}
			if second(); time.Since(began) < 3*abandonedAfter {
				t.Errorf("with %v, a second holder came in after %v", answer, time.Since(began))
			}
		})
	}
}
