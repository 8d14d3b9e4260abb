package icd

import (
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/devices/internal/drm"
	"github.com/devtop/devtop/devices/internal/fill"
	"github.com/devtop/devtop/devices/internal/pci"
)

// Kind is what sort of device a driver says that it has.
type Kind string

// The kinds.
const (
	CPU         Kind = "cpu"
	GPU         Kind = "gpu"
	Accelerator Kind = "accelerator"
	Other       Kind = "other"
)

// Device is a device as its driver describes it. What the driver does not say is left zero.
type Device struct {
	Name, Platform, Driver string
	Kind                   Kind
	Integrated             bool
	VendorID, DeviceID     uint32
	// Address is on the PCI bus. Some drivers leave out the domain.
	Address     string
	UUID        [16]byte
	MemoryBytes uint64
	Cores       int
	Properties  map[string]string
	Attributes  map[string]int64
}

// identify gives each device a key that does not depend on which API shows it, so that all its
// names share one lock.
func identify(found []Device) []devices.Info {
	infos := make([]devices.Info, len(found))
	for i, d := range found {
		info := devices.Info{
			Name: d.Name, Driver: d.Driver, PCIAddress: d.locate(), Cores: devices.KnownIf(d.Cores, d.Cores > 0),
			Software: d.Kind == CPU, SharedMemory: d.Integrated || d.Kind == CPU, NoLoadReading: true, NoMemoryReading: true,
		}
		for name, value := range d.Properties {
			fill.Property(&info, name, value)
		}
		fill.Property(&info, "device_type", string(d.Kind))
		fill.Property(&info, "platform", d.Platform)
		fill.Property(&info, "vendor_id", fmt.Sprintf("0x%04x", d.VendorID))
		fill.Property(&info, "uuid", d.uuid())
		if d.DeviceID != 0 {
			fill.Property(&info, "device_id", fmt.Sprintf("0x%04x", d.DeviceID))
		}
		// MoltenVK gives equal GPUs one UUID.
		repeated := len(slices.DeleteFunc(slices.Clone(found), func(other Device) bool {
			return other.UUID != d.UUID || other.Platform != d.Platform
		})) > 1
		switch {
		case info.Software:
		case info.PCIAddress != "":
			info.Key = info.PCIAddress
		case d.Kind == GPU && d.Integrated:
			info.Key = d.builtInKey()
		case d.uuid() != "" && !repeated:
			info.Key = "GPU-" + d.uuid() // as NVML writes it
		}
		infos[i] = info
	}
	return infos
}

func (d Device) uuid() string {
	u := d.UUID
	if u == [16]byte{} {
		return ""
	}
	return fmt.Sprintf("%x-%x-%x-%x-%x", u[:4], u[4:6], u[6:8], u[8:10], u[10:])
}

// locate completes the address from sysfs, where only one card fits what the driver does say.
func (d Device) locate() string {
	if d.Kind == CPU {
		return ""
	}
	if strings.Count(d.Address, ":") == 2 {
		return d.Address
	}
	if d.Kind == GPU && d.VendorID <= 0xffff {
		cards := slices.DeleteFunc(drm.Cards(uint16(d.VendorID)), func(card drm.Card) bool {
			return !strings.HasSuffix(card.Address, d.Address) || d.DeviceID != 0 && d.DeviceID != uint32(card.ID)
		})
		if len(cards) == 1 {
			return cards[0].Address
		}
	}
	if d.Address != "" {
		return "0000:" + d.Address
	}
	return ""
}

// builtInKey names the one GPU of a system on a chip.
func (d Device) builtInKey() string {
	switch {
	case runtime.GOOS == "darwin" && runtime.GOARCH == "arm64":
		return "mps"
	case d.VendorID == pci.NVIDIA:
		return "cuda:0" // a Jetson
	}
	return "igpu"
}
