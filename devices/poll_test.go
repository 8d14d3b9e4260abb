package devices_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/naming"
)

// These tests run on synctest's clock, so their minutes cost nothing.

// slowly makes the first sample of each of the GPUs take that long, one after the other.
func slowly(f *fake, each time.Duration, ids ...string) *fake {
	cold := make(chan map[string]bool, 1)
	cold <- map[string]bool{}
	f.onSample = func(id string) {
		if !strings.Contains(strings.Join(ids, " "), id) {
			return
		}
		started := <-cold
		if !started[id] {
			time.Sleep(each)
		}
		started[id] = true
		cold <- started
	}
	return f
}

func healths(s *devices.System, view devices.View) string {
	var all []string
	for _, d := range ok(s.Look(context.Background(), view)).Devices[1:] {
		all = append(all, string(d.Health))
	}
	return strings.Join(all, " ")
}

func TestColdGPUsAreWaitedForWithOneLineSayingWhy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var said strings.Builder
		h := newHost(t, slowly(gpus(4), 12*time.Second, "cuda:0", "cuda:1", "cuda:2", "cuda:3"))
		s := h.openWith(devices.WithLogger(slog.New(slog.NewTextHandler(&said, nil))))
		equal(t, healths(s, devices.View{}), "ok ok ok ok")
		equal(t, strings.Count(said.String(), "\n"), 1)
		equal(t, strings.Contains(said.String(), "waiting for the fake driver to start"), true)
	})
}

func TestAChoiceOutwaitsAGPUThatIsOnlyLate(t *testing.T) {
	for late, want := range map[time.Duration]string{1900 * time.Millisecond: "cuda:1", 3 * time.Second: "cuda:1: stale"} {
		synctest.Test(t, func(t *testing.T) {
			s := newHost(t, slowly(gpus(2).change(0, busy), late, "cuda:1")).open()
			if choice, err := s.Choose(t.Context(), devices.Request{}); !strings.Contains(fmt.Sprint(ids(choice), err), want) || (err == nil) != (want == "cuda:1") {
				t.Errorf("%v late: got %s, %v", late, ids(choice), err)
			}
			time.Sleep(late)
		})
	}
}

func TestABusyGPUDoesNotHurryItsColdNeighbours(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := slowly(gpus(3), 4*time.Second, "cuda:1", "cuda:2").change(0, labelled(naming.PersistenceMode, naming.Disabled))
		equal(t, healths(newHost(t, f).open(), devices.View{}), "ok ok ok")
	})
}

func TestHungGPUsAreGivenUpOnceAndTheDriverClosedWhenTheyReturn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, wake, began := gpus(2), make(chan struct{}), time.Now()
		f.onSample = func(string) { <-wake }
		s := newHost(t, f).open()
		for range 2 {
			equal(t, healths(s, devices.View{}), "stale stale")
			equal(t, time.Since(began), time.Minute)
		}
		must(s.Close())
		equal(t, f.closed.Load(), 0)
		close(wake)
		synctest.Wait()
		equal(t, f.closed.Load(), 1)
	})
}

func TestADriverThatLoadsLateIsFound(t *testing.T) {
	for _, cause := range []error{devices.ErrAbsent, os.ErrPermission} {
		for _, live := range []bool{true, false} {
			synctest.Test(t, func(t *testing.T) {
				ours, theirs := &fake{probeErr: cause}, &fake{probeErr: cause}
				s := newHost(t, theirs).openWith(devices.WithBackend("nvidia", ours))
				equal(t, healths(s, devices.View{Live: live}), "")
				ours.samples, ours.probeErr = gpus(2).samples, nil
				theirs.samples, theirs.probeErr = cards("hip:0").samples, nil // promised a single Probe
				time.Sleep(25 * time.Second)
				equal(t, healths(s, devices.View{Live: live}), "ok ok")
			})
		}
	}
}

type flakyLinks struct {
	*fake
	asked atomic.Int32
}

func (f *flakyLinks) Link(context.Context, devices.Info, devices.Info) (devices.Link, error) {
	if f.asked.Add(1) == 1 {
		return devices.Link{}, errors.New("not yet")
	}
	return devices.Link{Via: "NVLink x4"}, nil
}

func TestAFailedLinkIsAskedAgainAndAKnownOneIsNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &flakyLinks{fake: gpus(2)}
		s := newHost(t, f).open()
		for _, want := range []int{0, 1, 1} {
			equal(t, len(ok(s.Look(t.Context(), devices.View{Focus: []string{"KEY-cuda0"}})).Devices[1].Links), want)
			time.Sleep(15 * time.Second)
		}
		equal(t, f.asked.Load(), 2)
	})
}

func TestOnlyASlowdownThatLastsIsDegraded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := gpus(1)
		s := newHost(t, f).open()
		var seen []string
		for _, slowdown := range []string{"power brake", "", "power brake", "power brake", "power brake", ""} {
			f.change(0, func(s *devices.Sample) { s.Slowdown = slowdown })
			seen = append(seen, healths(s, devices.View{}))
			time.Sleep(6 * time.Second)
		}
		equal(t, fmt.Sprint(seen), "[ok ok ok ok degraded ok]")
	})
}

func TestActingOnOneDeviceKeepsTheCPUFiguresOfProcessesOnOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newHost(t, gpus(2).change(1, func(s *devices.Sample) { s.Processes = []devices.Process{{PID: os.Getpid()}} })).open()
		ok(s.Look(t.Context(), devices.View{Live: true}))
		time.Sleep(time.Second)
		ok(s.SaveDefault(t.Context(), "0"))
		_, known := ok(s.Look(t.Context(), devices.View{Live: true})).Devices[2].Processes[0].CPUPercent.Get()
		equal(t, known, true)
	})
}

func TestAFreshLookIsNeverOneBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, wake := gpus(2), make(chan struct{})
		defer close(wake)
		var delay atomic.Int64
		f.onSample = func(id string) {
			if id == "cuda:0" {
				select {
				case <-time.After(time.Duration(delay.Load())):
				case <-wake:
				}
			}
		}
		s := newHost(t, f).open()
		scrape := func(answersIn time.Duration) (devices.Status, time.Duration) {
			delay.Store(int64(answersIn))
			time.Sleep(15 * time.Second)
			began := time.Now()
			return ok(s.Look(t.Context(), devices.View{Live: true, Fresh: true})).Devices[1], time.Since(began)
		}
		scrape(0)
		f.change(0, busy)
		slow, _ := scrape(1500 * time.Millisecond)
		equal(t, slow.UtilizationPercent, devices.Known(90.0))
		equal(t, [2]time.Duration{slow.ReadTook, time.Since(slow.ReadAt)}, [2]time.Duration{1500 * time.Millisecond, 0})

		for _, wait := range []time.Duration{2 * time.Second, 0} {
			hung, waited := scrape(time.Hour)
			equal(t, hung.Health, devices.HealthStale)
			equal(t, hung.ReadAt, slow.ReadAt)
			equal(t, waited, wait)
		}
	})
}

func TestALookTakesAsLongAsItsSlowestGPU(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := gpus(8)
		f.onSample = func(id string) {
			if time.Sleep(5 * time.Millisecond); id == "cuda:2" {
				time.Sleep(25 * time.Millisecond)
			}
		}
		s := newHost(t, f).open()
		took := func(view devices.View) time.Duration {
			time.Sleep(time.Second)
			began := time.Now()
			equal(t, healths(s, view), "ok ok ok ok ok ok ok ok")
			return time.Since(began)
		}
		healths(s, devices.View{}) // waits for the CPU's first rates
		equal(t, took(devices.View{}), 30*time.Millisecond)
		equal(t, took(devices.View{Live: true}), 30*time.Millisecond)
	})
}

func TestAGPUThatHangsUnderAMonitorCostsOnlyItsOwnRow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, wake := gpus(4), make(chan struct{})
		var hanging atomic.Bool
		var asked atomic.Int32
		f.onSample = func(id string) {
			if asked.Add(1); hanging.Load() && (id == "cuda:1" || id == "cuda:2") {
				<-wake
			}
		}
		s, live := newHost(t, f).open(), devices.View{Live: true}
		healths(s, live)
		hanging.Store(true)
		for _, wait := range []time.Duration{100 * time.Millisecond, 0, 0} {
			time.Sleep(time.Second)
			began := time.Now()
			all := ok(s.Look(t.Context(), live)).Devices
			equal(t, time.Since(began), wait)
			equal(t, all[1].ReadAt.Before(began) || all[4].ReadAt.Before(began), false)
		}
		equal(t, healths(s, live), "ok stale stale ok")

		before := asked.Load()
		close(wake)
		synctest.Wait()
		equal(t, asked.Load(), before) // a late answer starts no call
		equal(t, healths(s, live), "ok ok ok ok")
	})
}
