//go:build linux && cgo

package icd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/devtop/devtop/devices"
	bt "github.com/devtop/devtop/internal/dev/backendtest"
	"github.com/devtop/devtop/internal/dev/testrig"
	"github.com/devtop/devtop/internal/naming/mask"
)

// The made-up API's drivers are the words in this variable, and each does as it is called.
const driversVariable = "TEST_DRIVERS"

var madeUp = API{
	Type: devices.OpenGL, Name: "Test", Loaders: []string{"libc.so.6"}, Drivers: madeUpDrivers,
	Isolate: func(driver, _ string) ([]string, error) { return []string{driversVariable + "=" + driver}, nil },
	Enumerate: func(*Library) (listing Listing, err error) {
		for _, driver := range madeUpDrivers() {
			fmt.Println("chatter")
			switch {
			case driver == "crash", driver == "jealous" && len(madeUpDrivers()) > 1:
				_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
			case driver == "hang":
				_ = os.WriteFile(filepath.Join(os.Getenv("TEST_PIDS"), fmt.Sprint(os.Getpid())), nil, 0o644)
				time.Sleep(time.Hour)
			case driver == "fail":
				return listing, errors.New("out of memory")
			case driver != "empty":
				listing.Devices = append(listing.Devices, Device{Name: driver + os.Getenv(mask.CUDA), Kind: CPU})
			}
		}
		return listing, nil
	},
}

var unloadable = API{Type: devices.Metal, Name: "Test", Loaders: []string{"libnone.so.1"}, LoaderPackage: "libnone1"}

func madeUpDrivers() []string { return strings.Fields(os.Getenv(driversVariable)) }

func init() {
	serveIfChild(madeUp)
	serveIfChild(unloadable)
}

func outcome(infos []devices.Info, err error) string {
	var names []string
	for _, info := range infos {
		names = append(names, info.Name)
	}
	return fmt.Sprint(names, " ", err)
}

func TestAFaultyDriverCostsOnlyItsOwnDevices(t *testing.T) {
	t.Setenv(mask.CUDA, "must not reach the drivers")
	for drivers, want := range map[string]string{
		"b a":       "[b a] <nil>",
		"a crash b": "[a b] the driver crash crashed",
		"fail a":    "[a] the driver fail failed: out of memory",
		"a jealous": "[a jealous] the Test loader crashed",
		"empty":     "[] not present: the Test drivers found no device: empty",
	} {
		t.Setenv(driversVariable, drivers)
		b := &backend{api: madeUp, splitTimeout: time.Minute, timeout: time.Minute}
		bt.Equal(t, drivers, outcome(b.Probe(t.Context())), want)
	}
}

func TestASlowLoaderThatAnswersIsBelieved(t *testing.T) {
	t.Setenv(driversVariable, "b a")
	b := &backend{api: madeUp, timeout: time.Minute}
	bt.Equal(t, "outcome", outcome(b.Probe(t.Context())), "[b a] <nil>")
}

func TestHungChildrenEndWithTheProbe(t *testing.T) {
	pids := t.TempDir()
	t.Setenv("TEST_PIDS", pids)
	t.Setenv(driversVariable, "hang")
	ctx, cancel := context.WithCancel(t.Context())
	probed := make(chan error)
	go func() {
		_, err := (&backend{api: madeUp, timeout: time.Minute}).Probe(ctx)
		probed <- err
	}()
	var hung []os.DirEntry
	testrig.Eventually(t, "both children to hang", func() bool { hung, _ = os.ReadDir(pids); return len(hung) == 2 })
	cancel()
	if err := <-probed; err == nil || errors.Is(err, devices.ErrAbsent) {
		t.Errorf("Probe's error is %v", err)
	}
	for _, pid := range hung {
		testrig.Eventually(t, "the child to end", func() bool { _, err := os.Stat("/proc/" + pid.Name()); return err != nil })
	}
}

func TestAMissingLoaderIsAnAbsenceThatNamesItsPackage(t *testing.T) {
	_, err := unloadable.Backend().Probe(t.Context())
	if !errors.Is(err, devices.ErrAbsent) || !strings.Contains(err.Error(), "libnone1") {
		t.Error(err)
	}
}

func TestKeysDoNotDependOnTheAPI(t *testing.T) {
	bt.OnTree(t, func(t *testing.T, tree bt.Tree) {
		tree.Card(0, "0000:00:02.0", "8086:9b41", "i915", nil)
		tree.Xe(1, "0000:03:00.0")
		tree.Radeon(2, "0002:c1:00.0")
		uuid := [16]byte{0xab, 15: 1}
		for _, c := range []struct {
			want  string
			found []Device
		}{
			{"0000:65:00.0", []Device{{Kind: GPU, Address: "0000:65:00.0", UUID: uuid}}},
			{"0002:c1:00.0", []Device{{Kind: GPU, VendorID: 0x1002, Address: "c1:00.0"}}},
			{"0002:c1:00.0", []Device{{Kind: GPU, VendorID: 0x1002}}},
			{"0000:03:00.0", []Device{{Kind: GPU, VendorID: 0x8086, DeviceID: 0xe20b}}},
			{"", []Device{{Kind: GPU, VendorID: 0x8086}}}, // either of two
			{"", []Device{{Kind: CPU, VendorID: 0x1002, UUID: uuid}}},
			{"igpu", []Device{{Kind: GPU, VendorID: 0x13b5, Integrated: true}}},
			{"cuda:0", []Device{{Kind: GPU, VendorID: 0x10de, Integrated: true}}},
			{"GPU-ab000000-0000-0000-0000-000000000001", []Device{{Kind: GPU, VendorID: 0x10de, UUID: uuid}}},
			{"", []Device{{Kind: GPU, UUID: uuid}, {Kind: GPU, UUID: uuid}}},
		} {
			bt.Equal(t, fmt.Sprintf("the key of %+v", c.found), identify(c.found)[0].Key, c.want)
		}
	})
}
