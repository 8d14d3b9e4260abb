//go:build linux && cgo

package nvidia

import (
	"testing"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/dev/testrig"
)

func TestPathsFromTheFirstGPU(t *testing.T) {
	near, node, far := devices.Link{Via: "one PCIe switch", Distance: 10}, devices.Link{Via: "one NUMA node", Distance: 40},
		devices.Link{Via: "across NUMA nodes", Distance: 50}
	switched := devices.Link{Via: "NVLink x18 through NVSwitch"}
	for name, c := range map[string]struct {
		nvlink string
		paths  map[int]devices.Link
	}{
		"PCIe":     {"", map[int]devices.Link{1: near, 2: node, 7: far}},
		"bridges":  {"pairs", map[int]devices.Link{1: near, 2: {Via: "NVLink x4"}, 7: far}},
		"NVSwitch": {"switch", map[int]devices.Link{1: switched, 7: switched}},
	} {
		t.Run(name, func(t *testing.T) {
			if !testrig.InChild(t, "NVML_STANDIN_NVLINK="+c.nvlink, "NVML_STANDIN_FAULT=lost:5") {
				return
			}
			m := probe(t)
			from := m.read(0, devices.Brief).Info
			for index, want := range c.paths {
				to := m.read(index, devices.Brief).Info
				got, err := m.Link(t.Context(), from, to)
				if want.To = to.ID; err != nil || got != want {
					t.Errorf("Link = %+v, %v; want %+v", got, err, want)
				}
			}
			_, err := m.Link(t.Context(), from, m.read(5, devices.Brief).Info)
			mentions(t, err, "cuda:5 is not answering")
		})
	}
}

func TestNVLinkRatesTakeTwoSamples(t *testing.T) {
	if !testrig.InChild(t, "NVML_STANDIN_NVLINK=switch", "NVML_STANDIN_LATENCY=1") {
		return
	}
	m := probe(t)
	first := m.read(0, devices.Slow)
	if _, known := first.Extra["nvlink_tx_bytes_per_second"]; known || !first.NeedsSecond || first.Extra["nvlink_links"] != 18 {
		t.Errorf("the first sample has %v", first.Extra)
	}
	testrig.Eventually(t, "1 GiB/s out and 2 GiB/s in", func() bool {
		extra := m.read(0, devices.Slow).Extra
		sent, received := extra["nvlink_tx_bytes_per_second"]/(1<<30), extra["nvlink_rx_bytes_per_second"]/(2<<30)
		return min(sent, received) > 0.99 && max(sent, received) < 1.01
	})
}
