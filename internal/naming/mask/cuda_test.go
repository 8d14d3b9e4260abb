package mask

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

// nvidiaMachine has four GPUs, the last split into two MIG instances at positions 4 and 5.
func nvidiaMachine() []Device {
	return []Device{
		{Type: "cuda", Index: 0, UUID: "GPU-aa00"}, {Type: "cuda", Index: 1, UUID: "GPU-aa11"},
		{Type: "cuda", Index: 2, UUID: "GPU-bb22"}, {Type: "cuda", Index: 3, UUID: "GPU-cc33"},
		{Type: "cuda", Index: 3, UUID: "MIG-dd44", Parent: "GPU-cc33", Path: "1/0"},
		{Type: "cuda", Index: 3, UUID: "MIG-ee55", Parent: "GPU-cc33", Path: "2/0"},
	}
}

func positionsLeft(env Env, all []Device) []int {
	hidden, left := Hidden(env, all), []int{}
	for i := range all {
		if _, isHidden := hidden[i]; !isHidden {
			left = append(left, i)
		}
	}
	return left
}

func TestCUDAMaskIsReadAsTheDriverReadsIt(t *testing.T) {
	if hidden := Hidden(Env{}, nvidiaMachine()); len(hidden) > 0 {
		t.Errorf("with no mask, %v are hidden", hidden)
	}
	for value, want := range map[string][]int{
		"": {}, "-1": {}, "NoDevFiles": {}, "all": {}, "9": {}, "99999999999999999999": {}, ",0": {},
		"2,0": {0, 2}, "0 , 2": {0, 2}, "0,": {0}, "1abc": {1}, "01": {1}, "+1": {1}, "0-2": {0},
		"0,2,-1,1": {0, 2}, "0,9,1": {0}, "0,1,0": {},
		"GPU-bb22": {2}, "GPU-b,GPU-aa1": {1, 2}, "GPU-aa": {}, "GPU-": {}, "GPU-b,GPU-bb22": {},
		"0,GPU-bb22,1": {0}, "GPU-bb22,0": {2},
		"3": {3, 4, 5}, "MIG-ee55": {5}, "MIG-ee55,MIG-dd44": {4, 5}, "GPU-bb22,MIG-dd44": {4},
		"MIG-GPU-cc33/2/0": {5}, "MIG-GPU-cc33/7/0": {},
	} {
		if got := positionsLeft(Env{CUDA: value}, nvidiaMachine()); !slices.Equal(got, want) {
			t.Errorf("%s=%q leaves %v, want %v", CUDA, value, got, want)
		}
	}
}

func TestCUDAExportUsesNumbersUnlessTheyMayShift(t *testing.T) {
	const order = ";CUDA_DEVICE_ORDER=PCI_BUS_ID"
	all := nvidiaMachine()
	checkExport(t, all, "", all[5:], CUDA+"=MIG-ee55"+order)
	checkExport(t, all, "", all[:3], CUDA+"=0,1,2"+order)
	after := append(nvidiaMachine(), Device{Type: "cuda", Index: 4, UUID: "GPU-ff66"})
	checkExport(t, after, "", []Device{after[0], after[6]}, CUDA+"=GPU-aa00,GPU-ff66"+order)
	checkExport(t, all, "", []Device{{Type: "cpu"}}, CUDA+"=")

	all = all[:3]
	checkExport(t, all, CUDA+"=GPU-aa11,GPU-bb22", all[1:], CUDA+"=1,2"+order)
	all[2].Uncounted = true
	checkExport(t, all, "", all[:2], CUDA+"=0,1"+order)
	all[2].Remaps = true
	checkExport(t, all, "", all[:1], CUDA+"=GPU-aa00"+order)
	only := []Device{{Type: "cuda", UUID: "GPU-aa00", Remaps: true}}
	checkExport(t, only, "", only, CUDA+"=0"+order)
	all[2].Remaps, all[0].Uncounted = false, true
	checkExport(t, all, "", all[1:], CUDA+"=GPU-aa11,GPU-bb22"+order)
	all[1].UUID = "0000:20:00.0" // it has not told its own
	checkExport(t, all, "", all[1:], CUDA+"=1,2"+order)
}

func TestANumericMaskOnMixedModelsIsAmbiguous(t *testing.T) {
	all := nvidiaMachine()[:3]
	all[0].Model, all[2].Model = "L40S", "L40S"
	if warning := Ambiguity(Env{CUDA: "1"}, all); warning != "" {
		t.Errorf("with one known model: %s", warning)
	}
	all[1].Model = "H100"
	for assignments, want := range map[string]bool{
		CUDA + "=1": true, CUDA + "=1;CUDA_DEVICE_ORDER=FASTEST_FIRST": true,
		"": false, CUDA + "=GPU-aa11": false, CUDA + "=1;CUDA_DEVICE_ORDER=PCI_BUS_ID": false,
	} {
		if warning := Ambiguity(envOf(assignments), all); (warning != "") != want {
			t.Errorf("%s: %q", assignments, warning)
		}
	}
}

func TestEnvKeepsEmptyValuesAndEqualsSigns(t *testing.T) {
	if got := ParseEnv([]string{"B=x=y", "junk", "A="}).List(); !slices.Equal(got, []string{"A=", "B=x=y"}) {
		t.Error(got)
	}
}

// Whatever was inherited, a job sent to a visible device sees that one and no other of its type.
func FuzzMasks(f *testing.F) {
	f.Add("0,2", "1,0", "1", "0.1", uint8(0xff))
	f.Add("MIG-GPU-cc33/2/0", "GPU-01, 2", "GPU-02", "all", uint8(0x07))
	all := nvidiaMachine()
	for _, kind := range []string{"hip", "xpu", "hpu", "xla"} {
		for i := range 3 {
			all = append(all, Device{Type: kind, Index: i, UUID: fmt.Sprintf("GPU-0%d", i), Tiles: i})
		}
	}
	f.Fuzz(func(t *testing.T, cuda, rocr, hip, others string, set uint8) {
		inherited, values := Env{}, map[string]string{CUDA: cuda, ROCR: rocr, HIP: hip, Level0: others, Habana: others, TPU: others, Ordinal: hip}
		for i, name := range Variables() {
			if set>>i&1 == 1 {
				inherited[name] = values[name]
			}
		}
		for _, chosen := range positionsLeft(inherited, all) {
			job := maps.Clone(inherited)
			maps.Copy(job, Export(inherited, all, all[chosen:chosen+1]))
			left := slices.DeleteFunc(positionsLeft(job, all), func(i int) bool {
				return all[i].Type != all[chosen].Type || all[i].Parent == all[chosen].UUID
			})
			if !slices.Equal(left, []int{chosen}) {
				t.Errorf("%+v was chosen, but %s leaves %v", all[chosen], strings.Join(job.List(), " "), left)
			}
		}
	})
}

func TestAContainerGetsTheMaskThatAnotherCountsWithin(t *testing.T) {
	got := ForContainers(Env{ROCR: "3,2", HIP: "0,1", "HOME": "/"}, Env{HIP: "1"}).List()
	want := []string{"APPTAINERENV_" + HIP + "=1", "APPTAINERENV_" + ROCR + "=3,2", "SINGULARITYENV_" + HIP + "=1", "SINGULARITYENV_" + ROCR + "=3,2"}
	if !slices.Equal(got, want) {
		t.Error(got)
	}
}
