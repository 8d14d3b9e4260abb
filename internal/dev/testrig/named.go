package testrig

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/devtop/devtop/internal/dev/backendtest"
)

// Name is a kind of real machine that the stand-in imitates. docs/dev/testing.md describes each.
type Name string

// The named machines.
const (
	WorkstationIntel Name = "workstation-intel"
	WorkstationAMD   Name = "workstation-amd"
	Laptop           Name = "laptop"
	ColdServer       Name = "cold-server"
	NVSwitchServer   Name = "nvswitch-server"
	MPSServer        Name = "mps-server"
	WSL2             Name = "wsl2"
	GH200            Name = "gh200"
	MIGSlurm         Name = "mig-slurm"
)

// Names lists every named machine.
var Names = []Name{WorkstationIntel, WorkstationAMD, Laptop, ColdServer, NVSwitchServer, MPSServer, WSL2, GH200, MIGSlurm}

// Warm is the environment that takes the delays out of ColdServer.
var Warm = []string{"NVML_STANDIN_INIT_MS=0", "NVML_STANDIN_HANDLE_MS=0"}

// firstSlot is where the stand-in's first GPU sits.
const firstSlot = "0000:10:00.0"

// GPUUUID is the UUID of one of the stand-in's GPUs.
func GPUUUID(gpu int) string { return standinUUID("GPU", gpu, 0) }

// MIGUUID is the UUID of one of a GPU's three MIG instances.
func MIGUUID(gpu, instance int) string { return standinUUID("MIG", gpu, instance+1) }

func standinUUID(kind string, gpu, part int) string {
	return fmt.Sprintf("%s-%02x%02xc0de-5a1d-4e57-8000-%012x", kind, 0xa0+gpu, part, gpu)
}

// Named returns a named machine, with its /sys, its environment and the processes that are always
// on it, changed by env. No job runs on it until Control says so.
func Named(t *testing.T, name Name, env ...string) *Machine {
	t.Helper()
	NVML(t)
	m := NewMachine(t, "NVML_STANDIN_MACHINE="+strings.TrimSuffix(strings.TrimSuffix(string(name), "-intel"), "-amd")).Controlled(t)
	tree := backendtest.TreeIn(t, m.Dir)
	switch name {
	case WorkstationIntel, WorkstationAMD:
		addNVIDIA(tree, "10de:2702")
		addIntegrated(tree, name == WorkstationAMD)
		m = m.With(fmt.Sprintf("NVML_STANDIN_PROCS=0:%dg:173,0:%db:25:1", Sleeper(t, "/usr/bin/gnome-shell"), Sleeper(t, "/usr/bin/nautilus")))
	case Laptop:
		addNVIDIA(tree, "10de:28e0")
		addIntegrated(tree, false)
		m.SetAsleep(t, true)
	case MPSServer:
		m = m.With(fmt.Sprintf("NVML_STANDIN_PROCS=all:%d:27", Sleeper(t, "nvidia-cuda-mps-server")))
	case WSL2:
		tree.Write("sys/class/misc/dxg", backendtest.Files{"dev": "10:127"})
	case MIGSlurm:
		m = m.With("CUDA_VISIBLE_DEVICES="+MIGUUID(0, 1)+","+MIGUUID(1, 0), "SLURM_JOB_ID=4242", "SLURM_JOB_GPUS=1,3", "SLURM_GPUS_ON_NODE=2")
	}
	return m.With(env...)
}

func addNVIDIA(tree backendtest.Tree, ids string) {
	dir := tree.PCI(firstSlot, ids, "nvidia", backendtest.Files{"class": "0x030000"})
	tree.Link("sys/bus/pci/drivers/nvidia/"+firstSlot, dir)
}

// addIntegrated adds an idle integrated GPU.
func addIntegrated(tree backendtest.Tree, amd bool) {
	if !amd {
		dir := tree.Card(0, "0000:00:02.0", "8086:a780", "i915", backendtest.Files{"class": "0x030000"})
		tree.Write(dir+"/drm/card0", backendtest.Files{"gt_act_freq_mhz": "0", "gt_RP0_freq_mhz": "1650"})
		return
	}
	dir := tree.Radeon(0, "0000:0e:00.0")
	tree.Write(dir, backendtest.Files{
		"class": "0x030000", "device": "0x164e", "gpu_busy_percent": "0", "hwmon/hwmon4/in1_input": "1010",
		"mem_info_vram_total": "536870912", "mem_info_vram_used": "20971520", "mem_info_gtt_total": "33285996544",
	})
	tree.Topology(backendtest.Node{Bus: 0x0e})
}

// SetAsleep suspends or wakes the GPU of a Laptop, as the kernel does.
func (m *Machine) SetAsleep(t *testing.T, asleep bool) {
	t.Helper()
	status := "active"
	if asleep {
		status = "suspended"
	}
	backendtest.TreeIn(t, m.Dir).Write("sys/bus/pci/drivers/nvidia/"+firstSlot+"/power",
		backendtest.Files{"runtime_status": status, "runtime_suspended_time": "60000"})
}

// Controlled returns the same machine with an empty control file, to which any user may append.
func (m *Machine) Controlled(t testing.TB) *Machine {
	t.Helper()
	m = m.With("NVML_STANDIN_CONTROL=" + filepath.Join(m.Dir, "control"))
	m.Control(t)
	return m
}

// Control replaces the control file of a Named or Controlled machine with words such as
// "FAULT=remap:0" and "SET=1:load=90". Running programs see the change at their next driver call.
func (m *Machine) Control(t testing.TB, words ...string) {
	t.Helper()
	WriteControl(t, m.Getenv("NVML_STANDIN_CONTROL"), words...)
}

// WriteControl is Control for a test that loads the stand-in itself.
func WriteControl(t testing.TB, path string, words ...string) {
	t.Helper()
	if path == "" {
		t.Fatal("this machine has no control file: use Named or Controlled")
	}
	must(t, os.WriteFile(path+"~", []byte(strings.Join(words, "\n")+"\n"), 0o666))
	must(t, os.Chmod(path+"~", 0o666))
	must(t, os.Rename(path+"~", path))
}
