//go:build linux && cgo

package nvidia

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/dev/backendtest"
	"github.com/devtop/devtop/internal/dev/testrig"
	"github.com/devtop/devtop/internal/format/units"
)

func TestADriverThatDoesNotStartSaysWhy(t *testing.T) {
	for name, c := range map[string]struct {
		env, words string
		files      backendtest.Files
		absent     bool
	}{
		"mismatch": {
			env: "NVML_STANDIN_FAULT=mismatch", words: "version mismatch: the kernel module (575.1)",
			files: backendtest.Files{"sys/module/nvidia/version": "575.1"},
		},
		"module not loaded": {
			env: "NVML_STANDIN_FAULT=nodriver", words: "modprobe nvidia",
			files: backendtest.Files{"sys/bus/pci/devices/0000:01:00.0/vendor": "0x10de", "sys/bus/pci/devices/0000:01:00.0/class": "0x030200"},
		},
		"only the library":      {env: "NVML_STANDIN_FAULT=nodriver", words: "no NVIDIA GPU", absent: true},
		"container lost access": {env: "NVML_STANDIN_FAULT=revoked", words: "daemon-reload"},
		"no GPUs":               {env: "NVML_STANDIN_GPUS=0", words: "shows no GPU", absent: true},
		"no library":            {env: "LD_LIBRARY_PATH", words: "no libnvidia-ml.so.1", absent: true},
		"only the module":       {env: "LD_LIBRARY_PATH", words: "NVIDIA_DRIVER_CAPABILITIES", files: backendtest.Files{"dev/nvidiactl": ""}},
	} {
		t.Run(name, func(t *testing.T) {
			if !testrig.InChild(t, c.env) {
				return
			}
			if c.env == "LD_LIBRARY_PATH" {
				needNo(t, nvmlLibrary)
			}
			backendtest.NewTree(t).Write("", c.files)
			b := newBackend()
			infos, err := b.Probe(t.Context())
			mentions(t, err, c.words)
			same(t, "devices", len(infos), 0)
			same(t, "absent", errors.Is(err, devices.ErrAbsent), c.absent)
			same(t, "Close", b.Close(), nil)
		})
	}
}

func needNo(t *testing.T, name string) {
	if _, err := loadLibrary(name); err == nil {
		t.Skip("this machine has a real " + name)
	}
}

func TestADamagedLibraryIsAFault(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, nvmlLibrary), []byte("junk"), 0o644); err != nil {
		t.Fatal(err)
	}
	if !testrig.InChild(t, "LD_LIBRARY_PATH="+dir) {
		return
	}
	_, err := newBackend().Probe(t.Context())
	mentions(t, err, "file too short")
	same(t, "absent", errors.Is(err, devices.ErrAbsent), false)
}

func TestAGPUThatIsLostLaterKeepsItsName(t *testing.T) {
	testrig.Slow(t)
	if !testrig.InChild(t, "NVML_STANDIN_FAULT=lost:0@2") {
		return
	}
	m := probe(t)
	before := m.read(0, devices.Full)
	same(t, "health at first", before.Health, devices.HealthOK)
	testrig.Eventually(t, "the loss", func() bool { return m.read(0, devices.Full).Health == devices.HealthLost })
	after := m.read(0, devices.Full)
	same(t, "key", after.Key, before.Key)
	same(t, "name", after.Name, before.Name)
	backendtest.Unknown(t, "load", after.UtilizationPercent)
	backendtest.Unknown(t, "memory", after.MemoryUsedBytes)
}

func TestAGPUWithoutMemoryOfItsOwnShowsTheHosts(t *testing.T) {
	if !testrig.InChild(t, "NVML_STANDIN_FAULT=unified", "NVML_STANDIN_PIDS=11") {
		return
	}
	backendtest.NewTree(t).Write("proc", backendtest.Files{"meminfo": "MemTotal: 4096 kB\nMemFree: 100 kB\nMemAvailable: 3072 kB"})
	s := probe(t).read(0, devices.Full)
	same(t, "shared", s.SharedMemory, true)
	backendtest.Is(t, "total", s.MemoryTotalBytes, 4*units.MiB)
	backendtest.Is(t, "used", s.MemoryUsedBytes, units.MiB)
	backendtest.Is(t, "process memory", s.Processes[0].MemoryBytes, 8000*units.MiB)
}

func TestASleepingGPUIsLeftAsleep(t *testing.T) {
	if !testrig.InChild(t, "NVML_STANDIN_GPUS=1") {
		return
	}
	const slot = "sys/bus/pci/drivers/nvidia/0000:10:00.0"
	tree, calls := backendtest.NewTree(t), traced(t)
	power := func(status string) { tree.Write(slot, backendtest.Files{"power/runtime_status": status}) }
	power("suspended")
	m := probe(t)
	asleep := m.read(0, devices.Slow)
	_, err := m.Attributes(t.Context(), asleep.Info)
	mentions(t, err, "asleep")
	same(t, "health", asleep.Health, devices.HealthAsleep)
	same(t, "driver calls", strings.Join(calls(), " "), "")

	power("active")
	awake := m.read(0, devices.Brief)
	backendtest.Is(t, "load", awake.UtilizationPercent, 95)
	same(t, "key, under which its locks are kept", awake.Key, asleep.PCIAddress)
	same(t, "started", slices.Contains(calls(), "nvmlInit_v2"), true)

	power("suspended")
	same(t, "health", m.read(0, devices.Slow).Health, devices.HealthAsleep)
	same(t, "driver calls", strings.Join(calls(), " "), "")
}

func TestTheDriverStaysUntilItsLastUserCloses(t *testing.T) {
	if !testrig.InChild(t) {
		return
	}
	calls := traced(t)
	for range 2 {
		first, second := probe(t), probe(t)
		same(t, "Close", first.Close(), nil)
		backendtest.Is(t, "load", second.read(0, devices.Brief).UtilizationPercent, 95)
		same(t, "shut down early", slices.Contains(calls(), "nvmlShutdown"), false)
		same(t, "Close", second.Close(), nil)
		same(t, "shut down", slices.Contains(calls(), "nvmlShutdown"), true)
	}
}

func TestJetsonIsReadFromSysfsUnlessNVMLHasReadings(t *testing.T) {
	for name, c := range map[string]struct {
		env  []string
		load float64
	}{
		"no NVML":               {[]string{"NVML_STANDIN_FAULT=nodriver"}, 42.5},
		"NVML without readings": {[]string{release(t, "bare"), "NVML_STANDIN_GPUS=1"}, 42.5},
		"NVML with readings":    {[]string{"NVML_STANDIN_FAULT=unified", "NVML_STANDIN_GPUS=1"}, 95},
	} {
		t.Run(name, func(t *testing.T) {
			if !testrig.InChild(t, c.env...) {
				return
			}
			backendtest.NewTree(t).Write("", backendtest.Files{
				"sys/class/devfreq/17000000.ga10b/device/of_node/name": "ga10b", "sys/class/devfreq/17000000.ga10b/device/load": "425",
				"proc/meminfo": "MemTotal: 4096 kB\nMemAvailable: 3072 kB",
			})
			m := probe(t)
			s := m.read(0, devices.Full)
			same(t, "GPUs", len(m.infos), 1)
			same(t, "shared", s.SharedMemory, true)
			backendtest.Is(t, "load", s.UtilizationPercent, c.load)
		})
	}
}
