// Package jetson reads the GPU of an NVIDIA Jetson from sysfs, for releases whose NVML is missing or has no readings.
package jetson

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/devices/internal/fill"
	"github.com/devtop/devtop/devices/internal/openfiles"
	"github.com/devtop/devtop/devices/internal/pci"
	"github.com/devtop/devtop/internal/host/sysfs"
)

// ID is the name and the key of a Jetson's GPU, which has no PCI address.
const ID = "cuda:0"

type chip struct{ name, capability string }

var chips = []chip{{"gm20b", "5.3"}, {"gp10b", "6.2"}, {"gv11b", "7.2"}, {"ga10b", "8.7"}}

type backend struct {
	devfreq sysfs.Dir
	thermal sysfs.Dir
}

// Backend returns a back end whose Probe wraps devices.ErrAbsent on any other machine.
func Backend() devices.Backend { return &backend{} }

func (b *backend) Probe(context.Context) ([]devices.Info, error) {
	for _, devfreq := range sysfs.Sys("class/devfreq").Glob("*") {
		if chip, found := identify(devfreq.Sub("device")); found {
			b.devfreq, b.thermal = devfreq, thermalZone()
			info := devices.Info{
				ID: ID, Key: ID, Driver: "nvgpu", ComputeCapability: chip.capability, SharedMemory: true,
				Name: cmp.Or(sysfs.Sys("firmware/devicetree/base").Text("model"), "NVIDIA Jetson"),
			}
			fill.Property(&info, "chip", chip.name)
			return []devices.Info{info}, nil
		}
	}
	return nil, fmt.Errorf("%w: no Jetson GPU in %s", devices.ErrAbsent, sysfs.Sys("class/devfreq"))
}

// identify tells NVIDIA's GPU from other scaled devices, and from other makers' nodes named "gpu".
func identify(device sysfs.Dir) (chip, bool) {
	name, compatible := device.Text("of_node/name"), device.Text("of_node/compatible")
	for _, c := range chips {
		if name == c.name || name == "gpu" && strings.Contains(compatible, "nvidia,"+c.name) {
			return c, true
		}
	}
	return chip{}, name == "gpu" && device.Has("load") && (compatible == "" || strings.Contains(compatible, "nvidia,"))
}

func thermalZone() sysfs.Dir {
	for _, zone := range sysfs.Sys("class/thermal").Glob("thermal_zone*") {
		if strings.HasPrefix(strings.ToLower(zone.Text("type")), "gpu") {
			return zone
		}
	}
	return ""
}

func (b *backend) Sample(_ context.Context, info devices.Info, detail devices.Detail) (devices.Sample, error) {
	s := devices.Sample{Info: info, Nodes: []string{"/dev/nvgpu/", "/dev/nvhost-"}}
	fill.HostMemory(&s)
	openfiles.Owners(&s, func(path string) bool {
		return strings.HasPrefix(path, "/dev/nvgpu/") || strings.HasPrefix(path, "/dev/nvhost-") && strings.HasSuffix(path, "-gpu")
	})
	device := b.devfreq.Sub("device")
	if pci.Asleep(device) {
		s.Health, s.UtilizationPercent = devices.HealthAsleep, devices.Known(0.0)
		return s, nil
	}
	s.UtilizationPercent = fill.Percent(device.Scaled("load", 10))
	s.ClockMHz = devices.KnownIf(b.devfreq.Scaled("cur_freq", 1e6))
	if b.thermal != "" {
		celsius, ok := b.thermal.Scaled("temp", 1e3)
		s.TemperatureCelsius = devices.KnownIf(celsius, ok && celsius > -100) // -256 while it is powered off
	}
	if detail > devices.Brief {
		fill.Extra(&s, "clock_max_mhz", devices.KnownIf(b.devfreq.Scaled("max_freq", 1e6)))
		fill.Label(&s, "governor", b.devfreq.Text("governor"))
	}
	return s, nil
}

func (*backend) Close() error { return nil }
