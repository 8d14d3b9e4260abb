package mask

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

func envOf(assignments string) Env { return ParseEnv(strings.Split(assignments, ";")) }

func checkLeft(t *testing.T, all []Device, cases map[string][]int) {
	t.Helper()
	for assignments, want := range cases {
		if got := positionsLeft(envOf(assignments), all); !slices.Equal(got, want) {
			t.Errorf("%q leaves %v, want %v", assignments, got, want)
		}
	}
}

func checkExport(t *testing.T, all []Device, inherited string, chosen []Device, want string) {
	t.Helper()
	if got := Export(envOf(inherited), all, chosen); !maps.Equal(got, envOf(want)) {
		t.Errorf("under %q the job gets %v, want %s", inherited, got.List(), want)
	}
}

// amdMachine ends with two partitions of one card, which share its UUID.
func amdMachine() []Device {
	var all []Device
	for i, uuid := range []string{"GPU-1a00", "GPU-1b11", "GPU-2c22", "GPU-2c22"} {
		all = append(all, Describe(Device{Type: "hip", Index: i, UUID: fmt.Sprint("key", i)}, map[string]string{PropertyROCmUUID: uuid}))
	}
	return all
}

func TestROCmMasksAreReadAsTheRuntimesReadThem(t *testing.T) {
	checkLeft(t, amdMachine(), map[string][]int{
		"": {0, 1, 2, 3},

		ROCR + "=": {}, ROCR + "=NoDevFiles": {}, ROCR + "= 2 , 0": {0, 2}, ROCR + "=0,9,1": {0}, ROCR + "=1,1,2": {1},
		ROCR + "=0x2,01": {1, 2}, ROCR + "=1abc": {}, ROCR + "=0b1": {}, ROCR + "=gpu-1B,3": {1, 3}, ROCR + "=GPU-": {},
		ROCR + "=GPU-1": {}, ROCR + "=0,GPU-2c22,1": {0},

		HIP + "=": {}, HIP + "=-1": {}, HIP + "=1,1,2": {1, 2}, HIP + "=0, 1": {0}, HIP + "=01": {}, HIP + `="1,3"`: {1, 3},
		HIP + "=GPU-2c22": {2}, HIP + "=GPU-1B": {}, CUDA + "=2": {2}, CUDA + "=": {}, Ordinal + "=3": {3},
		HIP + "=1;" + CUDA + "=2": {1},

		ROCR + "=3,1;" + HIP + "=0": {3}, ROCR + "=1;" + HIP + "=1": {}, ROCR + "=3,1;" + CUDA + "=1": {1},
		ROCR + "=2,3;" + CUDA + "=2,3;" + Ordinal + "=2,3": {2, 3}, // as Slurm sets them
	})
}

func TestROCmExportCountsWithinWhatROCrLeaves(t *testing.T) {
	all := amdMachine()
	checkExport(t, all, "", all[1:3], HIP+"=1,2;"+Ordinal+"=1,2")
	checkExport(t, all, HIP+"=3,1", all[1:2], HIP+"=1;"+Ordinal+"=1")
	checkExport(t, all, ROCR+"=3,GPU-1b", all[3:], ROCR+"=3")
	checkExport(t, all, ROCR+"=3,1;"+HIP+"=0,1", all[3:], HIP+"=0;"+Ordinal+"=0")
	checkExport(t, all, ROCR+"=2,3;"+CUDA+"=2,3", all[3:], HIP+"=1;"+Ordinal+"=1;"+CUDA+"=1")
}

func TestRuntimesDoNotCountDevicesThatTheyCannotOpen(t *testing.T) {
	all := amdMachine()
	all[0] = Describe(all[0], map[string]string{PropertyHiddenBy: "the device cgroup"})
	if got := Hidden(Env{ROCR: "0,1"}, all); !maps.Equal(got, map[int]string{0: "the device cgroup", 3: ROCR}) {
		t.Errorf("hidden: %v", got)
	}
	checkExport(t, all, "", all[2:3], HIP+"=1;"+Ordinal+"=1")

	intel := tiledMachine()
	intel[0].HiddenBy = "the device cgroup"
	checkExport(t, intel, "", intel[1:], Level0+"=0,1")
}

func tiledMachine() []Device {
	tiled := map[string]string{PropertyTiles: "2"}
	return []Device{
		Describe(Device{Type: "xpu", Index: 0, Address: "0000:29:00.0"}, tiled),
		Describe(Device{Type: "xpu", Index: 1, Address: "0000:3a:00.0"}, tiled),
	}
}

func TestLevelZeroCountsTilesUnlessComposite(t *testing.T) {
	const composite = "ZE_FLAT_DEVICE_HIERARCHY=COMPOSITE;"
	all := tiledMachine()
	checkLeft(t, all, map[string][]int{
		Level0 + "=": {0, 1}, Level0 + "=default": {0, 1}, Level0 + "=1": {0}, Level0 + "=9, 2": {1}, Level0 + "=1.0": {}, Level0 + "=-1": {},
		composite + Level0 + "=1": {1}, composite + Level0 + "=1.1": {1}, composite + Level0 + "=1.2": {}, composite + Level0 + "=2": {},
	})
	checkExport(t, all, "", all[1:], Level0+"=2,3")
	checkExport(t, all, Level0+"=1,3", all[1:], Level0+"=3")
	checkExport(t, all, composite, all, Level0+"=0,1")
	checkExport(t, all, composite+Level0+"=0,1.1", all, Level0+"=0,1.1")
}

func TestLevelZeroPutsAnIntegratedGPULastUnlessTold(t *testing.T) {
	const byAddress = "ZE_ENABLE_PCI_ID_DEVICE_ORDER=1;"
	all := []Device{{Type: "xpu", Address: "0000:03:00.0"}, {Type: "xpu", Index: 1, Address: "0000:00:02.0", Integrated: true}}
	checkLeft(t, all, map[string][]int{Level0 + "=0": {0}, Level0 + "=1.0": {1}, byAddress + Level0 + "=0": {1}})
	checkExport(t, all, "", all[:1], Level0+"=0")
	checkExport(t, all, byAddress, all[:1], Level0+"=1")
}

func TestGaudiGoesByModule(t *testing.T) {
	var all []Device
	for i, module := range []string{"6", "2", "0"} {
		all = append(all, Describe(Device{Type: "hpu", Index: i}, map[string]string{PropertyModule: module}))
	}
	checkLeft(t, all, map[string][]int{Habana + "=0": {2}, Habana + "=2, 6": {0, 1}, Habana + "=1": {}, Habana + "=": {0, 1, 2}})
	checkExport(t, all, "", all[:2], Habana+"=6,2")
}

func TestTPUSubsetsGetBounds(t *testing.T) {
	all := []Device{{Type: "xla"}, {Type: "xla", Index: 1}, {Type: "xla", Index: 2}, {Type: "xla", Index: 3}}
	checkExport(t, all, "", all[1:2], TPU+"=1;TPU_HOST_BOUNDS=1,1,1;TPU_CHIPS_PER_HOST_BOUNDS=1,1,1")
	checkExport(t, all, "", all[2:], TPU+"=2,3;TPU_HOST_BOUNDS=1,1,1;TPU_CHIPS_PER_HOST_BOUNDS=1,2,1")
	checkExport(t, all, "", all, TPU+"=0,1,2,3")
}

func TestSeveralVendorsKeepToTheirOwnVariables(t *testing.T) {
	all := []Device{{Type: "cuda"}, {Type: "cuda", Index: 1}, {Type: "hip"}, {Type: "xpu"}, {Type: "vulkan"}}
	checkLeft(t, all, map[string][]int{CUDA + "=1": {1, 2, 3, 4}, CUDA + "=": {3, 4}, HIP + "=-1": {0, 1, 3, 4}})
	checkExport(t, all, "", all[1:2], CUDA+"=1;CUDA_DEVICE_ORDER=PCI_BUS_ID;"+HIP+"=-1;"+Ordinal+"=-1;"+Level0+"=-1")
	checkExport(t, all, CUDA+"=1", all[2:3], CUDA+"=;"+HIP+"=0;"+Ordinal+"=0;"+Level0+"=-1")
	checkExport(t, all, "", all[3:4], CUDA+"=;"+HIP+"=-1;"+Ordinal+"=-1;"+Level0+"=0")
	checkExport(t, all, "", all[4:], "")
}

func TestAnIntegratedGPUIsHiddenFromEveryJobButACUDAOne(t *testing.T) {
	all := []Device{{Type: "cuda"}, {Type: "hip", Integrated: true}, {Type: "xpu", Integrated: true}}
	checkExport(t, all, "", all[:1], CUDA+"=0;CUDA_DEVICE_ORDER=PCI_BUS_ID")
	checkExport(t, all, "", []Device{{Type: "cpu"}}, CUDA+"=;"+HIP+"=-1;"+Ordinal+"=-1;"+Level0+"=-1")
}
