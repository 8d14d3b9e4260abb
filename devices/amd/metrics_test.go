package amd

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"testing"

	"github.com/devtop/devtop/devices"
	bt "github.com/devtop/devtop/internal/dev/backendtest"
)

// table returns a gpu_metrics file in which only the fields, by offset, are filled in.
func table(size uint16, format, revision byte, fields map[int]any) []byte {
	content := bytes.Repeat([]byte{0xff}, int(size))
	copy(content, []byte{byte(size), byte(size >> 8), format, revision})
	for offset, value := range fields {
		_, _ = binary.Encode(content[offset:], binary.LittleEndian, value)
	}
	return content
}

func TestThrottlingAndEnergy(t *testing.T) {
	type f = map[int]any
	const kilojoule = uint64(1000 << 16)
	for name, c := range map[string]struct {
		tables [][]byte
		want   string
	}{
		"at its power cap":  {[][]byte{table(120, 1, 3, f{24: kilojoule, 112: uint64(1 | 1<<16)})}, "1000 power cap, board limit"},
		"a cool hotspot":    {[][]byte{table(120, 1, 3, f{6: uint16(45), 112: uint64(1 << 36)})}, "0 none"},
		"a hot hotspot":     {[][]byte{table(120, 1, 3, f{6: uint16(110), 112: uint64(1 << 36)})}, "0 software thermal"},
		"nothing filled in": {[][]byte{table(120, 1, 3, nil)}, "0 "},
		"cut short":         {[][]byte{table(120, 1, 3, f{24: kilojoule})[:100]}, "0 "},
		"a later layout":    {[][]byte{table(120, 1, 9, f{24: kilojoule})}, "0 "},
		"an APU":            {[][]byte{table(128, 2, 2, f{120: uint64(1 << 47)})}, "0 hardware thermal"},
		"1.5":               {[][]byte{table(360, 1, 5, f{88: kilojoule})}, "1000 "},
		"counters, once":    {[][]byte{table(1664, 1, 6, f{16: kilojoule, 40: uint32(7)})}, "1000 "},
		"counters at rest":  {[][]byte{table(1664, 1, 6, f{40: uint32(7)}), table(1664, 1, 6, f{40: uint32(7)})}, "0 none"},
		"counters that grow": {[][]byte{
			table(2208, 1, 7, f{48: uint32(1), 60: uint32(1)}), table(2208, 1, 7, f{24: kilojoule, 48: uint32(2), 60: uint32(2)}),
		}, "1000 power cap, software thermal"},
		"only an APU's CPU is hot": {[][]byte{table(264, 3, 0, f{244: uint32(1)}), table(264, 3, 0, f{244: uint32(2)})}, "0 none"},
	} {
		t.Run(name, func(t *testing.T) {
			tree := bt.NewTree(t)
			dir := tree.Radeon(0, first)
			read := bt.Reader(t, newBackend())
			var s devices.Sample
			for _, content := range c.tables {
				bt.Equal(t, "writing", os.WriteFile(tree.Root+"/"+dir+"/gpu_metrics", content, 0o600), nil)
				s = read("hip:0")
			}
			joules, given := s.Extra["energy_joules"]
			bt.Equal(t, "energy is given", given, joules > 0)
			bt.Equal(t, "energy and reasons", fmt.Sprint(joules, " ", s.Labels["throttle_reasons"]), c.want)
		})
	}
}

func TestTheFullLoadOfAnIdleRDNACardIsNotBelieved(t *testing.T) {
	for name, c := range map[string]struct {
		target, activity, microwatts string
		believed                     bool
	}{
		"RDNA3, idle": {"110000", "0", "95000000", false}, "RDNA4, idle": {"120001", "0", "95000000", false},
		"using memory": {"110000", "9", "95000000", true}, "using power": {"110000", "0", "280000000", true},
		"RDNA2": {"100300", "0", "95000000", true},
	} {
		t.Run(name, func(t *testing.T) {
			tree := bt.NewTree(t)
			tree.Write(tree.Radeon(0, first), bt.Files{"gpu_busy_percent": "100", "mem_busy_percent": c.activity, "hwmon/hwmon4/power1_average": c.microwatts})
			tree.Topology(bt.Node{Bus: 3})
			tree.Write(nodes+"1", bt.Files{"properties": "simd_count 192\nlocation_id 768\ndrm_render_minor 128\ngfx_target_version " + c.target})
			tree.Write("sys/class/kfd/kfd/proc/20", bt.Files{"vram_1001": "4096"})
			s := bt.Reader(t, newBackend())("hip:0")
			bt.Equal(t, "load", s.UtilizationPercent, devices.KnownIf(100.0, c.believed))
		})
	}
}
