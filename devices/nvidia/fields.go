//go:build linux && cgo

package nvidia

import (
	"encoding/binary"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/devices/internal/fill"
)

// counterFields are the readings in Extra that come with one call for field values.
var counterFields = [...]struct {
	id      uint32
	name    string
	divisor float64
}{
	{nvml.FI_DEV_TOTAL_ENERGY_CONSUMPTION, energyJoules, 1e3},
	{nvml.FI_DEV_MEMORY_TEMP, "memory_temperature_celsius", 1},
	{nvml.FI_DEV_PCIE_REPLAY_COUNTER, "pcie_replays", 1},
	{nvml.FI_DEV_PERF_POLICY_POWER, "power_cap_throttle_seconds", 1e9},
	{nvml.FI_DEV_CLOCKS_EVENT_REASON_SW_THERM_SLOWDOWN, "software_thermal_throttle_seconds", 1e9},
	{nvml.FI_DEV_CLOCKS_EVENT_REASON_HW_THERM_SLOWDOWN, "hardware_thermal_throttle_seconds", 1e9},
	{nvml.FI_DEV_CLOCKS_EVENT_REASON_HW_POWER_BRAKE_SLOWDOWN, "power_brake_throttle_seconds", 1e9},
}

var healthFields = [...]uint32{
	nvml.FI_DEV_REMAPPED_PENDING, nvml.FI_DEV_REMAPPED_FAILURE, nvml.FI_DEV_GET_GPU_RECOVERY_ACTION, nvml.FI_DEV_ECC_DBE_VOL_TOTAL,
}

const energyJoules = "energy_joules"

// fields holds the answers to one call, each with its own result.
type fields [len(counterFields) + len(healthFields)]nvml.FieldValue

func (g *gpu) readFields(s *devices.Sample) {
	c, f := g.calls, g.fields
	for i := range f {
		f[i] = nvml.FieldValue{NvmlReturn: uint32(nvml.ERROR_NOT_SUPPORTED)}
		if i < len(counterFields) {
			f[i].FieldId = counterFields[i].id
		} else {
			f[i].FieldId = healthFields[i-len(counterFields)]
		}
	}
	if !c.do("nvmlDeviceGetFieldValues/refresh", func() nvml.Return { return g.device.GetFieldValues(f[:]) }) {
		*f = fields{}
	}
	for _, counter := range counterFields {
		// A card with no sensor in its memory answers 0.
		if value, ok := f.value(counter.id).Get(); ok && (value > 0 || counter.id != nvml.FI_DEV_MEMORY_TEMP) {
			s.Extra[counter.name] = value / counter.divisor
		}
	}
	if _, known := s.Extra[energyJoules]; !known {
		millijoules, ok := ask(c, "nvmlDeviceGetTotalEnergyConsumption", g.device.GetTotalEnergyConsumption)
		fill.Extra(s, energyJoules, devices.KnownIf(float64(millijoules)/1e3, ok))
	}
}

func (f *fields) value(id uint32) devices.Reading[float64] {
	for i := range f {
		if f[i].FieldId == id {
			return fieldValue(&f[i])
		}
	}
	return devices.Reading[float64]{}
}

// fieldValue reads the types that counts come in.
func fieldValue(f *nvml.FieldValue) devices.Reading[float64] {
	ok := nvml.Return(f.NvmlReturn) == nvml.SUCCESS
	switch nvml.ValueType(f.ValueType) {
	case nvml.VALUE_TYPE_UNSIGNED_INT, nvml.VALUE_TYPE_SIGNED_INT:
		return devices.KnownIf(float64(binary.NativeEndian.Uint32(f.Value[:])), ok)
	case nvml.VALUE_TYPE_UNSIGNED_LONG, nvml.VALUE_TYPE_UNSIGNED_LONG_LONG, nvml.VALUE_TYPE_SIGNED_LONG_LONG:
		return devices.KnownIf(float64(binary.NativeEndian.Uint64(f.Value[:])), ok)
	}
	return devices.Reading[float64]{}
}
