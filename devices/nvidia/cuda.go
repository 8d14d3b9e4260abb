//go:build linux && cgo

package nvidia

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/naming"
	"github.com/devtop/devtop/internal/naming/mask"
)

const (
	cudaLibrary = "libcuda.so.1"

	cudaNotInitialized = 3
	cudaNoDevice       = 100
	cudaNotSupported   = 801
)

// cudaAttributes numbers them as CUdevice_attribute in cuda.h does.
var cudaAttributes = [...]struct {
	name   string
	number uintptr
}{
	{"max_threads_per_block", 1},
	{"max_block_dim_x", 2}, {"max_block_dim_y", 3}, {"max_block_dim_z", 4},
	{"max_grid_dim_x", 5}, {"max_grid_dim_y", 6}, {"max_grid_dim_z", 7},
	{"shared_memory_per_block_bytes", 8},
	{"constant_memory_bytes", 9},
	{"warp_size", 10},
	{"max_pitch_bytes", 11},
	{"registers_per_block", 12},
	{"clock_khz", 13},
	{"texture_alignment_bytes", 14},
	{"multiprocessors", 16},
	{"kernel_timeout", 17},
	{"integrated", 18},
	{"l2_cache_bytes", 38},
	{"max_threads_per_multiprocessor", 39},
	{"copy_engines", 40},
	{"compute_capability_major", 75}, {"compute_capability_minor", 76},
	{"shared_memory_per_multiprocessor_bytes", 81},
	{"shared_memory_per_block_optin_bytes", 97},
}

// cuda is the CUDA driver. Nothing here creates a context, which would take memory on the GPU.
type cuda struct{ library }

var errHiddenFromCUDA = errors.New("the CUDA driver does not show it to this process")

func (b *backend) Attributes(_ context.Context, device devices.Info) (map[string]int64, error) {
	if g, err := b.gpu(device); err == nil && g.slot.asleep() {
		return nil, fmt.Errorf("%s is asleep, and the CUDA driver would wake it", device.ID)
	}
	lib, err := loadLibrary(cudaLibrary)
	if err != nil {
		return nil, fmt.Errorf("the CUDA driver cannot be loaded (%w); in a container, add compute to NVIDIA_DRIVER_CAPABILITIES", err)
	}
	cu := cuda{lib}
	initialise, get := cu.function("cuInit"), cu.function("cuDeviceGetAttribute")
	if initialise == 0 || get == 0 {
		return nil, errors.New(cudaLibrary + " is not the CUDA driver; check LD_LIBRARY_PATH")
	}
	if code := callC(initialise, 0); code != 0 && code != cudaNoDevice {
		return nil, fmt.Errorf("%w; check that a CUDA program runs here", cu.failure("cuInit", code))
	}
	handle, err := cu.find(b.uuidOf(device))
	if visible, set := os.LookupEnv(mask.CUDA); set && errors.Is(err, errHiddenFromCUDA) {
		return nil, fmt.Errorf("%s: %w, which has CUDA_VISIBLE_DEVICES=%q", device.ID, err, visible)
	} else if errors.Is(err, errHiddenFromCUDA) {
		return nil, fmt.Errorf("%s: %w; under MIG, name an instance in CUDA_VISIBLE_DEVICES", device.ID, err)
	} else if err != nil {
		return nil, err
	}
	values := map[string]int64{}
	for _, attribute := range cudaAttributes {
		var value int32
		if callC(get, uintptr(unsafe.Pointer(&value)), attribute.number, handle) == 0 { // an older driver lacks some
			values[attribute.name] = int64(value)
		}
	}
	capability := fmt.Sprintf("%d.%d", values["compute_capability_major"], values["compute_capability_minor"])
	if cores := cudaCores(capability, int(values["multiprocessors"])).Or(0); cores > 0 {
		values["cuda_cores"] = int64(cores)
	}
	return values, nil
}

// EmptyCache neither loads nor starts the driver: a process that has not done so has nothing cached.
func (b *backend) EmptyCache(_ context.Context, device devices.Info) error {
	lib, loaded := loadedLibrary(cudaLibrary)
	if !loaded {
		return nil
	}
	cu := cuda{lib}
	getPool, trim := cu.function("cuDeviceGetDefaultMemPool"), cu.function("cuMemPoolTrimTo")
	if getPool == 0 || trim == 0 { // pools came with CUDA 11.2
		return nil
	}
	handle, err := cu.find(b.uuidOf(device))
	if errors.Is(err, errHiddenFromCUDA) {
		return nil
	} else if err != nil {
		return err
	}
	var pool uintptr
	code := callC(getPool, uintptr(unsafe.Pointer(&pool)), handle)
	if code == 0 {
		code = callC(trim, pool, 0)
	}
	if code != 0 && code != cudaNotSupported {
		return cu.failure("trimming the memory pool of "+device.ID, code)
	}
	return nil
}

// uuidOf returns the hex digits of a device's UUID, or "" for a Jetson's one GPU.
func (b *backend) uuidOf(device devices.Info) string {
	if b.jetson != nil && device.PCIAddress == "" {
		return ""
	}
	uuid := strings.ToLower(cmp.Or(device.Properties[naming.UUID], device.Key, device.ID))
	return strings.NewReplacer("gpu-", "", "mig-", "", "-", "").Replace(uuid)
}

// find goes by UUID, because CUDA has its own order and numbers only what the mask leaves.
func (cu cuda) find(uuid string) (uintptr, error) {
	getCount, getDevice := cu.function("cuDeviceGetCount"), cu.function("cuDeviceGet")
	getUUID := cmp.Or(cu.function("cuDeviceGetUuid_v2"), cu.function("cuDeviceGetUuid")) // only the first knows MIG instances
	if getCount == 0 || getDevice == 0 || getUUID == 0 {
		return 0, errors.New("the CUDA driver is too old to identify its GPUs; upgrade it")
	}
	var count int32
	if code := callC(getCount, uintptr(unsafe.Pointer(&count))); code != 0 && code != cudaNotInitialized && code != cudaNoDevice {
		return 0, cu.failure("cuDeviceGetCount", code)
	}
	for ordinal := range count {
		var handle int32
		var id [16]byte
		if callC(getDevice, uintptr(unsafe.Pointer(&handle)), uintptr(ordinal)) == 0 && callC(getUUID, uintptr(unsafe.Pointer(&id)), uintptr(handle)) == 0 &&
			(uuid == "" || uuid == hex.EncodeToString(id[:])) {
			return uintptr(handle), nil
		}
	}
	return 0, errHiddenFromCUDA
}

func (cu cuda) failure(doing string, code int32) error {
	var name *byte
	if getName := cu.function("cuGetErrorName"); getName != 0 && callC(getName, uintptr(code), uintptr(unsafe.Pointer(&name))) == 0 {
		return fmt.Errorf("%s: %s", doing, unix.BytePtrToString(name))
	}
	return fmt.Errorf("%s: CUDA error %d", doing, code)
}
