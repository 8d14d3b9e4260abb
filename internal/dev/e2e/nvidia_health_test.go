//go:build linux && cgo

package e2e

import (
	"bufio"
	"os"
	"strings"
	"testing"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/dev/testrig"
)

// deviceOrRefusal returns the device that run gives a job, or how run failed.
func deviceOrRefusal(t *testing.T, m *testrig.Machine, flags ...string) string {
	t.Helper()
	result := m.Run(t, append(append([]string{"run"}, flags...), "--", "printenv", "DEVTOP_DEVICES")...)
	if result.Code != 0 {
		return result.Stderr
	}
	return strings.TrimSpace(result.Stdout)
}

func TestRunPassesOverASickGPUAndDoctorExplains(t *testing.T) {
	t.Parallel()
	for fault, want := range map[string]struct{ device, finding string }{
		"":                {"cuda:0", "ok cuda:0,1 persistence mode is on"},
		"no-persistence":  {"cuda:0", "note cuda:0,1 persistence mode is off.*nvidia-persistenced"},
		"remap-pending:0": {"cuda:0", "note cuda:0 a repair of its memory"},
		"remap:0":         {"cuda:1", "FAULT cuda:0 degraded: row remapping failed.*replaced"},
		"recovery1:0":     {"cuda:1", "FAULT cuda:0 degraded: the driver asks for a reset.*--gpu-reset"},
		"fabric:0":        {"cuda:1", "FAULT cuda:0 degraded: .*start Fabric Manager"},
		"brake:0":         {"cuda:1", "FAULT cuda:0 slowed by power brake.*power supply"},
	} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			m := testrig.Named(t, testrig.NVSwitchServer, "NVML_STANDIN_GPUS=2", "NVML_STANDIN_FAULT="+fault)
			if got := deviceOrRefusal(t, m); got != want.device {
				t.Errorf("the job got %s, want %s", got, want.device)
			}
			diagnose(t, m, want.finding)
		})
	}
}

// witnessXid has a running recorder see an Xid on cuda:0, which no later process is told of.
func witnessXid(t *testing.T, m *testrig.Machine, xid string) {
	t.Helper()
	recorder := m.Command(t, "record", "--interval", "100ms")
	output, err := recorder.StdoutPipe()
	if err != nil || recorder.Start() != nil {
		t.Fatal("starting the recorder: ", err)
	}
	defer func() { _ = recorder.Process.Kill(); _ = recorder.Wait(); m.Control(t) }()
	lines := bufio.NewReader(output)
	testrig.Eventually(t, "the recorder to see Xid "+xid, func() bool {
		line, _ := lines.ReadString('\n')
		m.Control(t, "FAULT=xid"+xid+":0")
		return strings.Contains(line, "Xid "+xid)
	})
}

func TestAnXidThatOneDevtopSawKeepsTheNextRunAway(t *testing.T) {
	t.Parallel()
	root := testrig.Named(t, testrig.NVSwitchServer, "NVML_STANDIN_GPUS=2")
	alice, bob := root.As(t, 61001), root.As(t, 61002)
	expect := func(when, want string, flags ...string) {
		t.Helper()
		testrig.Eventually(t, "the last job's lock to end", func() bool {
			return len(testrig.Device(t, bob.Snapshot(t), "cuda:0").Locks) == 0
		})
		if got := deviceOrRefusal(t, bob, flags...); got != want {
			t.Errorf("%s, the job got %s, want %s", when, got, want)
		}
	}
	witnessXid(t, alice, "31")
	expect("after a program's own Xid", "cuda:0")

	witnessXid(t, alice, "119")
	expect("after Xid 119", "cuda:1")
	expect("naming it", "cuda:0", "-d", "0")
	diagnose(t, bob, "FAULT cuda:0 degraded: Xid 119 .*until a reset, a reboot or ", "note cuda:0 .*include --system cuda:0")
	root.Control(t, "SET=0:energy=10")
	expect("after a reset", "cuda:0")
	root.Control(t)

	if result := bob.Run(t, "include", "--system", "0"); result.Code == 0 || !strings.Contains(result.Stderr, "needs root") {
		t.Errorf("another user clearing the note: %+v", result)
	}
	expect("before root clears the note", "cuda:1")
	if result := root.Run(t, "include", "--system", "0"); result.Stdout != "cuda:0: the note of Xid 119 is cleared\n" {
		t.Errorf("root clearing the note: %+v", result)
	}
	expect("after root cleared the note", "cuda:0")
}

func TestAHungGPUThatBlocksTheWholeDriverLeavesNoDeviceFree(t *testing.T) {
	t.Parallel()
	m := testrig.NewMachine(t, "NVML_STANDIN_GPUS=2", "NVML_STANDIN_IDLE=all", "NVML_STANDIN_FAULT=one-lock,hang:0@3")
	address := serveOn(t, m)
	testrig.Eventually(t, "the sound GPU to be stale too, and not free", func() bool {
		page := scrape(t, address)
		return hasRow(page, `devtop_device_health{device="cuda:1",health="stale"`, "} 1") && hasRow(page, `devtop_device_free{device="cuda:1"`, "} 0")
	})
}

func TestVerboseQueryHasEveryPropertyOfTheList(t *testing.T) {
	t.Parallel()
	m := testrig.NewMachine(t)
	out := m.Run(t, "query", "0", "--verbose").Stdout
	for _, name := range []string{"architecture", "serial", "vbios", "pcie max generation", "pcie max width", "warp size"} {
		if !strings.Contains(out, "  "+name+"  ") {
			t.Errorf("no %s in:\n%s", name, out)
		}
	}
}

func TestTheListHasCountersUnlessTheSettingIsOff(t *testing.T) {
	t.Parallel()
	m := testrig.NewMachine(t, "NVML_STANDIN_GPUS=1", "NVML_STANDIN_SET=0:sm=45")
	gpu := func() devices.Status { return testrig.Device(t, m.Snapshot(t), "cuda:0") }
	testrig.Eventually(t, "counters", func() bool { return gpu().Extra["sm_active_percent"] == 45 })
	dir := m.Getenv("XDG_CONFIG_HOME") + "/devtop"
	if os.MkdirAll(dir, 0o755) != nil || os.WriteFile(dir+"/config.toml", []byte("gpu_counters = false\n"), 0o644) != nil {
		t.Fatal("cannot write the settings")
	}
	if value, known := gpu().Extra["sm_active_percent"]; known {
		t.Errorf("sm_active_percent is %v with the counters off", value)
	}
}
