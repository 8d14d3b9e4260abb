// Package drm reads what the kernel's graphics drivers have in common: their cards, and the
// memory and engine time of their clients.
package drm

import (
	"errors"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/devtop/devtop/internal/openfiles"
	"github.com/devtop/devtop/internal/pci"
	"github.com/devtop/devtop/internal/sysfs"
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
	slices.SortFunc(cards, func(a, b Card) int { return pci.Compare(a.Device, b.Device) })
	return cards
}

// Unreachable says why a compute runtime in this process's place would skip a render node, or
// returns "". It does not open the node, which would wake the card.
func Unreachable(render string) string {
	dri := openfiles.Dev().Sub("dri")
	// With no /dev/dri at all, nothing can run and there is no numbering to correct.
	if render == "" || !dri.Has("") {
		return ""
	}
	switch err := unix.Access(string(dri.Sub(render)), unix.R_OK|unix.W_OK); {
	case errors.Is(err, unix.ENOENT):
		return "/dev/dri/" + render + " is missing"
	case errors.Is(err, unix.EPERM):
		return "the device cgroup denies /dev/dri/" + render
	}
	return ""
}
