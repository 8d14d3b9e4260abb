package devices_test

import (
	"encoding/json"
	"flag"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/devtop/devtop/devices"
)

var typeNames = strings.Fields("cpu cuda mkldnn opengl opencl ideep hip fpga ort xla vulkan metal xpu mps meta hpu ve lazy ipu privateuseone")

func TestTypesAreNumberedAsInPyTorch(t *testing.T) {
	for number, name := range typeNames {
		d := device(name)
		equal(t, d.Type(), devices.Type(number))
		equal(t, d.Index(), -1)
		equal(t, d.SupportsStrides(), name != "xla" && name != "lazy")
		equal(t, d.Kind() == devices.KindCPU, name == "cpu")
	}
	equal(t, devices.PrivateUse1, 19)
	fails(t, errorOf(devices.New(20, 0)), devices.ErrUnknownType)
}

func TestParseTellsItsErrorsApart(t *testing.T) {
	for want, inputs := range map[error][]string{
		devices.ErrEmptyName:     {""},
		devices.ErrMalformedName: {" ", "cuda:", ":0", "0", "cuda:-1", "cuda:+1", "cuda:01", "cuda: 1", "cuda:1 ", "cuda:1:2", "cuda1", "cuda:1\n", "cuda:١"},
		devices.ErrUnknownType:   {"gpu", "CUDA:0", "tpu:1"},
		devices.ErrIndexRange:    {"cuda:128", "cuda:256", "cpu:1", "cuda:99999999999999999999"},
	} {
		for _, input := range inputs {
			fails(t, errorOf(devices.Parse(input)), want)
		}
	}
	equal(t, device("cuda:127").Index(), 127)
	equal(t, device("cpu:0").Index(), 0)
}

func TestConstructorsAndPredicates(t *testing.T) {
	current, first := ok(devices.CUDADevice(-1)), ok(devices.CUDADevice(0))
	equal(t, current, device("cuda"))
	equal(t, current == first, false)
	equal(t, [2]bool{current.HasIndex(), first.HasIndex()}, [2]bool{false, true})
	equal(t, ok(current.WithIndex(3)), device("cuda:3"))
	equal(t, devices.CPUDevice(), device("cpu"))
	equal(t, devices.MPSDevice(), device("mps"))
	fails(t, errorOf(devices.CPUDevice().WithIndex(1)), devices.ErrIndexRange)
	fails(t, errorOf(devices.CUDADevice(-2)), devices.ErrIndexRange)
	for _, name := range typeNames {
		d := device(name)
		equal(t, [4]bool{d.IsCPU(), d.IsCUDA(), d.IsMPS(), d.Is(devices.HIP)}, [4]bool{name == "cpu", name == "cuda", name == "mps", name == "hip"})
	}
}

func TestDeviceIsTextAndAFlag(t *testing.T) {
	const encoded = `{"hip:2":"cuda"}`
	var decoded map[devices.Device]devices.Device
	must(json.Unmarshal([]byte(encoded), &decoded))
	equal(t, decoded[device("hip:2")], device("cuda"))
	equal(t, string(ok(json.Marshal(decoded))), encoded)

	var d devices.Device
	flags := flag.NewFlagSet("train", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.Var(&d, "device", "")
	must(flags.Parse([]string{"-device", "xpu:1"}))
	fails(t, flags.Parse([]string{"-device", "xpu:x"}), nil, "malformed")
	equal(t, d, device("xpu:1"))
}

func TestEveryDeviceParsesBackFromItsString(t *testing.T) {
	count := 0
	for kind := range devices.Type(len(typeNames)) {
		for index := -1; index < 300; index++ {
			if d, err := devices.New(kind, index); err == nil {
				equal(t, device(d.String()), d)
				count++
			}
		}
	}
	equal(t, count, 19*129+2)
}

func printsBack(t *testing.T, input string) bool {
	d, err := devices.Parse(input)
	if err == nil && d.String() != input {
		t.Errorf("%q prints back as %q", input, d)
	}
	return err == nil
}

func TestAcceptedStringsPrintBackAsThemselves(t *testing.T) {
	random, pieces := rand.New(rand.NewPCG(1, 2)), []string{":", ":", ":", "0", "1", "2", "7", "9", "-", "+", " ", "_", "A", "\x00"}
	accepted := 0
	for range 50_000 {
		input := typeNames[random.IntN(len(typeNames))]
		for range random.IntN(5) {
			input += pieces[random.IntN(len(pieces))]
		}
		if printsBack(t, input) && strings.Contains(input, ":") {
			accepted++
		}
	}
	if accepted < 500 {
		t.Errorf("only %d strings with an index were accepted", accepted)
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"cuda:1", "cpu", "privateuseone:127", "cuda:01"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input string) { printsBack(t, input) })
}

func TestUnknownReadingIsNullAndNeverZero(t *testing.T) {
	var pair [2]devices.Reading[float64]
	must(json.Unmarshal([]byte("[null,0]"), &pair))
	equal(t, pair, [2]devices.Reading[float64]{{}, devices.Known(0.0)})
	equal(t, string(ok(json.Marshal(pair))), "[null,0]")
	fails(t, json.Unmarshal([]byte(`["hot"]`), &pair), nil)
}
