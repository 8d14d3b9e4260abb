package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/devtop/devtop/internal/host/clock"
)

const (
	lingerTime = 50 * time.Millisecond
	// A trial has at least two faults of each kind, and one in this many grants if it is long.
	grantsPerFault = 100
)

// A fault breaks something under the running processes, and returns what mends it.
type fault func(*trial) (mend func() error, err error)

var faults = []fault{(*trial).emptyHold, (*trial).halfWrittenExclusions, (*trial).wrongMode, (*trial).deleteDirectory}

func (t *trial) lockDir() string { return t.dir + "/locks" }

// injectFaults goes through the faults in turn, as the grants mount up.
func (t *trial) injectFaults(ctx context.Context) error {
	random, every := rand.New(rand.NewPCG(t.seed, 0)), max(min(t.grants/(2*len(faults)+1), grantsPerFault), 1)
	for due := every; clock.Sleep(ctx, 10*time.Millisecond) == nil; {
		grants, _ := t.witness.counts()
		if grants < due {
			continue
		}
		t.faultEdges.Add(1)
		mend, err := faults[t.faults%len(faults)](t)
		if err != nil {
			return err
		}
		time.Sleep(t.longestFault/2 + time.Duration(random.Int64N(int64(t.longestFault/2))))
		if err := mend(); err != nil {
			return err
		}
		t.faultEdges.Add(1)
		t.faults, due = t.faults+1, grants+every
	}
	return nil
}

// faultSince reports whether a fault has been in force at any time since faultEdges had that value.
func (t *trial) faultSince(edges int64) bool { return edges%2 == 1 || t.faultEdges.Load() != edges }

func (t *trial) emptyHold() (func() error, error) {
	file, err := os.Create(t.dir + "/empty")
	if err != nil {
		return nil, err
	}
	path := t.lockDir() + "/" + strings.Repeat("a", 32) + ".hold"
	mend := func() error { return errors.Join(os.RemoveAll(path), file.Close()) }
	return mend, errors.Join(file.Chmod(0o644), unix.Flock(int(file.Fd()), unix.LOCK_EX), os.Rename(file.Name(), path))
}

func (t *trial) halfWrittenExclusions() (func() error, error) {
	path := t.dir + "/excluded.json"
	return func() error { return os.Remove(path) }, writeForAll(path, `{"version": 1, "exclu`)
}

func (t *trial) wrongMode() (func() error, error) {
	return func() error { return os.Chmod(t.lockDir(), os.ModeSticky|0o777) }, os.Chmod(t.lockDir(), 0o777)
}

// deleteDirectory deletes file by file, as rm -r does, and again if a new file got in its way.
func (t *trial) deleteDirectory() (mend func() error, err error) {
	for err = unix.ENOTEMPTY; errors.Is(err, unix.ENOTEMPTY); {
		t.witness.noteDeletion()
		err = os.RemoveAll(t.lockDir())
	}
	t.witness.noteDeletion()
	return func() error { return nil }, err
}

func writeForAll(path, content string) error {
	return errors.Join(os.WriteFile(path+"~", []byte(content), 0o644), os.Chmod(path+"~", 0o644), os.Rename(path+"~", path))
}

// leftovers is the memory that ended jobs still have on the stand-in's GPUs.
type leftovers struct {
	mu    sync.Mutex
	jobs  map[string]int // by device
	count int
}

// linger makes the devices read as in use until the function that it returns is called.
func (t *trial) linger(devices []string) (free func() error, err error) {
	change := func(by int) error {
		l := &t.leftovers
		l.mu.Lock()
		defer l.mu.Unlock()
		l.count += max(by, 0)
		for _, device := range devices {
			l.jobs[device] += by
		}
		control := ""
		for device, jobs := range l.jobs {
			if jobs > 0 {
				control += fmt.Sprintf("SET=%s:mem=20000\n", strings.TrimPrefix(device, "cuda:"))
			}
		}
		return writeForAll(t.dir+"/control", control)
	}
	return func() error { return change(-1) }, change(1)
}
