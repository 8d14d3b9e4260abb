package devices

import (
	"cmp"
	"context"
	"math"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/shirou/gopsutil/v3/cpu"

	"github.com/devtop/devtop/internal/host/sysfs"
)

// clockedCores bounds how many cores' clocks are averaged at each refresh.
const clockedCores = 8

// cpuSensors says where the CPU's clock and temperature are read.
type cpuSensors struct {
	policies    []sysfs.Dir
	reportedMHz float64 // for machines without cpufreq
	thermometer sysfs.Dir
}

func describeCPU(ctx context.Context) (model string, sensors cpuSensors) {
	if runtime.GOOS != "linux" {
		if all, err := cpu.InfoWithContext(ctx); err == nil && len(all) > 0 {
			return all[0].ModelName, cpuSensors{reportedMHz: all[0].Mhz}
		}
		return "", sensors
	}
	// cpu.Info would read every core's entry and sysfs files, which takes long on a big server.
	firstCore, _, _ := strings.Cut(string(sysfs.Read(string(sysfs.Proc("cpuinfo")), nil, 4096)), "\n\n")
	facts := sysfs.ParsePairs(firstCore, ":")
	sensors.reportedMHz, _ = strconv.ParseFloat(facts["cpu MHz"], 64)
	policies := sysfs.Sys("devices/system/cpu/cpufreq").Glob("policy*")
	for i := 0; i < len(policies); i += (len(policies) + clockedCores - 1) / clockedCores {
		sensors.policies = append(sensors.policies, policies[i])
	}
	for _, chip := range sysfs.Sys("class/hwmon").Glob("hwmon*") {
		if slices.Contains([]string{"coretemp", "k10temp", "zenpower", "cpu_thermal"}, chip.Text("name")) {
			sensors.thermometer = cmp.Or(sensors.thermometer, chip)
		}
	}
	return facts["model name"], sensors
}

func (s cpuSensors) megahertz() Reading[float64] {
	var sum, count float64
	for _, policy := range s.policies {
		if mhz, ok := policy.Scaled("scaling_cur_freq", 1000); ok {
			sum, count = sum+mhz, count+1
		}
	}
	if count == 0 {
		return KnownIf(math.Round(s.reportedMHz), s.reportedMHz > 0)
	}
	return Known(math.Round(sum / count))
}

func (s cpuSensors) temperature() Reading[float64] {
	if s.thermometer == "" {
		return Reading[float64]{}
	}
	return KnownIf(s.thermometer.Scaled("temp1_input", 1000))
}
