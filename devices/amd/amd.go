// Package amd registers the back end for AMD GPUs, hip:N. It reads sysfs and /proc, and needs
// neither ROCm nor root.
package amd

import (
	"context"
	"fmt"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/devices/internal/drm"
	"github.com/devtop/devtop/devices/internal/pci"
)

func init() { devices.Register("amd", newBackend) }

type backend struct {
	gpus    map[string]*gpu
	compute computeProcesses
}

func newBackend() devices.Backend { return &backend{gpus: map[string]*gpu{}} }

func (b *backend) Probe(context.Context) ([]devices.Info, error) {
	nodes := readNodes()
	var infos []devices.Info
	for _, g := range arrange(nodes, drm.Cards(pci.AMD)) {
		info := g.describe()
		b.gpus[info.ID] = g
		infos = append(infos, info)
	}
	switch {
	case len(infos) > 0:
		return infos, nil
	case len(nodes) > 0:
		return nil, fmt.Errorf("%w: the device cgroup hides every AMD GPU", devices.ErrAbsent)
	}
	return nil, drm.Absence(pci.AMD, "AMD", "amdgpu")
}

func (b *backend) Sample(_ context.Context, info devices.Info, detail devices.Detail) (devices.Sample, error) {
	g, found := b.gpus[info.ID]
	if !found {
		return devices.Sample{}, fmt.Errorf("%w: %s", devices.ErrNotFound, info.ID)
	}
	return g.sample(info, detail, &b.compute), nil
}

func (b *backend) Link(_ context.Context, from, to devices.Info) (devices.Link, error) {
	a, z := b.gpus[from.ID], b.gpus[to.ID]
	switch {
	case a == nil || z == nil:
		return devices.Link{}, fmt.Errorf("%w: %s or %s", devices.ErrNotFound, from.ID, to.ID)
	case a.card.Address == z.card.Address:
		return devices.Link{Via: "one card"}, nil
	case a.node.linksTo(z.node) && a.partitioned:
		return devices.Link{Via: "XGMI", Distance: 5}, nil // partitions of one card are closer
	case a.node.linksTo(z.node):
		return devices.Link{Via: "XGMI"}, nil
	}
	return pci.Link(a.card.Device, z.card.Device), nil
}

func (b *backend) Attributes(_ context.Context, info devices.Info) (map[string]int64, error) {
	g, found := b.gpus[info.ID]
	if !found {
		return nil, fmt.Errorf("%w: %s", devices.ErrNotFound, info.ID)
	}
	attributes := map[string]int64{}
	for name, value := range map[string]uint64{
		"warp_size":                     g.node.number("wave_front_size"),
		"shared_memory_per_block_bytes": g.node.number("lds_size_in_kb") << 10,
		"clock_max_mhz":                 g.node.number("max_engine_clk_fcompute"),
	} {
		if value > 0 {
			attributes[name] = int64(value)
		}
	}
	return attributes, nil
}

func (*backend) Close() error { return nil }
