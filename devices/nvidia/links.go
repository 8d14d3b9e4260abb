//go:build linux && cgo

package nvidia

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/devices/internal/pci"
	"github.com/devtop/devtop/internal/format/units"
)

// viaSwitch stands for an NVSwitch among the PCI addresses at the far ends of a GPU's links.
const viaSwitch = "switch"

// Link holds no lock, since either GPU may hang while the other is being sampled.
func (b *backend) Link(_ context.Context, from, to devices.Info) (devices.Link, error) {
	if !b.session.join() {
		return devices.Link{}, fmt.Errorf("%s is not answering", from.ID)
	}
	defer b.session.leave()
	var gpus [2]*gpu
	var handles [2]nvml.Device
	for i, info := range []devices.Info{from, to} {
		g, err := b.gpu(info)
		if err != nil {
			return devices.Link{}, err
		}
		device := g.identified.Load()
		if device == nil || g.slot.asleep() {
			return devices.Link{}, fmt.Errorf("%s is not answering", info.ID)
		}
		gpus[i], handles[i] = g, *device
	}
	if gpus[0] == gpus[1] {
		return devices.Link{To: to.ID, Via: "the same GPU"}, nil
	}
	c := newCaller(b.lib)
	peers := gpus[0].linkPeers(c, handles[0])
	if n := peers[to.PCIAddress]; n > 0 {
		return devices.Link{To: to.ID, Via: fmt.Sprintf("NVLink x%d", n)}, nil
	}
	if peers[viaSwitch] > 0 {
		if n := min(peers[viaSwitch], gpus[1].linkPeers(c, handles[1])[viaSwitch]); n > 0 {
			return devices.Link{To: to.ID, Via: fmt.Sprintf("NVLink x%d through NVSwitch", n)}, nil
		}
	}
	level, ok := ask(c, "nvmlDeviceGetTopologyCommonAncestor", with(handles[0].GetTopologyCommonAncestor, handles[1]))
	if !ok {
		return devices.Link{}, fmt.Errorf("the path from %s to %s is unknown (NVML error %d)", from.ID, to.ID, int(c.last))
	}
	return devices.Link{To: to.ID, Via: cmp.Or(pci.Paths[int(level)], pci.Paths[pci.Farthest]), Distance: int(level)}, nil
}

// activeLinks returns the numbers of the NVLinks that were up when first asked.
func (g *gpu) activeLinks(c *caller, device nvml.Device) []int {
	if known := g.nvlinks.Load(); known != nil {
		return *known
	}
	var links []int
	for link := range linksToTry(c, device) {
		// One link may be unsupported where the next is not, which the caller must not remember.
		const name = "nvmlDeviceGetNvLinkState"
		state, ok := ask(c, name, with(device.GetNvLinkState, link))
		if ok && state == nvml.FEATURE_ENABLED {
			links = append(links, link)
		} else if c.last == nvml.ERROR_INVALID_ARGUMENT { // past its last link
			break
		}
		delete(c.supported, name)
	}
	if c.fatal == nvml.SUCCESS {
		g.nvlinks.Store(&links)
	}
	return links
}

// linksToTry spares a GPU that has no NVLink a call for each link that it might have had.
func linksToTry(c *caller, device nvml.Device) int {
	field := []nvml.FieldValue{{FieldId: nvml.FI_DEV_NVLINK_LINK_COUNT}}
	c.do("nvmlDeviceGetFieldValues", func() nvml.Return { return device.GetFieldValues(field) })
	code := cmp.Or(c.last, nvml.Return(field[0].NvmlReturn))
	if code == nvml.ERROR_NOT_SUPPORTED || code == nvml.SUCCESS && binary.NativeEndian.Uint32(field[0].Value[:]) == 0 {
		return 0
	}
	return nvml.NVLINK_MAX_LINKS // their numbers may have gaps
}

// linkPeers counts the GPU's NVLinks by what is at the far end.
func (g *gpu) linkPeers(c *caller, device nvml.Device) map[string]int {
	if known := g.peers.Load(); known != nil {
		return *known
	}
	peers := map[string]int{}
	for _, link := range g.activeLinks(c, device) {
		kind, _ := ask(c, "nvmlDeviceGetNvLinkRemoteDeviceType", with(device.GetNvLinkRemoteDeviceType, link))
		if kind == nvml.NVLINK_DEVICE_TYPE_SWITCH {
			peers[viaSwitch]++
		} else if far, ok := ask(c, "nvmlDeviceGetNvLinkRemotePciInfo_v2", with(device.GetNvLinkRemotePciInfo, link)); ok {
			peers[pciAddress(far)]++
		}
	}
	delete(peers, "")
	if c.fatal == nvml.SUCCESS {
		g.peers.Store(&peers)
	}
	return peers
}

// nvlinkTraffic turns the data counters of all links into rates.
type nvlinkTraffic struct {
	at       time.Time
	sent     uint64 // KiB
	received uint64
}

// An older count, from before the details were last closed, would give a long-run average.
const longestRateWindow = time.Minute

func (t *nvlinkTraffic) read(c *caller, device nvml.Device, s *devices.Sample) {
	fields := []nvml.FieldValue{
		{FieldId: nvml.FI_DEV_NVLINK_THROUGHPUT_DATA_TX, ScopeId: math.MaxUint32},
		{FieldId: nvml.FI_DEV_NVLINK_THROUGHPUT_DATA_RX, ScopeId: math.MaxUint32},
	}
	if !c.do("nvmlDeviceGetFieldValues", func() nvml.Return { return device.GetFieldValues(fields) }) ||
		fields[0].NvmlReturn != uint32(nvml.SUCCESS) || fields[1].NvmlReturn != uint32(nvml.SUCCESS) {
		return
	}
	before := *t
	*t = nvlinkTraffic{time.Now(), binary.NativeEndian.Uint64(fields[0].Value[:]), binary.NativeEndian.Uint64(fields[1].Value[:])}
	window := t.at.Sub(before.at)
	if window > longestRateWindow || t.sent < before.sent || t.received < before.received {
		s.NeedsSecond = true
		return
	}
	s.Extra[nvlinkSent] = math.Round(float64(t.sent-before.sent) * units.KiB / window.Seconds())
	s.Extra[nvlinkReceived] = math.Round(float64(t.received-before.received) * units.KiB / window.Seconds())
}
