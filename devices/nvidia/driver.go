//go:build linux && cgo

package nvidia

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/devtop/devtop/internal/host/sysfs"
)

const nvmlLibrary = "libnvidia-ml.so.1"

// driver is NVML, initialised.
type driver struct {
	library
	api                  nvml.Interface
	version, cudaVersion string
	processes            processCalls
}

// shared is the process's one driver. go-nvml rewrites package variables whenever it loads or
// unloads, so it may do either only while no back end is using it.
var shared struct {
	sync.Mutex
	driver *driver
	users  int
}

func acquireDriver(lib library) (*driver, error) {
	shared.Lock()
	defer shared.Unlock()
	if shared.users == 0 {
		api := nvml.New()
		if code := lib.timed("nvmlInit_v2", api.Init); code != nvml.SUCCESS {
			return nil, initError(code)
		}
		d := &driver{library: lib, api: api, processes: findProcessCalls(lib)}
		calls := newCaller(lib)
		d.version, _ = ask(calls, "nvmlSystemGetDriverVersion", api.SystemGetDriverVersion)
		if v, ok := ask(calls, "nvmlSystemGetCudaDriverVersion", api.SystemGetCudaDriverVersion); ok {
			d.cudaVersion = fmt.Sprintf("%d.%d", v/1000, v%1000/10)
		}
		shared.driver = d
	}
	shared.users++
	return shared.driver, nil
}

func (d *driver) release() error {
	shared.Lock()
	defer shared.Unlock()
	if shared.users--; shared.users > 0 {
		return nil
	}
	if code := d.api.Shutdown(); code != nvml.SUCCESS {
		return driverError("shutting down NVML", code)
	}
	return nil
}

func driverError(doing string, code nvml.Return) error {
	return fmt.Errorf("%s: %s (NVML error %d)", doing, code.String(), int(code))
}

// loadError explains a missing NVML, which is a fault only if this process could use a GPU.
func loadError(reason error) error {
	if !strings.HasPrefix(reason.Error(), nvmlLibrary+": cannot open shared object file: No such") &&
		!strings.Contains(reason.Error(), "library "+nvmlLibrary+": No such") { // glibc's words, then musl's
		return fmt.Errorf("NVML cannot be loaded (%w); reinstall the NVIDIA driver or correct LD_LIBRARY_PATH", reason)
	}
	if sysfs.Dev().Has("nvidiactl") {
		return errors.New("the NVIDIA driver is loaded but " + nvmlLibrary + " is missing; install the driver's utilities, " +
			"or in a container add utility to NVIDIA_DRIVER_CAPABILITIES")
	}
	return absence("no " + nvmlLibrary + "; for an NVIDIA GPU, install its driver or start the container with --gpus")
}

func initError(code nvml.Return) error {
	switch code {
	case nvml.ERROR_LIB_RM_VERSION_MISMATCH:
		module := "the kernel module"
		if version := sysfs.Sys("module", "nvidia").Text("version"); version != "" {
			module += " (" + version + ")"
		}
		return errors.New("driver/library version mismatch: " + module + " and " + nvmlLibrary +
			" differ, as after an upgrade; reboot or reload the nvidia modules")
	case nvml.ERROR_DRIVER_NOT_LOADED:
		if !hasGPUOnBus() {
			return absence("NVML is installed, but there is no NVIDIA GPU or kernel module")
		}
		return errors.New("the nvidia kernel module is not loaded; run `sudo modprobe nvidia`, and see dmesg if that fails")
	case nvml.ERROR_NO_PERMISSION:
		return errors.New("no permission to use the NVIDIA driver; join the group that owns /dev/nvidiactl")
	case nvml.ERROR_UNKNOWN:
		return fmt.Errorf("%w; a container loses its GPUs this way after `systemctl daemon-reload` and must be restarted; "+
			"otherwise see dmesg", driverError("starting NVML", code))
	default:
		return fmt.Errorf("%w; check that nvidia-smi works", driverError("starting NVML", code))
	}
}
