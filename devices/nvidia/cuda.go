//go:build linux && cgo

package nvidia

/*
#include <stddef.h>

// Each function of the CUDA driver that devtop calls, through its address.
static int cu_init(void *f) { return ((int (*)(unsigned))f)(0); }
static int cu_error_name(void *f, int code, const char **name) { return ((int (*)(int, const char **))f)(code, name); }
static int cu_count(void *f, int *count) { return ((int (*)(int *))f)(count); }
static int cu_device(void *f, int *device, int ordinal) { return ((int (*)(int *, int))f)(device, ordinal); }
static int cu_uuid(void *f, void *uuid, int device) { return ((int (*)(void *, int))f)(uuid, device); }
static int cu_attribute(void *f, int *value, int attribute, int device) {
	return ((int (*)(int *, int, int))f)(value, attribute, device);
}
static int cu_trim(void *get_pool, void *trim, int device) {
	void *pool;
	int code = ((int (*)(void **, int))get_pool)(&pool, device);
	return code ? code : ((int (*)(void *, size_t))trim)(pool, 0);
}
*/
import "C"

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"strings"
	"unsafe"

	"github.com/devtop/devtop/devices"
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
	number C.int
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
	if initialise == nil || get == nil {
		return nil, errors.New(cudaLibrary + " is not the CUDA driver; check LD_LIBRARY_PATH")
	}
	if code := C.cu_init(initialise); code != 0 && code != cudaNoDevice {
		return nil, fmt.Errorf("%w; check that a CUDA program runs here", cu.failure("cuInit", code))
	}
	handle, err := cu.find(b.uuidOf(device))
	if mask, set := os.LookupEnv("CUDA_VISIBLE_DEVICES"); set && errors.Is(err, errHiddenFromCUDA) {
		return nil, fmt.Errorf("%s: %w, which has CUDA_VISIBLE_DEVICES=%q", device.ID, err, mask)
	} else if errors.Is(err, errHiddenFromCUDA) {
		return nil, fmt.Errorf("%s: %w; under MIG, name an instance in CUDA_VISIBLE_DEVICES", device.ID, err)
	} else if err != nil {
		return nil, err
	}
	values := map[string]int64{}
	for _, attribute := range cudaAttributes {
		var value C.int
		if C.cu_attribute(get, &value, attribute.number, handle) == 0 { // an older driver lacks some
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
	if getPool == nil || trim == nil { // pools came with CUDA 11.2
		return nil
	}
	handle, err := cu.find(b.uuidOf(device))
	if errors.Is(err, errHiddenFromCUDA) {
		return nil
	} else if err != nil {
		return err
	}
	if code := C.cu_trim(getPool, trim, handle); code != 0 && code != cudaNotSupported {
		return cu.failure("trimming the memory pool of "+device.ID, code)
	}
	return nil
}

// uuidOf returns the hex digits of a device's UUID, or "" for a Jetson's one GPU.
func (b *backend) uuidOf(device devices.Info) string {
	if b.jetson != nil && device.PCIAddress == "" {
		return ""
	}
	uuid := strings.ToLower(cmp.Or(device.Properties["uuid"], device.Key, device.ID))
	return strings.NewReplacer("gpu-", "", "mig-", "", "-", "").Replace(uuid)
}

// find goes by UUID, because CUDA has its own order and numbers only what the mask leaves.
func (cu cuda) find(uuid string) (C.int, error) {
	getCount, getDevice := cu.function("cuDeviceGetCount"), cu.function("cuDeviceGet")
	getUUID := cu.function("cuDeviceGetUuid_v2", "cuDeviceGetUuid") // only the first knows MIG instances
	if getCount == nil || getDevice == nil || getUUID == nil {
		return 0, errors.New("the CUDA driver is too old to identify its GPUs; upgrade it")
	}
	var count C.int
	if code := C.cu_count(getCount, &count); code != 0 && code != cudaNotInitialized && code != cudaNoDevice {
		return 0, cu.failure("cuDeviceGetCount", code)
	}
	for ordinal := range count {
		var handle C.int
		var id [16]byte
		if C.cu_device(getDevice, &handle, ordinal) == 0 && C.cu_uuid(getUUID, unsafe.Pointer(&id), handle) == 0 && //nolint:gocritic // about the code that cgo generates
			(uuid == "" || uuid == hex.EncodeToString(id[:])) {
			return handle, nil
		}
	}
	return 0, errHiddenFromCUDA
}

func (cu cuda) failure(doing string, code C.int) error {
	var name *C.char
	if getName := cu.function("cuGetErrorName"); getName != nil && C.cu_error_name(getName, code, &name) == 0 { //nolint:gocritic // about the code that cgo generates
		return fmt.Errorf("%s: %s", doing, C.GoString(name))
	}
	return fmt.Errorf("%s: CUDA error %d", doing, code)
}
