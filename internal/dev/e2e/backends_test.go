//go:build linux && cgo

package e2e

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io/fs"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/devtop/devtop/devices"
	bt "github.com/devtop/devtop/internal/dev/backendtest"
	"github.com/devtop/devtop/internal/dev/testrig"
	"github.com/devtop/devtop/internal/naming/mask"
)

// treeMachine has no NVIDIA GPU, and whatever the test adds to its tree.
func treeMachine(t *testing.T) (*testrig.Machine, bt.Tree) {
	m := testrig.NewMachine(t, "NVML_STANDIN_GPUS=0")
	tree := bt.TreeIn(t, m.Dir)
	return m.With("HOST_DEV=" + m.Dir + "/dev"), tree
}

func idleRadeon(tree bt.Tree, n int, address string) {
	tree.Write(tree.Radeon(n, address), bt.Files{"gpu_busy_percent": "0"})
}

func rowIDs(snapshot devices.Snapshot) string {
	var ids []string
	for _, d := range snapshot.Devices {
		ids = append(ids, d.ID)
	}
	return strings.Join(ids, " ")
}

func decodeResult[T any](t *testing.T, result testrig.Result) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(result.Stdout), &value); err != nil || result.Code != 0 {
		t.Fatalf("%v: %+v", err, result)
	}
	return value
}

// environOfJobOn returns what a job on the device starts with.
func environOfJobOn(t *testing.T, m *testrig.Machine, device string) mask.Env {
	t.Helper()
	result := m.Run(t, "run", "--wait", "--timeout", "90s", "-d", device, "--", "env")
	if result.Code != 0 {
		t.Fatalf("run -d %s: %+v", device, result)
	}
	return mask.ParseEnv(strings.Split(result.Stdout, "\n"))
}

// rocmSees applies ROCm's two layers of numbers to cards, apart from devtop's own reading of them.
func rocmSees(env mask.Env, cards []int) []int {
	second := mask.CUDA
	if _, set := env[mask.HIP]; set {
		second = mask.HIP
	}
	for _, name := range []string{mask.ROCR, second} {
		value, set := env[name]
		if !set {
			continue
		}
		var left []int
		for entry := range strings.SplitSeq(value, ",") {
			i, err := strconv.Atoi(entry)
			if err != nil || i < 0 || i >= len(cards) {
				break
			}
			left = append(left, cards[i])
		}
		cards = left
	}
	return cards
}

func TestAnAMDJobGetsTheCardThatWasLocked(t *testing.T) {
	t.Parallel()
	m, tree := treeMachine(t)
	buses := []int{0x63, 0x43, 0x03, 0x26} // as on MI210 servers
	var nodes []bt.Node
	for i, bus := range buses {
		idleRadeon(tree, i, fmt.Sprintf("0000:%02x:00.0", bus))
		nodes = append(nodes, bt.Node{Bus: bus, Render: i, UniqueID: uint64(bus)})
	}
	tree.Topology(nodes...)
	snapshot := m.Snapshot(t)
	for i, bus := range buses {
		bt.Equal(t, "address", testrig.Device(t, snapshot, fmt.Sprint("hip:", i)).PCIAddress, fmt.Sprintf("0000:%02x:00.0", bus))
	}
	check := func(inherited string, openable []int) {
		t.Helper()
		env := environOfJobOn(t, m.With(strings.Fields(inherited)...), "hip:1")
		if seen := rocmSees(env, openable); !slices.Equal(seen, []int{0x43}) || env["DEVTOP_DEVICE_KEYS"] != "GPU-0000000000000043" {
			t.Errorf("under %q the job has locked %s, and sees the buses %x", inherited, env["DEVTOP_DEVICE_KEYS"], seen)
		}
	}
	for _, inherited := range []string{
		"", "ROCR_VISIBLE_DEVICES=1", "ROCR_VISIBLE_DEVICES=3,2,1", "HIP_VISIBLE_DEVICES=2,1", "CUDA_VISIBLE_DEVICES=1,3",
		"ROCR_VISIBLE_DEVICES=1,3 HIP_VISIBLE_DEVICES=0", "ROCR_VISIBLE_DEVICES=1,2 CUDA_VISIBLE_DEVICES=1,2 GPU_DEVICE_ORDINAL=1,2",
	} {
		check(inherited, buses)
	}
	if r := m.With("ROCR_VISIBLE_DEVICES=GPU-0000000000000063").Run(t, "run", "-d", "hip:1", "--", "true"); r.Code != 75 || !strings.Contains(r.Stderr, "hidden by ROCR") {
		t.Errorf("outside the mask: %+v", r)
	}

	tree.Remove("dev/dri/renderD128") // as in a container
	check("", buses[1:])
	if r := m.Run(t, "run", "-d", "hip:0", "--", "true"); r.Code != 75 || !strings.Contains(r.Stderr, "renderD128") {
		t.Errorf("without its device file: %+v", r)
	}
}

// Each card has a client at 30% with three descriptors, and another at 10%.
func TestOneShotOutputHasTheLoadFromFdinfo(t *testing.T) {
	t.Parallel()
	m, tree := treeMachine(t)
	m = m.With(tree.Env()...)
	addresses := []string{"0000:03:00.0", "0000:04:00.0", "0000:05:00.0"}
	tree.Remove(tree.Radeon(0, addresses[0]) + "/gpu_busy_percent")
	tree.I915(1, addresses[1])
	tree.Xe(2, addresses[2])
	began := time.Now()
	fdinfo := func(card, id int, tenths int64) string {
		elapsed := time.Since(began).Nanoseconds() + 1
		busy := elapsed * tenths / 10
		return fmt.Sprintf("drm-client-id:\t%d\ndrm-pdev:\t%s\n", id, addresses[card]) + []string{
			fmt.Sprintf("drm-engine-gfx:\t%d ns", busy),
			fmt.Sprintf("drm-engine-video:\t%d ns\ndrm-engine-capacity-video:\t2", 2*busy),
			fmt.Sprintf("drm-cycles-rcs:\t%d\ndrm-total-cycles-rcs:\t%d", busy, elapsed),
		}[card]
	}
	tick := func() {
		for card := range addresses {
			tree.Write("counters", bt.Files{fmt.Sprint(card, "-1"): fdinfo(card, 1, 3), fmt.Sprint(card, "-2"): fdinfo(card, 2, 1)})
		}
	}
	tick()
	for card := range addresses {
		for _, open := range []struct{ pid, fd, client int }{{10, 10, 1}, {10, 20, 1}, {11, 10, 1}, {12, 10, 2}} {
			tree.Open(open.pid, open.fd+card, fmt.Sprint("/dev/dri/renderD", 128+card), "")
			tree.Link(fmt.Sprintf("proc/%d/fdinfo/%d", open.pid, open.fd+card), fmt.Sprint("counters/", card, "-", open.client))
		}
	}
	stop := make(chan struct{})
	var ticking sync.WaitGroup
	defer ticking.Wait()
	defer close(stop)
	ticking.Go(func() {
		for {
			select {
			case <-stop:
				return
			case <-time.After(time.Millisecond):
				tick()
			}
		}
	})
	// A busy machine makes these counters lag, as the kernel's never do, so a run may be off.
	for _, id := range []string{"hip:0", "xpu:0", "xpu:1"} {
		testrig.Eventually(t, id+" to show 40%, of 30% and 10%", func() bool {
			d := testrig.Device(t, m.Snapshot(t), id)
			near := func(load devices.Reading[float64], want float64) bool { return math.Abs(load.Or(-1)/want-1) < 0.1 }
			return near(d.UtilizationPercent, 40) && len(d.Processes) == 2 &&
				near(d.Processes[0].UtilizationPercent, 30) && near(d.Processes[1].UtilizationPercent, 10)
		})
	}
}

// watchOpens returns a function that names the files below root which were opened since its last call.
func watchOpens(t *testing.T, roots ...string) func() []string {
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { unix.Close(fd) })
	names := map[uint32]string{}
	for _, root := range roots {
		if err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				var watch int
				watch, err = unix.InotifyAddWatch(fd, path, unix.IN_OPEN)
				names[uint32(watch)] = entry.Name()
			}
			return err
		}); err != nil {
			t.Fatal(err)
		}
	}
	return func() (opened []string) {
		events := make([]byte, 1<<20)
		n, _ := unix.Read(fd, events)
		for event := range slices.Chunk(events[:max(n, 0)], unix.SizeofInotifyEvent) {
			opened = append(opened, names[binary.NativeEndian.Uint32(event)])
		}
		return slices.Compact(slices.Sorted(slices.Values(opened)))
	}
}

func TestASuspendedCardIsLeftAsleep(t *testing.T) {
	t.Parallel()
	m, tree := treeMachine(t)
	m = m.With(tree.Env()...)
	sleepers := []string{tree.Radeon(0, "0000:03:00.0"), tree.I915(1, "0000:04:00.0"), tree.Xe(2, "0000:05:00.0")}
	tree.Xe(3, "0000:06:00.0") // awake, and looking for its own clients
	tree.Topology(bt.Node{Bus: 3})
	tree.Client(10, 3, 2, "0000:05:00.0", 1, "")
	watched := []string{m.Dir + "/proc/10/fdinfo", m.Dir + "/dev"}
	for _, dir := range sleepers {
		tree.Write(dir, bt.Files{"power/runtime_status": "suspended"})
		watched = append(watched, filepath.Join(m.Dir, dir))
	}
	opened := watchOpens(t, watched...)
	for _, id := range []string{"hip:0", "xpu:0", "xpu:1"} {
		d := testrig.Device(t, m.Snapshot(t), id)
		bt.Equal(t, id, fmt.Sprint(d.Health, " ", d.Free), "asleep true")
		for _, args := range [][]string{{"query", id, "--verbose"}, {"stats", id}, {"lock", id}} {
			bt.Equal(t, args[0], m.Run(t, args...).Code, 0)
		}
	}
	bt.Equal(t, "opened", fmt.Sprint(opened()), "[local_cpulist numa_node runtime_status uevent vendor]")

	for _, dir := range sleepers {
		tree.Write(dir, bt.Files{"power/runtime_status": "active"})
	}
	m.Snapshot(t)
	awake := opened()
	for name, want := range map[string]bool{"temp1_input": true, "act_freq": true, "gt_act_freq_mhz": true, "3": true, "pcie_bw": false} {
		bt.Equal(t, name+" is opened once awake", slices.Contains(awake, name), want)
	}
}

func TestCloudNICsAndDisksAreNotTPUs(t *testing.T) {
	t.Parallel()
	m, tree := treeMachine(t)
	tree.PCI("0000:00:03.0", "1ae0:0042", "gve", nil)
	tree.PCI("0000:00:04.0", "1ae0:001f", "nvme", nil)
	bt.Equal(t, "rows", rowIDs(m.Snapshot(t)), "cpu")
	tree.PCI("0000:00:05.0", "1ae0:006f", "vfio-pci", nil)
	bt.Equal(t, "rows", rowIDs(m.Snapshot(t)), "cpu xla:0")
}

func TestSeveralVendorsOnOneMachine(t *testing.T) {
	t.Parallel()
	m, tree := treeMachine(t)
	m = m.With("NVML_STANDIN_GPUS=2", "NVML_STANDIN_IDLE=all")
	idleRadeon(tree, 0, "0000:c1:00.0")
	tree.Topology(bt.Node{Bus: 0xc1})
	tree.Xe(1, "0000:c2:00.0")
	tree.Gaudi(0, "0000:c3:00.0", 5)
	tree.PCI("0000:c4:00.0", "1d95:0002", "ipu", nil)
	bt.Equal(t, "rows", rowIDs(m.Snapshot(t)), "cpu cuda:0 cuda:1 hip:0 xpu:0 hpu:0 ipu:0")

	for device, want := range map[string]string{
		"cuda:1": "cuda=1 hip=-1 ze=-1 habana= torch=cuda:0",
		"hip:0":  "cuda= hip=0 ze=-1 habana= torch=cuda:0",
		"xpu:0":  "cuda= hip=-1 ze=0 habana= torch=xpu:0",
		"hpu:0":  "cuda= hip=-1 ze=-1 habana=5 torch=hpu:0",
		"ipu:0":  "cuda=1 hip= ze= habana= torch=ipu:0",
	} {
		env := environOfJobOn(t, m.With("CUDA_VISIBLE_DEVICES=1"), device)
		got := fmt.Sprintf("cuda=%s hip=%s ze=%s habana=%s torch=%s", env[mask.CUDA], env[mask.HIP], env[mask.Level0], env[mask.Habana], env["DEVTOP_DEVICE"])
		bt.Equal(t, device, got, want)
	}
	bt.Equal(t, "exclude", m.Run(t, "exclude", "cuda:0", "cuda:1").Code, 0)
	bt.Equal(t, "the next type", m.Run(t, "run", "--", "printenv", "DEVTOP_DEVICES").Stdout, "hip:0\n")
}
