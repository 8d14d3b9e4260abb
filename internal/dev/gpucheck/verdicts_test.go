package gpucheck

import (
	"bufio"
	_ "embed"
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/devtop/devtop/internal/usage"
	"github.com/devtop/devtop/internal/usage/why"
)

//go:embed testdata/loads.py
var loadsSource string

// knownLoad is one of loads.py's, with what `devtop why` must say of it.
type knownLoad struct {
	name, watch string
	verdicts    []usage.Verdict
	// finding must be given, and no other about the job. With needsCounters, only on a GPU that has them.
	finding       usage.Kind
	needsCounters bool
}

var (
	working    = []usage.Verdict{usage.Working}
	knownLoads = []knownLoad{
		{"bf16", "5s", working, "", false},
		{"fp32", "5s", working, usage.TensorUnused, true},
		{"starved", "5s", []usage.Verdict{usage.Starved}, usage.CPU, false},
		// Drivers differ in whether a copy counts as load.
		{"copies", "5s", []usage.Verdict{usage.Starved, usage.Underfilled}, usage.Transfer, false},
		{"tiny", "5s", []usage.Verdict{usage.Underfilled}, "", false},
		{"leak", "30s", working, usage.Leak, false},
	}
)

// TestVerdictsOnARealGPU holds one free GPU for about two minutes.
func TestVerdictsOnARealGPU(t *testing.T) {
	if !*onRealGPU {
		t.Skip("pass -real to check this machine's GPUs")
	}
	if _, err := exec.LookPath("nvidia-smi"); err != nil {
		t.Skip("no NVIDIA GPU: nvidia-smi is not installed")
	}
	runner = chooseAccount(t)
	gpu := gpuForPyTorch(t)
	for _, load := range knownLoads {
		t.Run(load.name, func(t *testing.T) {
			load.start(t, gpu.ID)
			var report why.Report
			out, err := output(runner.devtop, "why", "--json", "--for", load.watch, gpu.ID)
			if err != nil || json.Unmarshal(out, &report) != nil || len(report.Devices) != 1 {
				t.Fatalf("%v: %s", err, out)
			}
			load.compare(t, report.Devices[0].Summary)
		})
	}
}

// start returns once the load has warmed up. It ends with the test.
func (l knownLoad) start(t *testing.T, device string) {
	cmd := runner.command(runner.devtop, "run", "-d", device, "--note", "devtop's own check", "--", *python, "-c", loadsSource, l.name)
	cmd.Stderr = os.Stderr
	input, inputErr := cmd.StdinPipe()
	answer, answerErr := cmd.StdoutPipe()
	if inputErr != nil || answerErr != nil {
		t.Fatal(inputErr, answerErr)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		input.Close()
		if err := cmd.Wait(); err != nil {
			t.Errorf("the load: %v", err)
		}
	})
	if _, err := bufio.NewReader(answer).ReadString('\n'); err != nil {
		t.Fatalf("the load did not start: %v", err)
	}
}

func (l knownLoad) compare(t *testing.T, s usage.Summary) {
	var v verdict
	v.note(slices.Contains(l.verdicts, s.Verdict), "%s: wanted %v, devtop says %s: %s", l.name, l.verdicts, s.Verdict, s.Evidence)
	found := false
	for _, f := range s.Findings {
		switch f.Kind {
		case l.finding:
			found = true
		case usage.Throttled, usage.SlowLink, usage.FarCPUs:
			t.Logf("of this machine: %s: %s", f.Kind, f.Evidence)
		default:
			// A thread that waits for its copy spins.
			v.note(l.finding == usage.Transfer && f.Kind == usage.CPU, "%s: also found %s: %s", l.name, f.Kind, f.Evidence)
		}
	}
	if l.finding != "" && (!l.needsCounters || !s.TrueLoadEstimated) {
		v.note(found, "%s: the finding %s", l.name, l.finding)
	}
	v.report(t)
}
