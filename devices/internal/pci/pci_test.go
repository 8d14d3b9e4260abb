package pci

import (
	"path/filepath"
	"strings"
	"testing"

	bt "github.com/devtop/devtop/internal/dev/backendtest"
	"github.com/devtop/devtop/internal/host/sysfs"
)

func TestModelsAreLookedUpWithinTheirVendor(t *testing.T) {
	const list = "1001  Other\n\t0002  Not ours\n1002  Ours\n# a comment\n\t0001  Chip [Card 100]\n\t\t1002 0002  A board\n" +
		"\t0003  Plain chip\n1003  Next\n\t0002  Not ours either\n"
	for id, want := range map[uint16]string{1: "Card 100", 2: "", 3: "Plain chip"} {
		bt.Equal(t, "model", findModel(strings.NewReader(list), 0x1002, id), want)
	}
}

func TestLinksFollowTheBus(t *testing.T) {
	bt.OnTree(t, func(t *testing.T, tree bt.Tree) {
		add := func(route, node string) Device {
			dir := tree.PCI(route, "1002:740f", "amdgpu", bt.Files{"numa_node": node})
			d, _ := Read(sysfs.Dir(filepath.Join(tree.Root, dir)))
			return d
		}
		const upstream = "0000:00:01.0/0000:01:00.0/"
		from := add(upstream+"0000:02:00.0/0000:03:00.0", "0")
		for want, to := range map[string]Device{
			"one PCIe switch":       add(upstream+"0000:02:01.0/0000:04:00.0", "0"),
			"several PCIe switches": add(upstream+"0000:02:02.0/0000:05:00.0/0000:06:00.0/0000:07:00.0", "0"),
			"one host bridge":       add("0000:00:02.0/0000:10:00.0", "0"),
			"one NUMA node":         add("0000:40:01.0/0000:41:00.0", "0"),
			"across NUMA nodes":     add("0000:80:01.0/0000:81:00.0", "1"),
		} {
			bt.Equal(t, to.Address, Link(from, to).Via, want)
		}
	})
}
