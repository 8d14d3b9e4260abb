package meter

import (
	"bytes"
	"encoding/json"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/host/self"
)

const (
	// LookTimeout is how long a reading may take: a driver without persistence mode needs seconds for each GPU.
	LookTimeout = time.Minute
	// A job that ends within the shortest pause costs no reading.
	shortestPause, longestPause = 3 * time.Second, time.Minute
)

// Pause returns the time until the next reading for a lock of that age. Readings come sooner at first,
// so that a short job is observed too.
func Pause(age time.Duration) time.Duration { return min(max(age, shortestPause), longestPause) }

// Look reads the machine through a process of its own, so that the caller never loads a driver.
// The channel gets the snapshot, or nil, once that process has gone: a hung driver is left with one.
func Look(locks *lockfile.Dir) <-chan *devices.Snapshot {
	result := make(chan *devices.Snapshot, 1)
	go func() {
		var out bytes.Buffer
		cmd := self.Reader.Command(locks.Path())
		cmd.Stdout, cmd.WaitDelay = &out, time.Second
		snapshot := new(devices.Snapshot)
		if cmd.Start() == nil {
			timeout := time.AfterFunc(LookTimeout, func() { _ = cmd.Process.Kill() })
			_ = cmd.Wait() // what it printed says how it went
			timeout.Stop()
		}
		if json.Unmarshal(out.Bytes(), snapshot) != nil {
			snapshot = nil
		}
		result <- snapshot
	}()
	return result
}
