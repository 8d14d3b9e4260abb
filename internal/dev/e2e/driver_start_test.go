//go:build linux && cgo

package e2e

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/devtop/devtop/internal/dev/testrig"
)

// together runs the subtests at once, however few cores there are, as they only sleep.
func together(t *testing.T, tests map[string]func(*testing.T)) {
	t.Parallel()
	var running sync.WaitGroup
	for name, test := range tests {
		running.Go(func() { t.Run(name, test) })
	}
	running.Wait()
}

func TestASlowOrLateDriverIsWaitedFor(t *testing.T) {
	cold := func(env, flags string, want ...string) func(*testing.T) {
		return func(t *testing.T) {
			m := testrig.Named(t, testrig.ColdServer, env)
			expect(t, m, 0, "run "+flags+" -- printenv DEVTOP_DEVICES DEVTOP_DEVICE_KEYS", append(want, "waiting for the nvidia driver", "persistence mode")...)
		}
	}
	// late starts a program with no driver. Once it has shown that, the driver loads.
	late := func(start func(*testing.T, *testrig.Machine) (shown func() string), before string) func(*testing.T) {
		return func(t *testing.T) {
			m := testrig.NewMachine(t, "NVML_STANDIN_GPUS=1").Controlled(t)
			m.Control(t, "FAULT=nodriver")
			shown := start(t, m)
			testrig.Eventually(t, "a first look", func() bool { return strings.Contains(shown(), before) })
			expectEqual(t, strings.Contains(shown(), "cuda:0"), false)
			m.Control(t)
			testrig.Eventually(t, "the GPU", func() bool { return strings.Contains(shown(), "cuda:0") })
		}
	}
	together(t, map[string]func(*testing.T){
		"20 s to start":         cold("NVML_STANDIN_HANDLE_MS=0", "", "cuda:0"),
		"2.5 s a handle":        cold("NVML_STANDIN_INIT_MS=0", "-n 8 --wait", "cuda:0,cuda:1,cuda:2,cuda:3,cuda:4,cuda:5,cuda:6,cuda:7"),
		"2.5 s a handle, named": cold("NVML_STANDIN_INIT_MS=0", "-d 3", testrig.GPUUUID(3)),
		"late for the monitor": late(func(t *testing.T, m *testrig.Machine) func() string {
			return startMonitor(t, m, 80, 24, "--interval", "1s").Screen
		}, "load"),
		"late for record": late(func(t *testing.T, m *testrig.Machine) func() string {
			return startDaemon(t, m.Command(t, "record", "--interval", "1s"))
		}, `"problems"`),
		"late for serve": late(func(t *testing.T, m *testrig.Machine) func() string {
			address := serveOn(t, m)
			return func() string {
				time.Sleep(time.Second) // as a Prometheus would
				return scrape(t, address)
			}
		}, "devtop_"),
	})
}
