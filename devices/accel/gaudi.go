package accel

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/devices/internal/fill"
	"github.com/devtop/devtop/devices/internal/openfiles"
	"github.com/devtop/devtop/internal/host/sysfs"
	"github.com/devtop/devtop/internal/naming/mask"
)

var gaudiModels = map[uint16]string{0x0001: "Goya", 0x1000: "Gaudi", 0x1010: "Gaudi", 0x1020: "Gaudi2", 0x1060: "Gaudi3", 0x1063: "Gaudi3"}

func gaudi(f function) *accelerator {
	member, number := f.member("accel")
	if member == "" {
		member, number = f.member("hl") // before Linux 6.7
	}
	attributes := f.Dir
	if member != "" && member.Has("status") {
		attributes = member
	}
	a := f.accelerator(devices.HPU, "Habana", cmp.Or(gaudiModels[f.ID], attributes.Text("device_type")))
	a.number, a.exclusive = number, true
	if n, known := number.Get(); known {
		a.nodes = []string{fmt.Sprint("/dev/accel/accel", n), fmt.Sprint("/dev/hl", n)}
	}
	if strings.HasPrefix(member.Name(), "accel") {
		fill.Property(&a.info, mask.PropertyHiddenBy, openfiles.HiddenBy("accel", member.Name()))
	}
	if module, err := strconv.Atoi(attributes.Fact("module_id")); err == nil {
		fill.Property(&a.info, mask.PropertyModule, strconv.Itoa(module))
	} else if attributes.Has("module_id") { // its index in the mask could name another card
		fill.Property(&a.info, mask.PropertyHiddenBy, "its unreadable module id")
	}
	sensors := fill.OpenSensors(f.Dir)
	a.read = func(s *devices.Sample, _ devices.Detail) { readGaudi(s, attributes, sensors) }
	return a
}

func readGaudi(s *devices.Sample, attributes sysfs.Dir, sensors *fill.Sensors) {
	status := strings.ToLower(attributes.Text("status"))
	fill.Label(s, "status", status)
	if status == "disabled" || status == "malfunction" || status == "needs reset" || strings.HasPrefix(status, "in ") {
		s.Health, s.HealthNote = devices.HealthDegraded, "the driver's status is: "+status
		return
	}
	s.ClockMHz = devices.KnownIf(attributes.Scaled("clk_cur_freq_mhz", 1))
	s.PowerLimitWatts = devices.KnownIf(attributes.Scaled("max_power", 1e3))
	// Each of its dozens of sensors is a message to the firmware, so only the main one is read.
	sensors.Read(s, devices.Brief)
}

// advisedGroup follows the vendor's advice that a job take an aligned pair or four of Gaudi modules.
func advisedGroup(a, b *accelerator) (devices.Link, bool) {
	x, xErr := strconv.Atoi(a.info.Properties[mask.PropertyModule])
	y, yErr := strconv.Atoi(b.info.Properties[mask.PropertyModule])
	switch {
	case xErr != nil || yErr != nil:
		return devices.Link{}, false
	case x/2 == y/2:
		return devices.Link{Via: "an aligned pair of modules"}, true
	case x/4 == y/4:
		return devices.Link{Via: "an aligned four of modules", Distance: 5}, true
	}
	return devices.Link{}, false
}
