// Package drm reads what the kernel's graphics drivers have in common: their cards, and the
// memory and engine time of their clients.
package drm

import (
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/devices/internal/openfiles"
	"github.com/devtop/devtop/devices/internal/pci"
	"github.com/devtop/devtop/internal/host/sysfs"
)

// Card is a PCI device with a graphics driver.
type Card struct {
	pci.Device
	// Class is its directory in class/drm, such as card1.
	Class sysfs.Dir
	// Render is its render node, such as "renderD128", or "".
	Render string
}

// Cards returns one vendor's cards in the order of their addresses.
func Cards(vendor uint16) []Card {
	var cards []Card
	for _, class := range sysfs.Sys("class/drm").Glob("card[0-9]*") {
		if strings.Contains(class.Name(), "-") { // a connector
			continue
		}
		device, ok := pci.Read(class.Sub("device"))
		// The firmware's framebuffer can be a second card of one device.
		if !ok || device.Vendor != vendor || slices.ContainsFunc(cards, func(c Card) bool { return c.Address == device.Address }) {
			continue
		}
		card := Card{Device: device, Class: class}
		if nodes := device.Glob("drm/renderD*"); len(nodes) > 0 {
			card.Render = nodes[0].Name()
		}
		cards = append(cards, card)
	}
	slices.SortStableFunc(cards, func(a, b Card) int { return pci.Compare(a.Device, b.Device) })
	return cards
}

// HiddenBy names what would make a compute runtime in this process's place skip a render node,
// or returns "".
func HiddenBy(render string) string {
	if render == "" {
		return ""
	}
	return openfiles.HiddenBy("dri", render)
}

// Absence says why Cards found none of a vendor's. It wraps devices.ErrAbsent.
func Absence(vendor uint16, brand string, modules ...string) error {
	absent := func(format string, args ...any) error {
		return fmt.Errorf("%w: %s", devices.ErrAbsent, fmt.Sprintf(format, args...))
	}
	if runtime.GOOS != "linux" {
		return absent("%s cards are read through Linux's sysfs, and this is %s", brand, runtime.GOOS)
	}
	for _, dir := range sysfs.Sys("bus/pci/drivers/vfio-pci").Glob("*:*") {
		if device, ok := pci.Read(dir); ok && device.Vendor == vendor && strings.HasPrefix(dir.Text("class"), "0x03") {
			return absent("the %s card at %s is bound to vfio-pci, for a virtual machine", brand, device.Address)
		}
	}
	none := fmt.Sprintf("no %s card in %s", brand, sysfs.Sys("class/drm"))
	switch loaded := slices.IndexFunc(modules, sysfs.Sys("module").Has); {
	case sysfs.Sys("class/misc").Has("dxg"):
		return absent("%s: WSL2 shows such cards only through OpenCL and Vulkan", none)
	case loaded >= 0:
		return absent("%s, though %s is loaded: if there is one, the kernel's log says why it was not taken", none, modules[loaded])
	}
	return absent("%s, and the %s module is not loaded", none, strings.Join(modules, " or "))
}
