package accel

import "github.com/devtop/devtop/devices"

// ipu takes any Graphcore device, since the public ids lack the newer ones. Only its SDK has readings.
func ipu(f function) *accelerator {
	a := f.accelerator(devices.IPU, "Graphcore", "")
	for _, member := range f.Glob("*/ipu[0-9]*") {
		a.nodes = append(a.nodes, "/dev/"+member.Name())
	}
	return a
}
