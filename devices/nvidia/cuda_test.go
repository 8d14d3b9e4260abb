//go:build linux && cgo

package nvidia

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/dev/testrig"
)

const standinSource = "../../internal/dev/testrig/standin/cuda/cuda.c"

// h100 gives each attribute's name in cuda.h and its value on the stand-in.
var h100 = map[string]struct {
	constant string
	value    int64
}{
	"max_threads_per_block":                  {"MAX_THREADS_PER_BLOCK", 1024},
	"max_block_dim_x":                        {"MAX_BLOCK_DIM_X", 1024},
	"max_block_dim_y":                        {"MAX_BLOCK_DIM_Y", 1024},
	"max_block_dim_z":                        {"MAX_BLOCK_DIM_Z", 64},
	"max_grid_dim_x":                         {"MAX_GRID_DIM_X", 2147483647},
	"max_grid_dim_y":                         {"MAX_GRID_DIM_Y", 65535},
	"max_grid_dim_z":                         {"MAX_GRID_DIM_Z", 65535},
	"shared_memory_per_block_bytes":          {"MAX_SHARED_MEMORY_PER_BLOCK", 49152},
	"constant_memory_bytes":                  {"TOTAL_CONSTANT_MEMORY", 65536},
	"warp_size":                              {"WARP_SIZE", 32},
	"max_pitch_bytes":                        {"MAX_PITCH", 2147483647},
	"registers_per_block":                    {"MAX_REGISTERS_PER_BLOCK", 65536},
	"clock_khz":                              {"CLOCK_RATE", 1980000},
	"texture_alignment_bytes":                {"TEXTURE_ALIGNMENT", 512},
	"multiprocessors":                        {"MULTIPROCESSOR_COUNT", 132},
	"kernel_timeout":                         {"KERNEL_EXEC_TIMEOUT", 0},
	"integrated":                             {"INTEGRATED", 0},
	"l2_cache_bytes":                         {"L2_CACHE_SIZE", 52428800},
	"max_threads_per_multiprocessor":         {"MAX_THREADS_PER_MULTIPROCESSOR", 2048},
	"copy_engines":                           {"ASYNC_ENGINE_COUNT", 3},
	"compute_capability_major":               {"COMPUTE_CAPABILITY_MAJOR", 9},
	"compute_capability_minor":               {"COMPUTE_CAPABILITY_MINOR", 0},
	"shared_memory_per_multiprocessor_bytes": {"MAX_SHARED_MEMORY_PER_MULTIPROCESSOR", 233472},
	"shared_memory_per_block_optin_bytes":    {"MAX_SHARED_MEMORY_PER_BLOCK_OPTIN", 232448},
}

func TestAttributesComeFromTheGPUWithTheSameUUID(t *testing.T) {
	if !testrig.InChild(t) {
		return
	}
	calls := traced(t)
	m := probe(t)
	info := m.read(2, devices.Slow).Info
	_, loaded := loadedLibrary(cudaLibrary)
	same(t, "CUDA loaded by sampling", loaded, false)
	calls()
	got, err := m.Attributes(t.Context(), info)
	same(t, "error", err, nil)
	same(t, "calls", strings.Join(slices.Compact(calls()), " "), "cuInit cuDeviceGetAttribute:2") // CUDA calls it 5
	same(t, "attributes", len(got), len(h100)+1)
	same(t, "cuda_cores", got["cuda_cores"], 16896)
	for name, want := range h100 {
		same(t, name, got[name], want.value)
	}
}

func TestAttributesThatCannotBeHadSayWhy(t *testing.T) {
	for name, c := range map[string]struct{ env, words string }{
		"masked":     {"CUDA_VISIBLE_DEVICES=3", `CUDA_VISIBLE_DEVICES="3"`},
		"all masked": {"CUDA_VISIBLE_DEVICES=", `CUDA_VISIBLE_DEVICES=""`},
		"no library": {release(t, "old"), "add compute to NVIDIA_DRIVER_CAPABILITIES"},
	} {
		t.Run(name, func(t *testing.T) {
			if !testrig.InChild(t, c.env) {
				return
			}
			if name == "no library" {
				needNo(t, cudaLibrary)
			}
			m := probe(t)
			_, err := m.Attributes(t.Context(), m.read(0, devices.Brief).Info)
			mentions(t, err, c.words)
		})
	}
}

func TestEmptyCacheTrimsOnlyADriverInUse(t *testing.T) {
	if !testrig.InChild(t, "CUDA_VISIBLE_DEVICES=4,1") {
		return
	}
	calls := traced(t)
	m := probe(t)
	visible, hidden := m.read(1, devices.Brief).Info, m.read(0, devices.Brief).Info
	trim := func(device devices.Info) string {
		calls()
		same(t, "error", m.EmptyCache(t.Context(), device), nil)
		return strings.Join(calls(), " ")
	}
	same(t, "calls before the driver is loaded", trim(visible), "")
	_, loaded := loadedLibrary(cudaLibrary)
	same(t, "loaded", loaded, false)
	_, err := loadLibrary(cudaLibrary)
	same(t, "loading", err, nil)
	same(t, "calls before it is started", trim(visible), "")
	_, err = m.Attributes(t.Context(), visible)
	same(t, "starting", err, nil)
	same(t, "calls", trim(visible), "cuMemPoolTrimTo:1")
	same(t, "calls for a masked GPU", trim(hidden), "")
}

// The stand-in's numbers are held to the header below, so this test stands in for that one where there is none.
func TestAttributeNumbersMatchTheStandin(t *testing.T) {
	source, err := os.ReadFile(standinSource)
	same(t, "error", err, nil)
	for _, attribute := range cudaAttributes {
		if entry := fmt.Sprintf("X(%s, %d,", h100[attribute.name].constant, attribute.number); !strings.Contains(string(source), entry) {
			t.Errorf("%s: the stand-in has no %s", attribute.name, entry)
		}
	}
}

func TestNamesNumbersAndPrototypesMatchNVIDIAsHeader(t *testing.T) {
	dirs := []string{os.Getenv("CUDA_HOME") + "/include", "/usr/local/cuda/include", "/usr/include"}
	found := slices.IndexFunc(dirs, func(dir string) bool {
		_, err := os.Stat(filepath.Join(dir, "cuda.h"))
		return err == nil
	})
	if found < 0 {
		t.Skip("NVIDIA's cuda.h is not installed; set CUDA_HOME to the directory above its include")
	}
	source := fmt.Sprintf("#define STANDIN_CUDA_HEADER\n#include %q\n", standinSource)
	numbers := map[string]int{
		"CUDA_ERROR_NOT_INITIALIZED": cudaNotInitialized, "CUDA_ERROR_NO_DEVICE": cudaNoDevice, "CUDA_ERROR_NOT_SUPPORTED": cudaNotSupported,
	}
	for _, attribute := range cudaAttributes {
		numbers["CU_DEVICE_ATTRIBUTE_"+h100[attribute.name].constant] = int(attribute.number)
	}
	for constant, number := range numbers {
		source += fmt.Sprintf("_Static_assert(%s == %d, %[1]q);\n", constant, number)
	}
	// A function that the header does not declare has no prototype, and one that it declares otherwise conflicts.
	compiler := exec.Command(testrig.Need(t, "cc"), "-fsyntax-only", "-Werror=missing-prototypes", "-I.", "-I"+dirs[found], "-xc", "-")
	compiler.Stdin = strings.NewReader(source)
	if out, err := compiler.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
