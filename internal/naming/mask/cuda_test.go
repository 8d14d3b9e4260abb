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
		"3": {3, 4, 5}, "MIG-ee55": {5}, "MIG-ee55,MIG-dd44": {5}, "GPU-bb22,MIG-dd44": {4},
		"MIG-GPU-cc33/2/0": {5}, "MIG-GPU-cc33/7/0": {},
	} {
		if got := positionsLeft(Env{CUDA: value}, nvidiaMachine()); !slices.Equal(got, want) {
			t.Errorf("%s=%q leaves %v, want %v", CUDA, value, got, want)
		}
	}
}

func TestCUDAExportUsesNumbersExceptForMIG(t *testing.T) {
	all := nvidiaMachine()
	for want, chosen := range map[string][]Device{"0,2": {all[0], all[2]}, "MIG-ee55": {all[5]}} {
		if got := Export(Env{CUDA: "GPU-aa00,GPU-bb22"}, all, chosen); !maps.Equal(got, Env{CUDA: want, "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}) {
			t.Errorf("got %v, want %s", got, want)
		}
	}
	if got := Export(Env{}, all, []Device{{Type: "cpu"}}); !maps.Equal(got, Env{CUDA: ""}) {
		t.Errorf("a CPU job gets %v", got)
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
