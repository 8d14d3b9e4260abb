package devices

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/devtop/devtop/internal/host/sysfs"
)

func readCPUInfo(limit int) string {
	content := string(sysfs.Read(string(sysfs.Proc("cpuinfo")), nil, limit))
	if len(content) == limit {
		content = content[:strings.LastIndexByte(content, '\n')+1]
	}
	return content
}

// cpuName finds the model among the first lines of cpuinfo, where each architecture has its own key.
func cpuName(facts map[string]string) string {
	var arm string
	if facts["CPU part"] != "" {
		arm = armName(readCPUInfo(1 << 20))
	}
	power, _, _ := strings.Cut(facts["cpu"], ",") // "POWER9, altivec supported"
	name := cmp.Or(arm, facts["model name"], facts["Model Name"], facts["cpu model"], facts["uarch"], power, facts["Processor"])
	if name == "" && facts["CPU part"] != "" {
		name = "ARM part " + facts["CPU part"] + " by " + facts["CPU implementer"]
	}
	return strings.Join(strings.Fields(name), " ")
}

// armName names each kind of core, since a chip may have large and small ones.
func armName(cpuinfo string) string {
	var names []string
	var implementer uint64
	for line := range strings.Lines(cpuinfo) {
		key, value, _ := strings.Cut(line, ":")
		number, _ := strconv.ParseUint(strings.TrimSpace(value), 0, 16)
		switch strings.TrimSpace(key) {
		case "CPU implementer":
			implementer = number
		case "CPU part":
			if name := armCore(implementer<<12 | number); name != "" && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return strings.Join(names, " + ")
}

// armCore names a 64-bit core by its implementer (two digits) and part (three).
func armCore(id uint64) string {
	return map[uint64]string{
		0x41d03: "Cortex-A53", 0x41d04: "Cortex-A35", 0x41d05: "Cortex-A55", 0x41d07: "Cortex-A57", 0x41d08: "Cortex-A72",
		0x41d09: "Cortex-A73", 0x41d0a: "Cortex-A75", 0x41d0b: "Cortex-A76", 0x41d0d: "Cortex-A77", 0x41d41: "Cortex-A78",
		0x41d42: "Cortex-A78AE", 0x41d4b: "Cortex-A78C", 0x41d46: "Cortex-A510", 0x41d80: "Cortex-A520", 0x41d47: "Cortex-A710",
		0x41d4d: "Cortex-A715", 0x41d81: "Cortex-A720", 0x41d87: "Cortex-A725",
		0x41d44: "Cortex-X1", 0x41d4c: "Cortex-X1C", 0x41d48: "Cortex-X2", 0x41d4e: "Cortex-X3", 0x41d82: "Cortex-X4", 0x41d85: "Cortex-X925",
		0x41d0c: "Neoverse-N1", 0x41d49: "Neoverse-N2", 0x41d8e: "Neoverse-N3", 0x41d4a: "Neoverse-E1",
		0x41d40: "Neoverse-V1", 0x41d4f: "Neoverse-V2", 0x41d84: "Neoverse-V3", 0x41d83: "Neoverse-V3AE",
		0x430a1: "ThunderX-88XX", 0x430af: "ThunderX2-99xx", 0x46001: "A64FX", 0x48d01: "Kunpeng-920",
		0x4e003: "Denver 2", 0x4e004: "Carmel", 0x4e010: "Olympus", 0x50000: "X-Gene", 0x51001: "Oryon",
		0x61022: "Icestorm-M1", 0x61023: "Firestorm-M1", 0x61032: "Blizzard-M2", 0x61033: "Avalanche-M2",
		0x6dd49: "Azure-Cobalt-100", 0xc0ac3: "Ampere-1", 0xc0ac4: "Ampere-1a",
	}[id]
}
