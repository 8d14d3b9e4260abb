//go:build linux && cgo

package nvidia

import (
	"encoding/binary"
	"reflect"
	"time"
	"unsafe"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

// These calls bypass go-nvml's wrappers. Those ask twice for every list, misread driver 535.54's
// records, and panic if the list of loads grows between their two calls.

const (
	initialRecords = 128
	maxRecords     = 1 << 20
	// A record starts with the PID and the memory in use, whatever its version.
	recordBytesV1, recordBytesV2, recordBytesWide = 16, 24, 32
)

// processList is the newest version that the driver has of one list.
type processList struct {
	symbol      string
	function    uintptr
	recordBytes int
	graphics    bool
}

type processCalls struct {
	compute, mps, graphics processList
	loads                  uintptr
}

func findProcessCalls(lib library) processCalls {
	v3Bytes := recordBytesV2
	if lib.has("nvmlDeviceGetConfComputeMemSizeInfo") && !lib.has("nvmlDeviceGetRunningProcessDetailList") {
		v3Bytes = recordBytesWide
	}
	find := func(kind string) (list processList) {
		name := "nvmlDeviceGet" + kind + "RunningProcesses"
		for _, list = range []processList{
			{symbol: name + "_v3", recordBytes: v3Bytes}, {symbol: name + "_v2", recordBytes: recordBytesV2}, {symbol: name, recordBytes: recordBytesV1},
		} {
			if list.function, list.graphics = lib.function(list.symbol), kind == "Graphics"; list.function != 0 {
				break
			}
		}
		return list
	}
	return processCalls{find("Compute"), find("MPSCompute"), find("Graphics"), lib.function("nvmlDeviceGetProcessUtilization")}
}

// processBuffers is kept between samples, so that each list takes one call.
type processBuffers struct {
	records []byte
	loads   []nvml.ProcessUtilizationSample
	count   uint32
	// hadOthers says that the last lists of MPS clients and graphics processes were not both empty.
	hadOthers bool
}

func handleOf(device nvml.Device) uintptr {
	return reflect.ValueOf(device).Field(0).Pointer() // its only field
}

// fill repeats call with more room until the list fits, and returns its length.
func (b *processBuffers) fill(room int, call func(room int) int32) (int, nvml.Return) {
	for room = max(room, initialRecords); room <= maxRecords; room = 2 * max(room, int(b.count)) {
		b.count = uint32(room)
		switch code := nvml.Return(call(room)); code {
		case nvml.ERROR_INSUFFICIENT_SIZE:
		case nvml.SUCCESS:
			return min(int(b.count), room), code
		default:
			return 0, code
		}
	}
	return 0, nvml.ERROR_INSUFFICIENT_SIZE
}

func (b *processBuffers) list(list processList, handle uintptr, visit func(pid int, memory uint64)) nvml.Return {
	n, code := b.fill(len(b.records)/recordBytesWide, func(room int) int32 {
		if len(b.records) < room*recordBytesWide { // room for the widest, in case a driver is misjudged
			b.records = make([]byte, room*recordBytesWide)
		}
		return callC(list.function, handle, uintptr(unsafe.Pointer(&b.count)), uintptr(unsafe.Pointer(&b.records[0])))
	})
	for i := range n {
		record := b.records[i*list.recordBytes:]
		visit(int(binary.NativeEndian.Uint32(record)), binary.NativeEndian.Uint64(record[8:]))
	}
	return code
}

func (b *processBuffers) loadsSince(function, handle uintptr, since time.Time) ([]nvml.ProcessUtilizationSample, nvml.Return) {
	n, code := b.fill(len(b.loads), func(room int) int32 {
		if len(b.loads) < room {
			b.loads = make([]nvml.ProcessUtilizationSample, room)
		}
		clear(b.loads)
		return callC(function, handle, uintptr(unsafe.Pointer(&b.loads[0])), uintptr(unsafe.Pointer(&b.count)), uintptr(since.UnixMicro()))
	})
	if code == nvml.ERROR_NOT_FOUND { // no process did anything
		code = nvml.SUCCESS
	}
	return b.loads[:n], code
}
