package backendtest

import "fmt"

// Radeon adds an amdgpu card that is 40% busy, with 256 MiB of 16 GiB used, and returns its directory.
func (tree Tree) Radeon(n int, route string) string {
	return tree.Card(n, route, "1002:740f", "amdgpu", Files{
		"gpu_busy_percent": "40", "mem_busy_percent": "7", "numa_node": "0", "local_cpulist": "0-15",
		"mem_info_vram_total": "17179869184", "mem_info_vram_used": "268435456",
		"mem_info_gtt_total": "8589934592", "mem_info_gtt_used": "1048576",
		"pp_dpm_sclk": "0: 500Mhz\n1: 1400Mhz *\n2: 2100Mhz", "pp_dpm_mclk": "S: 96Mhz *\n0: 900Mhz",
		"product_name": "", "vbios_version": "113-TEST", "pcie_bw": "1 2 256", "ras/umc_err_count": "ue: 0\nce: 3",
		"current_link_speed": "16.0 GT/s PCIe", "current_link_width": "16",
		"hwmon/hwmon4/name": "amdgpu", "hwmon/hwmon4/freq1_input": "1412000000", "hwmon/hwmon4/pwm1": "102",
		"hwmon/hwmon4/temp1_input": "51500", "hwmon/hwmon4/temp1_label": "edge",
		"hwmon/hwmon4/temp2_input": "63000", "hwmon/hwmon4/temp2_label": "junction",
		"hwmon/hwmon4/power1_average": "122500000", "hwmon/hwmon4/power1_cap": "300000000", "hwmon/hwmon4/fan1_input": "1250",
	})
}

// Node is a GPU in AMD's compute topology.
type Node struct {
	Bus, Partition int
	Render         int // 0 for renderD128
	UniqueID       uint64
}

// Topology writes AMD's compute topology: a CPU as node 0, then the GPUs. Node N has the GPU id
// 1000+N and 16 GiB.
func (tree Tree) Topology(gpus ...Node) {
	const nodes = "sys/class/kfd/kfd/topology/nodes/"
	tree.Write(nodes+"0", Files{"gpu_id": "0", "properties": "cpu_cores_count 16\nsimd_count 0"})
	for i, gpu := range gpus {
		tree.Write(fmt.Sprint(nodes, i+1), Files{
			"gpu_id": fmt.Sprint(1001 + i), "mem_banks/0/properties": "heap_type 1\nsize_in_bytes 17179869184",
			"properties": fmt.Sprintf("cpu_cores_count 0\nsimd_count 416\nsimd_per_cu 4\nwave_front_size 64\nlds_size_in_kb 64\n"+
				"gfx_target_version 90010\ndevice_id 29711\nlocation_id %d\ndomain 0\ndrm_render_minor %d\nunique_id %d",
				gpu.Bus<<8|gpu.Partition, 128+gpu.Render, gpu.UniqueID),
		})
	}
}

// I915 adds a discrete Intel card under the older driver, and returns its directory.
func (tree Tree) I915(n int, route string) string {
	dir := tree.Card(n, route, "8086:56a0", "i915", Files{
		"hwmon/hwmon2/name": "i915", "hwmon/hwmon2/temp1_input": "48000",
		"hwmon/hwmon2/energy1_input": "5000000", "hwmon/hwmon2/power1_max": "190000000",
	})
	tree.Write(fmt.Sprint(dir, "/drm/card", n), Files{
		"gt_act_freq_mhz": "2100", "gt_RP0_freq_mhz": "2400", "gt/gt0/rc6_residency_ms": "9000", "gt/gt0/throttle_reason_status": "0",
	})
	return dir
}

// Xe adds a discrete Intel card under the newer driver, and returns its directory.
func (tree Tree) Xe(n int, route string) string {
	return tree.Card(n, route, "8086:e20b", "xe", Files{
		"tile0/gt0/freq0/act_freq": "2600", "tile0/gt0/freq0/rp0_freq": "2850", "tile0/gt0/freq0/throttle/status": "0",
		"tile0/gt0/gtidle/idle_residency_ms": "9000", "tile0/physical_vram_size_bytes": "0x300000000",
		"hwmon/hwmon3/name": "xe", "hwmon/hwmon3/power1_cap": "200000000",
		"hwmon/hwmon3/temp2_input": "57000", "hwmon/hwmon3/temp2_label": "pkg",
		"hwmon/hwmon3/temp10_input": "66000", "hwmon/hwmon3/temp10_label": "vram_ch_4",
		"hwmon/hwmon3/energy1_input": "0", "hwmon/hwmon3/energy1_label": "card",
		"hwmon/hwmon3/energy2_input": "5000000", "hwmon/hwmon3/energy2_label": "pkg",
	})
}

// Gaudi adds a Gaudi2 as accelN, and returns its directory.
func (tree Tree) Gaudi(n int, route string, module int) string {
	dir := tree.PCI(route, "1da3:1020", "habanalabs", Files{
		"module_id": fmt.Sprint(module), "status": "Operational", "clk_cur_freq_mhz": "1650", "max_power": "600000",
		"hwmon/hwmon1/temp1_input": "36000",
	})
	tree.Class(fmt.Sprint("accel/accel", n), dir)
	tree.Write("dev/accel", Files{fmt.Sprint("accel", n): ""})
	return dir
}

// Client gives a process a descriptor of card n, whose fdinfo names a client and then has the lines.
func (tree Tree) Client(pid, fd, n int, address string, id int, lines string) {
	tree.Open(pid, fd, fmt.Sprint("/dev/dri/renderD", 128+n),
		fmt.Sprintf("pos:\t0\nflags:\t02100002\ndrm-client-id:\t%d\ndrm-pdev:\t%s\n%s", id, address, lines))
}
