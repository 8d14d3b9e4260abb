//go:build linux && cgo

package nvidia

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/devices/internal/jetson"
)

type backend struct {
	lib  library
	gpus []*gpu
	// jetson is nil on other machines. It serves every call when NVML shows no GPU.
	jetson devices.Backend

	mu     sync.Mutex
	driver *driver // nil until a GPU is awake
}

func newBackend() devices.Backend { return &backend{} }

func (b *backend) Probe(ctx context.Context) ([]devices.Info, error) {
	infos, err := b.probeNVML()
	if len(infos) > 1 || len(infos) == 1 && infos[0].PCIAddress != "" { // a Jetson has one GPU, and not on PCI
		return infos, nil
	}
	board := jetson.Backend()
	if found, boardErr := board.Probe(ctx); boardErr == nil {
		if b.jetson = board; err != nil {
			return found, nil
		}
	}
	return infos, err
}

// probeNVML asks only for the count, because getting a GPU's handle can hang.
func (b *backend) probeNVML() (infos []devices.Info, err error) {
	if b.lib, err = loadLibrary(nvmlLibrary); err != nil {
		return nil, loadError(err)
	}
	slots := boundSlots()
	count := len(slots)
	// Starting NVML wakes every GPU, so that waits until one is awake.
	if count == 0 || slices.ContainsFunc(slots, func(s slot) bool { return !s.asleep() }) {
		if count, err = b.count(); err != nil {
			return nil, err
		}
	}
	for index := range count {
		g := &gpu{index: index, nodes: deviceNodes(), calls: newCaller(b.lib)}
		g.info = devices.Info{ID: "cuda:" + strconv.Itoa(index), Name: "NVIDIA GPU"}
		if len(slots) == count { // in a container the kernel may show more than NVML does
			g.slot, g.info.PCIAddress = slots[index], slots[index].dir.Name()
		}
		b.gpus, infos = append(b.gpus, g), append(infos, g.info)
	}
	return infos, nil
}

func (b *backend) count() (int, error) {
	d, err := b.start()
	if err != nil {
		return 0, err
	}
	count, code := d.api.DeviceGetCount()
	switch {
	case code != nvml.SUCCESS:
		err = fmt.Errorf("%w; check that nvidia-smi works", driverError("counting GPUs", code))
	case count == 0:
		err = absence("the NVIDIA driver shows no GPU; in a container or a Slurm job, ask for one")
	default:
		return count, nil
	}
	_ = b.Close() // err says more
	return 0, err
}

func (b *backend) start() (d *driver, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.driver == nil {
		b.driver, err = acquireDriver(b.lib)
	}
	return b.driver, err
}

func (b *backend) gpu(device devices.Info) (*gpu, error) {
	for _, g := range b.gpus {
		if d := device.Device(); d.Type() == devices.CUDA && d.Index() == g.index {
			return g, nil
		}
	}
	return nil, fmt.Errorf("%w: %s", devices.ErrNotFound, device.ID)
}

func (b *backend) Sample(ctx context.Context, device devices.Info, detail devices.Detail) (devices.Sample, error) {
	if len(b.gpus) == 0 && b.jetson != nil {
		return b.jetson.Sample(ctx, device, detail)
	}
	g, err := b.gpu(device)
	if err != nil {
		return devices.Sample{}, err
	}
	if g.slot.asleep() {
		return devices.Sample{Info: g.info, Health: devices.HealthAsleep, UtilizationPercent: devices.Known(0.0)}, nil
	}
	if g.driver == nil {
		if g.driver, err = b.start(); err != nil {
			return devices.Sample{}, err
		}
	}
	s := g.sample(detail)
	if b.jetson != nil && s.NoLoadReading && (s.SharedMemory || s.MemoryTotalBytes.Or(0) == 0) { // Orin's NVML names the GPU and tells little else
		return b.jetson.Sample(ctx, g.info, detail)
	}
	return s, nil
}

func (b *backend) Close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	d := b.driver
	if d == nil {
		return nil
	}
	for _, g := range b.gpus {
		g.xids.stop()
	}
	b.driver = nil
	return d.release()
}
