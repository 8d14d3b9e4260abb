// Package accel registers the back end for accelerators other than GPUs: Gaudi (hpu:N), TPU (xla:N),
// Xilinx FPGA (fpga:N), Graphcore (ipu:N), NEC Vector Engine (ve:N) and Intel NPU (privateuseone:N).
// It reads sysfs and /proc, and never opens a device, since several admit only one user.
package accel

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/devices/internal/fill"
	"github.com/devtop/devtop/devices/internal/openfiles"
	"github.com/devtop/devtop/devices/internal/pci"
	"github.com/devtop/devtop/internal/host/sysfs"
	"github.com/devtop/devtop/internal/naming"
)

func init() { devices.Register("accel", newBackend) }

// families maps a PCI vendor to the function that recognises its accelerators, and returns nil
// for anything else that the vendor makes.
var families = map[uint16]func(function) *accelerator{
	0x1da3: gaudi, 0x1ae0: tpu, 0x10ee: fpga, 0x1d95: ipu, 0x1bcf: vectorEngine, pci.Intel: npu,
}

// function is a PCI function, with the entries that its driver has made under /sys/class.
type function struct {
	pci.Device
	members []sysfs.Dir
}

type accelerator struct {
	pci.Device
	kind devices.Type
	info devices.Info
	// number is the vendor's own number for it, if it has one.
	number devices.Reading[int]
	// nodes are the device files that its users hold.
	nodes []string
	// exclusive says that it serves one process at a time.
	exclusive bool
	total     devices.Reading[uint64]
	// read adds its readings, if it has any.
	read func(*devices.Sample, devices.Detail)
}

func (f function) accelerator(kind devices.Type, brand, model string) *accelerator {
	a := &accelerator{Device: f.Device, kind: kind, info: f.Info(brand)}
	a.info.NoLoadReading, a.info.NoMemoryReading = true, true
	if model != "" {
		a.info.Name = brand + " " + model
	}
	return a
}

// member returns the function's entry that is named prefix and a number.
func (f function) member(prefix string) (sysfs.Dir, devices.Reading[int]) {
	for _, dir := range f.members {
		if number := numberAfter(prefix, dir.Name()); number.Or(-1) >= 0 {
			return dir, number
		}
	}
	return "", devices.Reading[int]{}
}

func numberAfter(prefix, name string) devices.Reading[int] {
	digits, found := strings.CutPrefix(name, prefix)
	number, err := strconv.Atoi(digits)
	return devices.KnownIf(number, found && err == nil)
}

type backend struct{ found map[string]*accelerator }

func newBackend() devices.Backend { return &backend{map[string]*accelerator{}} }

func (b *backend) Probe(context.Context) ([]devices.Info, error) {
	byKind := map[devices.Type][]*accelerator{}
	for _, f := range functions() {
		a := families[f.Vendor](f)
		if a == nil {
			continue
		}
		if earlier := byKind[a.kind]; a.kind == devices.XLA && len(earlier) > 0 && sameChip(earlier[len(earlier)-1], a) {
			earlier[len(earlier)-1].nodes = append(earlier[len(earlier)-1].nodes, a.nodes...)
			continue
		}
		byKind[a.kind] = append(byKind[a.kind], a)
	}
	var infos []devices.Info
	for _, kind := range []devices.Type{devices.HPU, devices.XLA, devices.FPGA, devices.IPU, devices.VE, devices.PrivateUse1} {
		for _, a := range numbered(byKind[kind]) {
			a.info.ID = fmt.Sprint(kind, ":", a.number.Or(0))
			b.found[a.info.ID] = a
			infos = append(infos, a.info)
		}
	}
	if len(infos) == 0 {
		return nil, fmt.Errorf("%w: no Gaudi, TPU, FPGA, IPU, Vector Engine or NPU in %s", devices.ErrAbsent, sysfs.Sys("bus/pci/devices"))
	}
	return infos, nil
}

// numbered gives those without a number of the vendor's the lowest ones left, in PCI order.
func numbered(list []*accelerator) []*accelerator {
	next := 0
	for _, a := range list {
		if _, known := a.number.Get(); !known {
			for slices.ContainsFunc(list, func(other *accelerator) bool { return other.number == devices.Known(next) }) {
				next++
			}
			a.number = devices.Known(next)
		}
	}
	slices.SortStableFunc(list, func(a, b *accelerator) int { return cmp.Compare(a.number.Or(0), b.number.Or(0)) })
	return list
}

// functions returns those of the known vendors, in the order of their addresses.
func functions() []function {
	var found []function
	add := func(dir sysfs.Dir, members ...sysfs.Dir) {
		device, ok := pci.Read(dir)
		if !ok || families[device.Vendor] == nil {
			return
		}
		if i := slices.IndexFunc(found, func(f function) bool { return f.Address == device.Address }); i >= 0 {
			found[i].members = append(found[i].members, members...)
			return
		}
		found = append(found, function{device, members})
	}
	// A server has hundreds of functions, so most get one short read.
	for _, dir := range sysfs.Sys("bus/pci/devices").Glob("*") {
		vendor := readID(dir, "vendor")
		couldBeNPU := func() bool {
			return strings.HasPrefix(dir.Name(), "0000:00:") && npuModels[readID(dir, "device")] != ""
		}
		if vendor == 0 || families[vendor] != nil && (vendor != pci.Intel || couldBeNPU()) { // with no vendor, uevent may tell
			add(dir)
		}
	}
	for _, class := range []string{"accel", "habanalabs", "ve"} {
		for _, member := range sysfs.Sys("class", class).Glob("*") {
			add(member.Sub("device"), member)
		}
	}
	slices.SortStableFunc(found, func(a, b function) int { return pci.Compare(a.Device, b.Device) })
	return found
}

func readID(dir sysfs.Dir, name string) uint16 {
	id, _ := strconv.ParseUint(dir.Fact(name), 0, 16)
	return uint16(id)
}

func (b *backend) Sample(_ context.Context, info devices.Info, detail devices.Detail) (devices.Sample, error) {
	a, found := b.found[info.ID]
	if !found {
		return devices.Sample{}, fmt.Errorf("%w: %s", devices.ErrNotFound, info.ID)
	}
	s, unreadable := a.Unreadable(info)
	s.Info = info
	s.MemoryTotalBytes = a.total
	s.Nodes = a.nodes
	if a.exclusive {
		fill.Label(&s, naming.ComputeMode, naming.ComputeExclusiveProcess)
	}
	if len(a.nodes) > 0 {
		openfiles.Owners(&s, func(path string) bool { return slices.Contains(a.nodes, path) })
	}
	if a.read != nil && !unreadable {
		a.read(&s, detail)
	}
	return s, nil
}

func (b *backend) Link(_ context.Context, from, to devices.Info) (devices.Link, error) {
	a, z := b.found[from.ID], b.found[to.ID]
	if a == nil || z == nil {
		return devices.Link{}, fmt.Errorf("%w: %s or %s", devices.ErrNotFound, from.ID, to.ID)
	}
	if link, found := advisedGroup(a, z); found {
		return link, nil
	}
	return pci.Link(a.Device, z.Device), nil
}

func (*backend) Close() error { return nil }
