package sampler_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/sampler"
)

func Example() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	for snapshot, err := range sampler.All(ctx, sampler.Local(devices.Local(), time.Second, devices.View{})) {
		if err != nil {
			log.Print(err)
		}
		for _, d := range snapshot.Devices {
			if load, known := d.UtilizationPercent.Get(); known {
				fmt.Println(snapshot.Time, d.ID, load)
			}
		}
	}
}

func poller(t *testing.T, view devices.View) *sampler.Poller {
	dir := t.TempDir()
	system := devices.Open(devices.WithLockDir(dir+"/locks"), devices.WithStateDir(dir), devices.WithSystemDir(dir))
	t.Cleanup(func() { _ = system.Close() })
	return sampler.Local(system, time.Second, view)
}

func TestLocalKeepsToItsBeatWhateverTheReaderTakes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source, began := poller(t, devices.View{Live: true}), time.Now()
		var times []time.Duration
		for snapshot := range sampler.All(t.Context(), source) {
			if times = append(times, snapshot.Time.Sub(began)); len(times) == 4 {
				_ = source.Close()
			}
			time.Sleep(200 * time.Millisecond)
		}
		if got := fmt.Sprint(times); got != "[0s 250ms 1.25s 2.25s]" {
			t.Error(got)
		}
	})
}

func TestFocusBringsTheNextSnapshotForward(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := poller(t, devices.View{})
		first, _ := source.Next(t.Context())
		source.Focus("cpu")
		second, err := source.Next(t.Context())
		if err != nil || first.Devices[0].Processes != nil || len(second.Devices[0].Processes) == 0 || second.Time != first.Time {
			t.Errorf("%v: %d processes after %v", err, len(second.Devices[0].Processes), second.Time.Sub(first.Time))
		}
	})
}

// script is a source that gives these errors in turn, each with a snapshot that counts those left.
type script []error

func (s *script) Next(context.Context) (devices.Snapshot, error) {
	err := (*s)[0]
	*s = (*s)[1:]
	return devices.Snapshot{Version: len(*s)}, err
}

func (*script) Close() error { return nil }

func TestAllMissesNothingAndWatchKeepsTheNewest(t *testing.T) {
	gap := errors.New("gap")
	var seen []error
	for _, err := range sampler.All(t.Context(), &script{nil, gap, nil, io.EOF}) {
		seen = append(seen, err)
	}
	if !slices.Equal(seen, []error{nil, gap, nil}) {
		t.Error(seen)
	}
	synctest.Test(t, func(t *testing.T) {
		updates := sampler.Watch(t.Context(), &script{nil, gap, nil, io.EOF})
		synctest.Wait()
		newest := <-updates
		if _, more := <-updates; more || newest.Snapshot.Version != 1 {
			t.Errorf("got %+v, and more: %v", newest, more)
		}
	})
}
