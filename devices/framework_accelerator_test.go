package devices_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/devtop/devtop/devices"
)

func TestCPUAccelerator(t *testing.T) {
	cpu, ctx := ok(newHost(t, gpus(0)).open().Accelerator("cpu")), t.Context()
	equal(t, cpu.Available(ctx), true)
	equal(t, ok(cpu.AutoCount(ctx)), 1)
	for _, setting := range []string{"3", " 3 ", "03"} {
		equal(t, fmt.Sprint(ok(cpu.ParallelDevices(ctx, ok(cpu.ParseDevices(ctx, setting))))), "[cpu cpu cpu]")
	}
	for _, setting := range []string{"0", "-1", "1,2", "3.0", ""} {
		fails(t, errorOf(cpu.ParseDevices(ctx, setting)), devices.ErrInvalid, "whole number")
	}
	must(cpu.Setup(ctx, devices.CPUDevice()))
	fails(t, cpu.Setup(ctx, device("cuda:0")), devices.ErrInvalid)
	equal(t, fmt.Sprint(slices.Sorted(maps.Keys(ok(cpu.Stats(ctx, devices.CPUDevice()))))), "[cpu_percent cpu_swap_percent cpu_vm_percent]")
	must(cpu.Teardown(ctx))
}

func TestGPUDevicesSettings(t *testing.T) {
	for _, name := range []string{"cuda", " GPU "} {
		gpu, ctx := ok(newHost(t, gpus(4)).open().Accelerator(name)), t.Context()
		equal(t, ok(gpu.AutoCount(ctx)), 4)
		for setting, want := range map[string]string{
			"3": "[cuda:0 cuda:1 cuda:2]", "1,": "[cuda:1]", "1, 3": "[cuda:1 cuda:3]", "-1": "[cuda:0 cuda:1 cuda:2 cuda:3]",
		} {
			equal(t, fmt.Sprint(ok(gpu.ParallelDevices(ctx, ok(gpu.ParseDevices(ctx, setting))))), want)
		}
		for setting, want := range map[string]error{
			"1,1": devices.ErrInvalid, "1,4": devices.ErrNotFound, "5": devices.ErrNotFound,
			"0": devices.ErrInvalid, "": devices.ErrInvalid, ",": devices.ErrInvalid, "-2": devices.ErrInvalid, "a,b": devices.ErrInvalid,
		} {
			fails(t, errorOf(gpu.ParseDevices(ctx, setting)), want)
		}
	}
}

func TestGPUSetupLocksUntilTeardown(t *testing.T) {
	f := gpus(2).change(1, busy)
	h, ctx := newHost(t, f), t.Context()
	gpu := ok(h.open().Accelerator("cuda"))
	equal(t, gpu.Available(ctx), true)
	equal(t, ok(h.open().Accelerator("mps")).Available(ctx), false)
	fails(t, gpu.Setup(ctx, devices.CPUDevice()), devices.ErrInvalid)
	must(gpu.Setup(ctx, device("cuda:1")))
	must(gpu.Setup(ctx, device("cuda:1")))
	fails(t, ok(h.open().Accelerator("gpu")).Setup(ctx, device("cuda:1")), devices.ErrLocked)

	stats := ok(gpu.Stats(ctx, device("cuda:1")))
	_, hasPower := stats["power_watts"]
	equal(t, fmt.Sprint(stats["utilization_percent"], hasPower), "90 false")
	must(gpu.Teardown(ctx))
	equal(t, fmt.Sprint(h.records(), f.emptied), "0 [cuda:1]")
}

type thirdParty struct{ devices.Accelerator }

func TestTheRegistryIsOpenToThirdParties(t *testing.T) {
	name := fmt.Sprint("abacus", len(devices.Accelerators())) // the registry outlives a repeated test
	info := devices.AcceleratorInfo{Name: name, Description: "Beads", New: func(*devices.System) devices.Accelerator { return thirdParty{} }}
	s := newHost(t, gpus(0)).open()
	fails(t, errorOf(s.Accelerator(name)), devices.ErrNotFound, "cpu, cuda, gpu")
	must(devices.RegisterAccelerator(info))
	fails(t, devices.RegisterAccelerator(info), devices.ErrInvalid, "already")
	fails(t, devices.RegisterAccelerator(devices.AcceleratorInfo{Name: "empty"}), devices.ErrInvalid)
	equal(t, devices.Accelerators()[0].Description, "Beads")
	equal(t, ok(s.Accelerator(name)), devices.Accelerator(thirdParty{}))
}
