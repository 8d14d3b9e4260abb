package accel

import (
	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/devices/internal/fill"
)

// fpga takes a card's user function, and so neither its management function nor a Xilinx NIC.
func fpga(f function) *accelerator {
	if !f.Has("user_pf") {
		return nil
	}
	controller := append(f.Glob("xmc*"), f.Dir)[0]
	a := f.accelerator(devices.FPGA, "Xilinx", "")
	for _, dir := range f.Glob("rom*") {
		if shell := dir.Text("VBNV"); shell != "" {
			a.info.Name = shell
		}
	}
	fill.Property(&a.info, "serial", controller.Text("serial_num"))
	for _, node := range f.Glob("drm/renderD*") {
		a.nodes = append(a.nodes, "/dev/dri/"+node.Name())
	}
	sensors := fill.OpenSensors(f.Dir)
	a.read = func(s *devices.Sample, detail devices.Detail) {
		sensors.Read(s, detail)
		if celsius, ok := controller.Scaled("xmc_fpga_temp", 1); ok {
			s.TemperatureCelsius = devices.Known(celsius)
		}
		s.PowerWatts = devices.KnownIf(controller.Scaled("xmc_power", 1e6))
	}
	return a
}
