//go:build linux && cgo

package nvidia

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/devices/internal/jetson"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/naming"
	"github.com/devtop/devtop/internal/naming/mask"
)

type backend struct {
	lib  library
	gpus []*gpu
	wsl  bool
	// jetson is nil on other machines. It serves every call when NVML shows no GPU.
	jetson devices.Backend

	locks      *lockfile.Dir // where Xids are noted
	env        mask.Env
	noCounters bool
	callLog    *slog.Logger // nil unless calls are timed

	session session // NVML stays closed until a GPU is awake
}

func newBackend() devices.Backend {
	b := &backend{}
	b.session.forget = func() {
		for _, g := range b.gpus {
			g.forget()
		}
	}
	return b
}

func (b *backend) Configure(locks *lockfile.Dir, env mask.Env, noCounters bool, logger *slog.Logger) {
	b.locks, b.env = locks, env
	b.noCounters = noCounters
	if logger.Enabled(context.Background(), callLevel) {
		b.callLog = logger
	}
}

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
	b.wsl, b.lib.callLog = underWSL(), b.callLog
	slots := boundSlots()
	count := len(slots)
	// Starting NVML wakes every GPU, so that waits until one is awake.
	if count == 0 || slices.ContainsFunc(slots, func(s slot) bool { return !s.asleep() }) {
		if count, err = b.count(); err != nil {
			return nil, err
		}
	}
	for index := range count {
		g := newGPU(b, index)
		if len(slots) == count { // in a container the kernel may show more than NVML does
			g.slot, g.info.PCIAddress = slots[index], slots[index].dir.Name()
		}
		b.gpus, infos = append(b.gpus, g), append(infos, g.info)
	}
	return infos, nil
}

func (b *backend) count() (int, error) {
	d, err := b.session.enter(b.lib)
	if err != nil {
		return 0, err
	}
	defer b.session.leave()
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

func (b *backend) gpu(device devices.Info) (*gpu, error) {
	d := device.Device()
	for _, g := range b.gpus {
		if d.Type() == devices.CUDA && d.Index() == g.index {
			return g, nil
		}
	}
	return nil, fmt.Errorf("%w: %s", devices.ErrNotFound, device.ID)
}

func (b *backend) Sample(ctx context.Context, device devices.Info, detail devices.Detail) (devices.Sample, error) {
	return b.sample(ctx, device, detail, false)
}

// SampleOverview is a brief sample for a monitor. Most take four calls, and repeat the other readings.
func (b *backend) SampleOverview(ctx context.Context, device devices.Info) (devices.Sample, error) {
	return b.sample(ctx, device, devices.Brief, true)
}

func (b *backend) sample(ctx context.Context, device devices.Info, detail devices.Detail, overview bool) (devices.Sample, error) {
	if len(b.gpus) == 0 && b.jetson != nil {
		return b.jetson.Sample(ctx, device, detail)
	}
	g, err := b.gpu(device)
	if err != nil {
		return devices.Sample{}, err
	}
	if g.slot.asleep() && !b.wakesForUUID(g) {
		return devices.Sample{Info: g.info, Health: devices.HealthAsleep, UtilizationPercent: devices.Known(0.0)}, nil
	}
	s, err := b.read(g, detail, overview)
	if err != nil {
		return devices.Sample{}, err
	}
	if b.jetson != nil && s.NoLoadReading && (s.SharedMemory || s.MemoryTotalBytes.Or(0) == 0) { // Orin's NVML names the GPU and tells little else
		return b.jetson.Sample(ctx, g.info, detail)
	}
	return s, nil
}

// read repeats the last sample while NVML is kept closed for a reset.
func (b *backend) read(g *gpu, detail devices.Detail, overview bool) (s devices.Sample, err error) {
	if b.session.paused() && g.last.ID != "" {
		return g.last, nil
	}
	if g.driver, err = b.session.enter(b.lib); err != nil {
		return s, err
	}
	defer b.session.leave()
	if overview {
		s, overview = g.overview()
	}
	if !overview {
		s = g.sample(detail)
	}
	g.last = s
	g.last.NeedsSecond = false
	if g.needsReset {
		b.session.pauseSoon()
	}
	return s, nil
}

// wakesForUUID finds a sleeping GPU's UUID if the mask can be understood only with it. Every way to
// ask wakes the GPU, but the kernel's file lets it sleep again. It reports whether NVML must be asked.
func (b *backend) wakesForUUID(g *gpu) bool {
	if g.last.ID != "" || g.info.Properties[naming.UUID] != "" || !strings.Contains(b.env[mask.CUDA], "GPU-") {
		return false
	}
	uuid := g.slot.uuid()
	if uuid != "" {
		g.info.Properties = map[string]string{naming.UUID: uuid}
	}
	return uuid == ""
}

// Rest closes NVML until the next sample, because an open one blocks resets and MIG changes. Where
// a GPU has no persistence mode, opening it again is slow, so it then closes only if told always to.
// It is not called while another call is in flight.
func (b *backend) Rest(always bool) error {
	if !always && slices.ContainsFunc(b.gpus, func(g *gpu) bool { return g.last.Labels[naming.PersistenceMode] == naming.Disabled }) {
		return nil
	}
	return b.session.end()
}

func (b *backend) Close() error { return b.session.end() }
