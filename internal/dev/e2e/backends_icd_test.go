//go:build linux && cgo

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/devtop/devtop/devices"
	bt "github.com/devtop/devtop/internal/dev/backendtest"
	"github.com/devtop/devtop/internal/dev/testrig"
)

const (
	icdCrash = "*(volatile int *)0 = 0"
	icdHang  = "for (;;) pause()"
)

// softwareMachine has PoCL and lavapipe behind the system's loaders, and no other driver.
func softwareMachine(t *testing.T) (*testrig.Machine, bt.Tree) {
	m, tree := treeMachine(t)
	for dir, driver := range map[string]struct{ pattern, pkg string }{
		"opencl": {"/etc/OpenCL/vendors/pocl.icd", "pocl-opencl-icd"},
		"vulkan": {"/usr/share/vulkan/icd.d/lvp_icd*.json", "mesa-vulkan-drivers"},
	} {
		found, _ := filepath.Glob(driver.pattern)
		if len(found) == 0 {
			testrig.Missing(t, driver.pkg+" is not installed")
		}
		tree.Write(dir, bt.Files{filepath.Base(found[0]): "-> " + found[0]})
	}
	// PoCL otherwise sizes its memory by what the host has at that moment.
	return m.With("OCL_ICD_VENDORS="+m.Dir+"/opencl", "VK_DRIVER_FILES="+m.Dir+"/vulkan", "VK_ICD_FILENAMES="+m.Dir+"/vulkan", "POCL_MEMORY_LIMIT=1"), tree
}

// installFixtureDrivers adds a driver of each API. Its GPU is at 0000:c1:00.0, unless fault stops it.
func installFixtureDrivers(t *testing.T, tree bt.Tree, name, fault string) {
	library := func(api string) string {
		path := filepath.Join(tree.Root, api+"-"+name+".so")
		cc := exec.Command(testrig.Need(t, "gcc"), "-shared", "-fPIC", "-DFAULT="+fault, "-o", path, "testdata/icd/"+api+".c")
		if out, err := cc.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return path
	}
	tree.Write("", bt.Files{
		"opencl/" + name + ".icd":  library("opencl"),
		"vulkan/" + name + ".json": fmt.Sprintf(`{"file_format_version": "1.0.0", "ICD": {"library_path": %q, "api_version": "1.1.0"}}`, library("vulkan")),
	})
}

// checkAgainstTool compares devtop's values with those that follow each label in a tool's output.
func checkAgainstTool(t *testing.T, m *testrig.Machine, tool []string, values map[string]string) {
	t.Helper()
	output := testrig.Finish(t, m.Program(t, testrig.Need(t, tool[0]), tool[1:]...)).Stdout
	for label, got := range values {
		match := regexp.MustCompile(`(?m)\s` + label + `[ =]+(.*?)\s*$`).FindStringSubmatch(output)
		if match == nil || got == "" || match[1] != got && !strings.Contains(match[1], "("+got+")") && !strings.HasPrefix(match[1], got+" (") {
			t.Errorf("devtop has %q for %s, and %s has %q", got, label, tool[0], match)
		}
	}
}

func TestOpenCLAgreesWithClinfo(t *testing.T) {
	t.Parallel()
	m, _ := softwareMachine(t)
	r := decodeResult[devices.Report](t, m.Run(t, "query", "opencl:0", "--json", "--verbose"))
	checkAgainstTool(t, m, []string{"clinfo", "--raw"}, map[string]string{
		"CL_PLATFORM_NAME": r.Properties["platform"], "CL_PLATFORM_VERSION": r.Properties["platform_version"],
		"CL_DEVICE_NAME": r.Name, "CL_DRIVER_VERSION": r.Driver, "CL_DEVICE_VERSION": r.Properties["api_version"],
		"CL_DEVICE_VENDOR": r.Properties["vendor"], "CL_DEVICE_OPENCL_C_VERSION": r.Properties["opencl_c_version"],
		"CL_DEVICE_TYPE":                "CL_DEVICE_TYPE_" + strings.ToUpper(r.Properties["device_type"]),
		"CL_DEVICE_GLOBAL_MEM_SIZE":     fmt.Sprint(r.MemoryTotalBytes.Or(0)),
		"CL_DEVICE_MAX_COMPUTE_UNITS":   fmt.Sprint(r.Cores.Or(0)),
		"CL_DEVICE_MAX_WORK_GROUP_SIZE": fmt.Sprint(r.Attributes["max_work_group_size"]),
		"CL_DEVICE_LOCAL_MEM_SIZE":      fmt.Sprint(r.Attributes["local_memory_bytes"]),
		"CL_DEVICE_MAX_MEM_ALLOC_SIZE":  fmt.Sprint(r.Attributes["max_allocation_bytes"]),
	})
}

func TestVulkanAgreesWithVulkaninfo(t *testing.T) {
	t.Parallel()
	m, _ := softwareMachine(t)
	r := decodeResult[devices.Report](t, m.Run(t, "query", "vulkan:0", "--json", "--verbose"))
	checkAgainstTool(t, m, []string{"vulkaninfo"}, map[string]string{
		"deviceName": r.Name, "driverInfo": r.Driver, "driverName": r.Properties["platform"], "deviceUUID": r.Properties["uuid"],
		"apiVersion": r.Properties["api_version"], "vendorID": r.Properties["vendor_id"],
		"deviceType":                     "PHYSICAL_DEVICE_TYPE_" + strings.ToUpper(r.Properties["device_type"]),
		`memoryHeaps\[0\]:\s+size`:       fmt.Sprint(r.MemoryTotalBytes.Or(0)),
		"subgroupSize":                   fmt.Sprint(r.Attributes["subgroup_size"]),
		"maxComputeWorkGroupInvocations": fmt.Sprint(r.Attributes["max_work_group_size"]),
		"maxComputeSharedMemorySize":     fmt.Sprint(r.Attributes["local_memory_bytes"]),
	})
}

func TestSoftwareDevicesAreUsedOnlyByName(t *testing.T) {
	t.Parallel()
	m, _ := softwareMachine(t)
	bt.Equal(t, "list", rowIDs(m.Snapshot(t)), "cpu")
	bt.Equal(t, "list --all", rowIDs(decodeResult[devices.Snapshot](t, m.Run(t, "list", "--all", "--json"))), "cpu opencl:0 vulkan:0")
	bt.Equal(t, "run", m.Run(t, "run", "--", "printenv", "DEVTOP_DEVICES").Stdout, "cpu\n")
	bt.Equal(t, "run -d", environOfJobOn(t, m, "vulkan:0")["DEVTOP_DEVICES"], "vulkan:0")
}

func TestCommandsThatNeedNoLoaderLoadNoDriver(t *testing.T) {
	t.Parallel()
	m, tree := softwareMachine(t)
	idleRadeon(tree, 0, "0000:c1:00.0")
	installFixtureDrivers(t, tree, "gpu", "")
	opened := watchOpens(t, m.Dir+"/opencl", m.Dir+"/vulkan")
	for _, command := range []string{"list", "query hip:0", "stats", "lock", "run -- true", "env", "record --count 2 --interval 100ms"} {
		bt.Equal(t, command, m.Run(t, strings.Fields(command)...).Code, 0)
	}
	bt.Equal(t, "manifests opened", fmt.Sprint(opened()), "[]")
	m.Run(t, "query", "opencl:0")
	bt.Equal(t, "manifests opened for OpenCL", fmt.Sprint(opened()), "[gpu.icd]")
}

func TestOneCardHasOneRowAndOneLockUnderAllItsNames(t *testing.T) {
	t.Parallel()
	for _, native := range []bool{true, false} {
		m, tree := softwareMachine(t)
		tree.Remove("vulkan") // so that the card is vulkan:0 whichever driver the loader puts first
		installFixtureDrivers(t, tree, "gpu", "")
		row, key, rows := "opencl:0", "0000:c1:00.0", "cpu opencl:0 opencl:1"
		if native {
			idleRadeon(tree, 0, key)
			tree.Topology(bt.Node{Bus: 0xc1, UniqueID: 7})
			row, key, rows = "hip:0", "GPU-0000000000000007", "cpu opencl:1 hip:0"
		}
		for id, name := range map[string]string{"opencl:0": "Fixture CL GPU", "vulkan:0": "Fixture VK GPU"} {
			r := decodeResult[devices.Report](t, m.Run(t, "query", id, "--json"))
			bt.Equal(t, id, r.Name+" "+r.Key, name+" "+key)
		}
		bt.Equal(t, "lock", m.Run(t, "lock", "vulkan:0").Code, 0)
		all := decodeResult[devices.Snapshot](t, m.Run(t, "list", "--all", "--json"))
		bt.Equal(t, "rows", sortedWords(rowIDs(all)), sortedWords(rows))
		bt.Equal(t, "locks", len(testrig.Device(t, all, row).Locks), 1)
		if os.Getuid() == 0 {
			r := m.As(t, 4321).Run(t, "lock", "opencl:0")
			bt.Equal(t, "another user: "+r.Stderr, r.Code, 75)
		}
	}
}

func sortedWords(words string) string {
	return strings.Join(slices.Sorted(strings.FieldsSeq(words)), " ")
}

func TestADriverThatCrashesOrHangsCostsOnlyItsOwnRows(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]string{"crashed": icdCrash, "gave no answer": icdHang} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m, tree := softwareMachine(t)
			tree.Xe(0, "0000:03:00.0")
			installFixtureDrivers(t, tree, "bad", fault)
			all := decodeResult[devices.Snapshot](t, m.Run(t, "list", "--all", "--json"))
			bt.Equal(t, "rows", rowIDs(all), "cpu xpu:0 opencl:0 vulkan:0")
			for _, blamed := range []string{"bad.icd " + name, "bad.json " + name} {
				if !strings.Contains(fmt.Sprint(all.Problems), blamed) {
					t.Errorf("no %q among %+v", blamed, all.Problems)
				}
			}
			left, _ := filepath.Glob(m.Dir + "/tmp/*")
			bt.Equal(t, "files left behind", fmt.Sprint(left), "[]")
		})
	}
}
