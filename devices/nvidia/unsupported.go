//go:build !linux || !cgo

package nvidia

import (
	"context"
	"errors"
	"runtime"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/devices/internal/jetson"
	"github.com/devtop/devtop/internal/host/sysfs"
)

// backend can read only a Jetson.
type backend struct{ devices.Backend }

func newBackend() devices.Backend { return backend{jetson.Backend()} }

func (b backend) Probe(ctx context.Context) ([]devices.Info, error) {
	if runtime.GOOS != "linux" {
		return nil, absence("NVIDIA's driver does not run on this system")
	}
	if found, err := b.Backend.Probe(ctx); err == nil {
		return found, nil
	}
	const reason = "NVIDIA support is missing because this program was built without cgo; install a C compiler and build it with CGO_ENABLED=1"
	if sysfs.Proc("driver").Has("nvidia") || len(sysfs.Sys("bus", "pci", "drivers", "nvidia").Glob("*:*")) > 0 {
		return nil, errors.New(reason)
	}
	return nil, absence(reason)
}
