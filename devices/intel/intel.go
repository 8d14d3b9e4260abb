// Package intel registers the back end for Intel GPUs, xpu:N, under the i915 and xe drivers.
// It reads sysfs and /proc, and needs neither oneAPI nor root.
package intel

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/devices/internal/drm"
	"github.com/devtop/devtop/devices/internal/fill"
	"github.com/devtop/devtop/devices/internal/pci"
	"github.com/devtop/devtop/internal/naming/mask"
)

func init() { devices.Register("intel", newBackend) }

type backend struct{ gpus map[string]*gpu }

func newBackend() devices.Backend { return &backend{map[string]*gpu{}} }

func (b *backend) Probe(context.Context) ([]devices.Info, error) {
	var infos []devices.Info
	for _, card := range cards() {
		info := card.Info("Intel")
		info.ID = fmt.Sprint("xpu:", len(infos))
		info.SharedMemory = integrated(card)
		info.NoMemoryReading = true
		g := &gpu{card: card, sensors: fill.OpenSensors(card.Dir), meter: drm.Meter{Address: card.Address, SharedMemory: info.SharedMemory}}
		g.files, g.energy = filesOf(card), map[string]fill.Counter{}
		fill.Property(&info, "render_node", card.Render)
		fill.Property(&info, mask.PropertyHiddenBy, drm.HiddenBy(card.Render))
		if n := tiles(card); n > 1 {
			fill.Property(&info, mask.PropertyTiles, strconv.Itoa(n))
		}
		b.gpus[info.ID] = g
		infos = append(infos, info)
	}
	if len(infos) == 0 {
		return nil, drm.Absence(pci.Intel, "Intel", "i915", "xe")
	}
	return infos, nil
}

// cards is in Level Zero's order, which puts an integrated GPU last.
func cards() []drm.Card {
	all := drm.Cards(pci.Intel)
	return slices.Concat(
		slices.DeleteFunc(slices.Clone(all), integrated),
		slices.DeleteFunc(all, func(card drm.Card) bool { return !integrated(card) }))
}

// integrated goes by the slot where every integrated GPU sits.
func integrated(card drm.Card) bool { return strings.HasPrefix(card.Address, "0000:00:02.") }

// tiles counts the parts that Level Zero can show as devices of their own.
func tiles(card drm.Card) int {
	// Under i915 a second GT is a tile only on the Data Center Max. Elsewhere it handles media.
	if card.ID>>8 == 0x0b && card.Class.Has("gt") {
		return len(card.Class.Glob("gt/gt[0-9]*"))
	}
	return len(card.Glob("tile[0-9]*"))
}

func (b *backend) Sample(_ context.Context, info devices.Info, detail devices.Detail) (devices.Sample, error) {
	g, found := b.gpus[info.ID]
	if !found {
		return devices.Sample{}, fmt.Errorf("%w: %s", devices.ErrNotFound, info.ID)
	}
	return g.sample(info, detail), nil
}

func (b *backend) Link(_ context.Context, from, to devices.Info) (devices.Link, error) {
	if b.gpus[from.ID] == nil || b.gpus[to.ID] == nil {
		return devices.Link{}, fmt.Errorf("%w: %s or %s", devices.ErrNotFound, from.ID, to.ID)
	}
	return pci.Link(b.gpus[from.ID].card.Device, b.gpus[to.ID].card.Device), nil
}

func (*backend) Close() error { return nil }
