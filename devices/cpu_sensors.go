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
	policies     []sysfs.Dir
	reportedMHz  float64     // for machines without cpufreq
	thermometers []sysfs.Dir // files, in thousandths of a degree
}

func describeCPU(ctx context.Context) (model string, sensors cpuSensors) {
	if runtime.GOOS != "linux" {
		if all, err := cpu.InfoWithContext(ctx); err == nil && len(all) > 0 {
			return all[0].ModelName, cpuSensors{reportedMHz: all[0].Mhz}
		}
		return "", sensors
	}
	// cpu.Info would read every core's entry and sysfs files, which takes long on a big server.
	facts := sysfs.ParsePairs(readCPUInfo(4096), ":")
	sensors.reportedMHz, _ = strconv.ParseFloat(cmp.Or(facts["cpu MHz"], strings.TrimSuffix(facts["clock"], "MHz")), 64)
	policies := sysfs.Sys("devices/system/cpu/cpufreq").Glob("policy*")
	for i := 0; i < len(policies); i += (len(policies) + clockedCores - 1) / clockedCores {
		sensors.policies = append(sensors.policies, policies[i])
	}
	sensors.thermometers = findThermometers()
	return cpuName(facts), sensors
}

// findThermometers returns those of every socket, else the thermal zones that are the CPU's.
func findThermometers() (found []sysfs.Dir) {
	for _, chip := range sysfs.Sys("class/hwmon").Glob("hwmon*") {
		if !chip.Has("name") {
			chip = chip.Sub("device") // where older drivers keep their files
		}
		if isCPUSensor(chip.Text("name")) {
			found = append(found, socketThermometers(chip)...)
		}
	}
	if found != nil {
		return found
	}
	for _, zone := range sysfs.Sys("class/thermal").Glob("thermal_zone*") {
		if isCPUSensor(zone.Text("type")) {
			found = append(found, zone.Sub("temp"))
		}
	}
	return found
}

// isCPUSensor knows the drivers of PCs and servers, and boards' names such as cpu0_thermal and CPU-therm.
func isCPUSensor(name string) bool {
	name = strings.ReplaceAll(strings.ToLower(name), "-", "_")
	drivers := []string{"coretemp", "k10temp", "k8temp", "zenpower", "via_cputemp", "x86_pkg_temp", "apm_xgene", "soc_thermal"}
	return slices.Contains(drivers, name) || strings.Contains(name, "therm") && (strings.Contains(name, "cpu") || strings.Contains(name, "core"))
}

// socketThermometers picks a chip's figure for the whole socket, else all that it has.
// Tdie comes before Tctl, which some Ryzens raise by up to 27 degrees to drive the fan.
func socketThermometers(chip sysfs.Dir) []sysfs.Dir {
	inputs := chip.Glob("temp[0-9]*_input")
	for _, word := range []string{"Package id", "Physical id", "Tdie", "Tctl"} {
		i := slices.IndexFunc(inputs, func(input sysfs.Dir) bool {
			return strings.Contains(chip.Text(strings.TrimSuffix(input.Name(), "input")+"label"), word)
		})
		if i >= 0 {
			return inputs[i : i+1]
		}
	}
	return inputs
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

// temperature returns the hottest. A sensor that is switched off reads -256 or 255.
func (s cpuSensors) temperature() (hottest Reading[float64]) {
	for _, file := range s.thermometers {
		if celsius, ok := file.Scaled("", 1000); ok && celsius > -100 && celsius < 200 {
			hottest = Known(max(celsius, hottest.Or(celsius)))
		}
	}
	return hottest
}
