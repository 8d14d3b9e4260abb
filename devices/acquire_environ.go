package devices

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/naming/mask"
)

const claimVariable = "DEVTOP_CLAIM"

func (v *machineState) maskDevices() []mask.Device {
	all := make([]mask.Device, len(v.Devices))
	for slot, d := range v.Devices {
		device := d.Device()
		all[slot] = mask.Describe(mask.Device{
			Type: device.Type().String(), Index: device.Index(), UUID: d.uuid(), Parent: d.Parent,
			Address: d.PCIAddress, Integrated: d.SharedMemory,
			Uncounted: d.Health == HealthLost || d.inMIGMode(),
			Remaps:    d.underMPS() || d.uuid() != d.Key, // the latter is a laptop's GPU, which may be powered down
		}, d.Properties)
		if d.Health == HealthOK || d.Health == HealthDegraded { // otherwise its name may be a placeholder
			all[slot].Model = d.Name
		}
	}
	return all
}

// choice describes the slots, with the variables that confine a job to them.
func (s *System) choice(v *machineState, slots []int) Choice {
	all := v.maskDevices()
	var c Choice
	var chosen []mask.Device
	var ids, keys []string
	for _, slot := range slots {
		d := v.Devices[slot]
		c.Devices = append(c.Devices, d.Info)
		if all[slot].Type == all[slots[0]].Type {
			chosen = append(chosen, all[slot])
			ids = append(ids, d.ID)
			keys = append(keys, d.uuid())
		}
	}
	c.Variables = mask.Export(s.env, all, chosen)
	maps.Copy(c.Variables, mask.ForContainers(s.env, c.Variables))
	c.Variables["DEVTOP_DEVICES"] = strings.Join(ids, ",")
	c.Variables["DEVTOP_DEVICE_KEYS"] = strings.Join(keys, ",")
	c.Variables["DEVTOP_DEVICE"] = torchName(c.Devices[0])
	return c
}

// torchName returns what torch.device wants in a process whose mask starts with the device.
func torchName(first Info) string {
	switch t := first.Device().Type(); t {
	case CUDA, HIP: // ROCm builds of PyTorch call their devices cuda
		return "cuda:0"
	case XPU, HPU, XLA, VE:
		return t.String() + ":0"
	default:
		return first.ID
	}
}

// contextBytes is about what a process takes on a GPU outside its framework's pool.
const contextBytes = 640 * units.MiB

// addShareVariables adds the variables that keep a job within its share. What the user has set stays.
func (s *System) addShareVariables(variables map[string]string, a *attempt, slots []int) {
	share := a.request.Share
	if share == 0 {
		return
	}
	told := map[string]string{mask.JAXPreallocate: "false", mask.TensorFlowGrowth: "true"}
	if !a.request.usual {
		var largest uint64
		for _, slot := range slots {
			largest = max(largest, a.machine.Slots[slot].Memory)
		}
		pool := share - min(contextBytes, share/2)
		told[mask.CuPyLimit] = strconv.FormatUint(pool, 10)
		if s.env[mask.XLAFraction] == "" { // JAX raises if it has both
			told[mask.JAXFraction] = strconv.FormatFloat(float64(pool)/float64(largest), 'f', 6, 64)
		}
	}
	maps.DeleteFunc(told, func(name, _ string) bool { return s.env[name] != "" })
	maps.Copy(variables, told)
	variables[mask.ToldVariable] = strings.Join(slices.Sorted(maps.Keys(told)), ",")
}
