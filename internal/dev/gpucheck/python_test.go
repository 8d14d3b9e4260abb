package gpucheck

import (
	_ "embed"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/devtop/devtop/internal/dev/testrig"
)

//go:embed testdata/claim.py
var claimSource string

// claimOutcome is what claim.py says.
type claimOutcome struct {
	Refused, Kept, Warned, Released bool
	UUID                            string
	Total                           int
}

func checkPythonPackage(t *testing.T) {
	runAsStarter(t, "the package is in its checkout")
	gpu := gpuForPyTorch(t)
	t.Setenv("DEVTOP_BINARY", testrig.Binary(t))
	// In a checkout, the package is the checkout's. Elsewhere it must be installed.
	t.Setenv("PYTHONPATH", "../../../python"+string(filepath.ListSeparator)+os.Getenv("PYTHONPATH"))
	if _, err := output(*python, "-c", "from devtop import claim"); err != nil {
		t.Skipf("devtop's Python package is not installed: %v", err)
	}
	try := func(when string) (outcome claimOutcome) {
		out, err := output(*python, "-c", claimSource, when, gpu.ID)
		if err == nil {
			err = json.Unmarshal(out, &outcome)
		}
		if err != nil {
			t.Fatal(err)
		}
		return outcome
	}
	late, timely := try("late"), try("in time")
	var v verdict
	v.note(late.Refused, "TooLate after torch.cuda.is_available(): %v", late.Refused)
	v.note(!timely.Refused, "TooLate after only importing torch: %v", timely.Refused)
	v.note(isUUIDOf(gpu, timely.UUID), "%s UUID: claimed %s, PyTorch %s", gpu.ID, uuidOf(gpu.Info), timely.UUID)
	v.note(timely.Total == 4950, "sum of 0 to 99 through a DataLoader's workers: %d", timely.Total)
	v.note(timely.Kept, "locked after the workers have ended: %v", timely.Kept)
	v.note(timely.Released && timely.Warned, "release unlocks: %v, and warns: %v", timely.Released, timely.Warned)
	v.report(t)
}
