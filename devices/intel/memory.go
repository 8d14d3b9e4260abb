package intel

import (
	"os"
	"runtime"
	"syscall"
	"unsafe"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/host/sysfs"
)

// From the kernel's xe_drm.h.
const (
	ioctlDeviceQuery   = 0xc0286440 // _IOWR('d', 0x40, struct drm_xe_device_query)
	queryMemoryRegions = 1
	classVRAM          = 1
)

type deviceQuery struct {
	extensions  uint64
	query, size uint32
	data        uint64
	_           [2]uint64
}

type memoryRegions struct {
	count, _ uint32
	regions  [8]struct {
		class, _ uint16
		_        uint32
		total    uint64
		_        [9]uint64
	}
}

// askXe has the driver fill in answer, or only the size of the answer while that is zero.
var askXe = func(node *os.File, query *deviceQuery, answer *memoryRegions) bool {
	var pinned runtime.Pinner
	pinned.Pin(answer)
	defer pinned.Unpin()
	query.data = uint64(uintptr(unsafe.Pointer(answer)))
	_, _, errno := syscall.Syscall(syscall.SYS_IOCTL, node.Fd(), ioctlDeviceQuery, uintptr(unsafe.Pointer(query)))
	return errno == 0
}

// xeMemory asks for a card's memory size, which xe keeps in no file. It needs the right to open
// the render node, and would wake a sleeping card.
func xeMemory(render string) devices.Reading[uint64] {
	node, err := os.Open(string(sysfs.Dev().Sub("dri", render)))
	if err != nil {
		return devices.Reading[uint64]{}
	}
	defer node.Close()
	query, answer := deviceQuery{query: queryMemoryRegions}, new(memoryRegions)
	if !askXe(node, &query, answer) || uintptr(query.size) > unsafe.Sizeof(*answer) || !askXe(node, &query, answer) {
		return devices.Reading[uint64]{}
	}
	var total uint64
	for _, region := range answer.regions {
		if region.class == classVRAM {
			total += region.total
		}
	}
	return devices.KnownIf(total, total > 0)
}
