//go:build linux && !cgo

package nvidia

import (
	"errors"
	"strings"
	"testing"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/dev/backendtest"
)

func TestWithoutCgoItSaysSoAndIsAFaultOnlyBesideADriver(t *testing.T) {
	tree := backendtest.NewTree(t)
	backendtest.Absent(t, newBackend())
	tree.Write("proc/driver/nvidia", backendtest.Files{"version": "580.95.05"})
	_, err := newBackend().Probe(t.Context())
	if err == nil || errors.Is(err, devices.ErrAbsent) || !strings.Contains(err.Error(), "CGO_ENABLED=1") {
		t.Errorf("Probe: %v", err)
	}
}

func TestWithoutCgoAJetsonIsStillRead(t *testing.T) {
	backendtest.NewTree(t).Write("sys/class/devfreq/57000000.gpu/device", backendtest.Files{"of_node/name": "gpu", "load": "425"})
	b := newBackend()
	backendtest.Is(t, "load", backendtest.Sample(t, b, backendtest.Probe(t, b)[0]).UtilizationPercent, 42.5)
}
