//go:build linux && cgo

package gpucheck

import (
	_ "embed"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/dev/testrig"
)

//go:embed testdata/binding.py
var bindingSource string

var otherDriver = flag.String("driver", "", "compare with the binding on another NVML, given as `NAME=value` entries that load it")

// figures are a device's readings, by their path in its JSON.
type figures map[string]any

func TestTheListAgreesWithNVIDIAsPythonBinding(t *testing.T) {
	binding := os.Getenv("DEVTOP_TEST_PYNVML")
	if binding == "" || *onRealGPU {
		t.Skip("set DEVTOP_TEST_PYNVML to the directory of nvidia-ml-py's pynvml.py")
	}
	testrig.Slow(t)
	t.Parallel()
	testrig.Need(t, "python3")
	env := append([]string{"PYTHONPATH=" + binding, "PYTHONDONTWRITEBYTECODE=1"}, testrig.Warm...)
	if *otherDriver != "" {
		compareWithBinding(t, testrig.NewMachine(t, append(env, strings.Fields(*otherDriver)...)...))
		return
	}
	for _, name := range testrig.Names {
		t.Run(string(name), func(t *testing.T) {
			t.Parallel()
			m := testrig.Named(t, name, env...)
			if name == testrig.Laptop {
				m.SetAsleep(t, false)
			}
			m.Control(t, fmt.Sprintf("PROCS=0:%d:3000:60", testrig.Sleeper(t, "train")))
			compareWithBinding(t, m)
		})
	}
}

func compareWithBinding(t *testing.T, m *testrig.Machine) {
	result := testrig.Finish(t, m.Program(t, "python3", "-c", bindingSource))
	var theirs map[string]figures
	if err := json.Unmarshal([]byte(result.Stdout), &theirs); err != nil {
		t.Fatalf("the binding: %v\n%s", err, result.Stderr)
	}
	ours := slices.DeleteFunc(m.Snapshot(t).Devices, func(d devices.Status) bool { return d.Backend != "nvidia" })
	if len(ours) != len(theirs) || len(ours) == 0 {
		t.Fatalf("devtop has %d devices, the binding %d", len(ours), len(theirs))
	}
	agreed, compared, unsupported := 0, 0, 0
	for _, d := range ours {
		mine := figuresOf(t, d)
		for name, want := range theirs[d.ID] {
			if compared++; mine[name] != want {
				t.Errorf("%s %s: devtop %v, the binding %v", d.ID, name, mine[name], want)
			} else if agreed++; want == nil {
				unsupported++
			}
		}
	}
	t.Logf("%d of %d figures agree, %d of them in being unknown", agreed, compared, unsupported)
}

func figuresOf(t *testing.T, d devices.Status) (flat figures) {
	encoded, err := json.Marshal(d)
	if err != nil || json.Unmarshal(encoded, &flat) != nil {
		t.Fatalf("%s: %v", encoded, err)
	}
	for _, group := range []string{"extra", "labels", "properties"} {
		members, _ := flat[group].(map[string]any)
		for name, value := range members {
			flat[group+"."+name] = value
		}
	}
	var processes []string
	for _, p := range slices.SortedFunc(slices.Values(d.Processes), func(a, b devices.Process) int { return a.PID - b.PID }) {
		processes = append(processes, fmt.Sprintf("%d:%d", p.PID, p.MemoryBytes.Or(0)))
	}
	flat["uuid"], flat["processes"] = uuidOf(d.Info), strings.Join(processes, " ")
	return flat
}
