package amd

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/devices/internal/fill"
)

// The reasons for throttling, in the words of NVIDIA's back end.
const (
	powerCap        = "power cap"
	firmwareThermal = "software thermal"
	hardwareThermal = "hardware thermal"
	currentLimit    = "board limit"
	reliability     = "reliability"
)

const (
	joulesPerCount = 1.0 / (1 << 16)
	// Some chips set the hotspot bit while they idle, so it counts only from this temperature up.
	hotspotBit, hotCelsius = 1 << 36, 90
)

// throttleBits groups the bits of indep_throttle_status, as amdgpu_smu.h numbers them.
var throttleBits = []struct {
	mask   uint64
	reason string
}{{0xff | 1<<56, powerCap}, {0xfff << 32, firmwareThermal}, {0xf << 44, hardwareThermal}, {0xff << 16, currentLimit}, {1 << 57, reliability}}

// layout holds offsets into the file gpu_metrics, from the kernel's kgd_pp_interface.h. Zero is none.
type layout struct {
	energy, throttle, hotspot int
	// residency is the first of a row of counters that grow while the chip is held back, for those reasons.
	residency int
	reasons   []string
}

func layoutOf(format, revision byte) layout {
	instinct := []string{hardwareThermal, powerCap, firmwareThermal, firmwareThermal, firmwareThermal}
	switch [2]byte{format, revision} {
	case [2]byte{1, 1}, [2]byte{1, 2}, [2]byte{1, 4}:
		return layout{energy: 24}
	case [2]byte{1, 3}:
		return layout{energy: 24, throttle: 112, hotspot: 6}
	case [2]byte{1, 5}:
		return layout{energy: 88}
	case [2]byte{1, 6}:
		return layout{energy: 16, residency: 36, reasons: instinct}
	case [2]byte{1, 7}, [2]byte{1, 8}:
		return layout{energy: 24, residency: 44, reasons: instinct}
	case [2]byte{2, 2}, [2]byte{2, 3}, [2]byte{2, 4}:
		return layout{throttle: 120}
	case [2]byte{3, 0}: // the fifth counter is the CPU's
		return layout{residency: 228, reasons: []string{hardwareThermal, powerCap, powerCap, powerCap, "", firmwareThermal, firmwareThermal}}
	}
	return layout{}
}

// metricsTable is the content of gpu_metrics, which starts with its size, format and revision.
type metricsTable []byte

// number returns a field of size bytes. All ones means that the chip does not fill it in.
func (t metricsTable) number(offset, size int) (uint64, bool) {
	if offset == 0 || offset+size > len(t) {
		return 0, false
	}
	var field [8]byte
	copy(field[:], t[offset:offset+size])
	n := binary.LittleEndian.Uint64(field[:])
	return n, n != ^uint64(0)>>(64-8*size)
}

// readMetrics adds the energy used and the reasons for throttling, where the firmware gives them.
func (g *gpu) readMetrics(s *devices.Sample) {
	table, before := metricsTable(g.card.Bytes("gpu_metrics")), g.metrics
	if g.metrics = table; len(table) < 4 || int(binary.LittleEndian.Uint16(table)) != len(table) {
		return
	}
	l := layoutOf(table[2], table[3])
	counts, counted := table.number(l.energy, 8)
	fill.Extra(s, "energy_joules", devices.KnownIf(float64(counts)*joulesPerCount, counted && counts > 0))
	if reasons, known := table.throttling(l, before); known {
		fill.Label(s, "throttle_reasons", cmp.Or(strings.Join(reasons, ", "), "none"))
	}
}

func (t metricsTable) throttling(l layout, before metricsTable) (reasons []string, known bool) {
	bits, known := t.number(l.throttle, 8)
	if celsius, measured := t.number(l.hotspot, 2); !measured || celsius < hotCelsius {
		bits &^= hotspotBit
	}
	var grown []string
	for i, reason := range l.reasons {
		now, counts := t.number(l.residency+4*i, 4)
		earlier, counted := before.number(l.residency+4*i, 4)
		if known = known || counts && counted; counts && counted && now > earlier {
			grown = append(grown, reason)
		}
	}
	for _, group := range throttleBits {
		if bits&group.mask != 0 || slices.Contains(grown, group.reason) {
			reasons = append(reasons, group.reason)
		}
	}
	return reasons, known
}
