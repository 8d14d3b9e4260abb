package devices

import (
	"context"
	"fmt"
	"strconv"
	"strings"
)

const maxCPUWorkers = 1 << 16

type cpuAccelerator struct{ system *System }

func (cpuAccelerator) Available(context.Context) bool         { return true }
func (cpuAccelerator) AutoCount(context.Context) (int, error) { return 1, nil }
func (cpuAccelerator) Teardown(context.Context) error         { return nil }

func (cpuAccelerator) Setup(_ context.Context, d Device) error { return requireType(d, CPU) }

func (cpuAccelerator) ParseDevices(_ context.Context, setting string) (DeviceSetting, error) {
	count, err := strconv.Atoi(strings.TrimSpace(setting))
	if err != nil || count < 1 || count > maxCPUWorkers {
		return DeviceSetting{}, badCPUSetting(setting)
	}
	return DeviceSetting{Count: count}, nil
}

func (cpuAccelerator) ParallelDevices(_ context.Context, setting DeviceSetting) ([]Device, error) {
	if setting.Count < 1 || setting.Count > maxCPUWorkers {
		return nil, badCPUSetting(strconv.Itoa(setting.Count))
	}
	return make([]Device, setting.Count), nil // the zero Device is the CPU
}

func (a cpuAccelerator) Stats(ctx context.Context, d Device) (map[string]float64, error) {
	if err := requireType(d, CPU); err != nil {
		return nil, err
	}
	return a.system.knownStats(ctx, d)
}

func badCPUSetting(setting string) error {
	return classified{ErrInvalid, fmt.Sprintf("the CPU's devices setting is a whole number from 1 to %d, not %q", maxCPUWorkers, setting)}
}
