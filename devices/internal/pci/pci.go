// Package pci identifies, names and places PCI devices through sysfs, without waking them.
package pci

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/devices/internal/fill"
	"github.com/devtop/devtop/internal/host/sysfs"
	"github.com/devtop/devtop/internal/naming"
)

// Vendors that several back ends know.
const (
	AMD    = 0x1002
	Intel  = 0x8086
	NVIDIA = 0x10de
)

// Device is one PCI function.
type Device struct {
	sysfs.Dir
	Address    string
	Vendor, ID uint16
	Driver     string
}

// Read identifies the device in dir. It reports false if that is not a PCI device.
func Read(dir sysfs.Dir) (Device, bool) {
	event := dir.Pairs("uevent", "=")
	d := Device{Dir: dir, Address: event["PCI_SLOT_NAME"], Driver: event["DRIVER"]}
	if _, err := fmt.Sscanf(event["PCI_ID"], "%x:%x", &d.Vendor, &d.ID); err != nil {
		vendor, _ := dir.Uint("vendor")
		id, _ := dir.Uint("device")
		d.Vendor, d.ID = uint16(vendor), uint16(id)
	}
	if !isAddress(d.Address) {
		d.Address = Target(dir)
	}
	if d.Driver == "" {
		d.Driver = Target(dir.Sub("driver"))
	}
	return d, d.Vendor != 0 && isAddress(d.Address)
}

// Target returns the last element of the path that link leads to, or "".
func Target(link sysfs.Dir) string {
	path, err := filepath.EvalSymlinks(string(link))
	if err != nil {
		return ""
	}
	return filepath.Base(path)
}

// Address returns an address in the kernel's form.
func Address(domain, bus, slot, function uint64) string {
	return fmt.Sprintf("%04x:%02x:%02x.%x", domain, bus, slot, function)
}

func isAddress(s string) bool {
	address, ok := naming.PCIAddress(s)
	return ok && address == s
}

// Compare orders devices by address.
func Compare(a, b Device) int {
	return cmp.Or(cmp.Compare(len(a.Address), len(b.Address)), cmp.Compare(a.Address, b.Address))
}

// Info returns the facts that every PCI device has. Brand is the vendor's short name.
func (d Device) Info(brand string) devices.Info {
	info := devices.Info{
		Key:         d.Address,
		Name:        d.name(brand),
		PCIAddress:  d.Address,
		Driver:      d.Driver,
		NUMANode:    d.numaNode(),
		CPUAffinity: d.Text("local_cpulist"),
		Properties:  map[string]string{"pci_id": fmt.Sprintf("%04x:%04x", d.Vendor, d.ID)},
	}
	if d.Driver != "" {
		info.Driver = strings.TrimSpace(d.Driver + " " + sysfs.Sys("module", d.Driver).Text("version"))
	}
	return info
}

func (d Device) numaNode() devices.Reading[int] {
	node, ok := d.Uint("numa_node") // -1 where there is none
	return devices.KnownIf(int(node), ok)
}

// Asleep reports whether the device in dir is suspended, or on its way there.
func Asleep(dir sysfs.Dir) bool {
	return strings.HasPrefix(dir.Fact("power/runtime_status"), "suspend")
}

// Unreadable returns the whole sample of a device that is gone or asleep. Any other may be read.
func (d Device) Unreadable(info devices.Info) (devices.Sample, bool) {
	switch {
	case !d.Has(""):
		return devices.Sample{Info: info, Health: devices.HealthLost, HealthNote: "it has left the PCI bus"}, true
	case Asleep(d.Dir):
		return devices.Sample{Info: info, Health: devices.HealthAsleep, UtilizationPercent: devices.Known(0.0)}, true
	}
	return devices.Sample{}, false
}

// ReadLink adds the PCIe link's generation and width. It wakes a sleeping device.
func (d Device) ReadLink(s *devices.Sample) {
	speed, _, _ := strings.Cut(d.Text("current_link_speed"), " ")
	transfers, _ := strconv.ParseFloat(speed, 64)
	generation, known := map[float64]uint64{2.5: 1, 5: 2, 8: 3, 16: 4, 32: 5, 64: 6}[transfers]
	fill.Extra(s, "pcie_generation", devices.KnownIf(generation, known))
	width, ok := d.Uint("current_link_width")
	fill.Extra(s, "pcie_width", devices.KnownIf(width, ok && width > 0 && width <= 32))
}
