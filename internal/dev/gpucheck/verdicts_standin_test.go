//go:build linux && cgo

package gpucheck

import (
	"os"
	"strings"
	"testing"

	"github.com/devtop/devtop/internal/dev/testrig"
)

// fakeLoad stands for Python. In place of running a load, it has the stand-in show FAKE_READINGS.
const fakeLoad = `#!/bin/sh
[ $# = 3 ] || exit 0
echo "SET=$FAKE_READINGS" >>"$NVML_STANDIN_CONTROL"
echo ready
cat
`

func TestTheCheckOfVerdictsOnTheStandin(t *testing.T) {
	if *onRealGPU {
		t.Skip("-real runs only the check itself")
	}
	testrig.Slow(t)
	t.Parallel()
	self, selfErr := os.Executable()
	here, hereErr := os.Getwd()
	if selfErr != nil || hereErr != nil {
		t.Fatal(selfErr, hereErr)
	}
	for readings, says := range map[string]string{
		"0:load=100,0:sm=95,0:dram=10,0:tensor=0":  "--- PASS: TestVerdictsOnARealGPU/fp32",
		"0:load=100,0:sm=95,0:dram=10,0:tensor=70": "DIFFERS: fp32: the finding tensor_unused",
		"0:load=100,0:sm=20,0:dram=10,0:tensor=0":  "DIFFERS: fp32: wanted [working], devtop says underfilled",
	} {
		m := testrig.NewMachine(t, "NVML_STANDIN_GPUS=1", "NVML_STANDIN_IDLE=all", "FAKE_READINGS="+readings,
			"PATH="+here+"/testdata/bin:"+os.Getenv("PATH"), "DEVTOP_TEST_BINARY="+testrig.Binary(t)).Controlled(t)
		interpreter := m.WriteFile(t, "python", fakeLoad)
		t.Run(readings, func(t *testing.T) {
			t.Parallel()
			result := testrig.Finish(t, m.Program(t, self, "-test.v", "-test.run=TestVerdictsOnARealGPU/fp32", "-real", "-python", interpreter))
			if (result.Code == 0) != strings.Contains(says, "PASS") || !strings.Contains(result.Stdout, says) {
				t.Errorf("exit code %d, and wanted %q in:\n%s%s", result.Code, says, result.Stdout, result.Stderr)
			}
		})
	}
}
