package intel

import (
	"encoding/binary"
	"os"
	"testing"
	"unsafe"

	bt "github.com/devtop/devtop/internal/dev/backendtest"
)

func TestXeIsAskedOnceForItsMemorySize(t *testing.T) {
	tree := bt.NewTree(t)
	tree.Remove(tree.Xe(0, "0000:03:00.0") + "/tile0/physical_vram_size_bytes")
	bt.Unknown(t, "from a node that refuses", bt.Reader(t, newBackend())("xpu:0").MemoryTotalBytes)
	bt.Equal(t, "the query's size, as the request's number has it", unsafe.Sizeof(deviceQuery{}), ioctlDeviceQuery>>16&0x3fff)

	// The kernel's bytes: a count, then 88 for each of the host's memory and two tiles'.
	kernel := make([]byte, 8+3*88)
	for i, class := range []byte{0, 1, 1} {
		kernel[8+88*i] = class
		binary.NativeEndian.PutUint64(kernel[16+88*i:], 6<<30)
	}
	calls, original := 0, askXe
	defer func() { askXe = original }()
	askXe = func(_ *os.File, query *deviceQuery, answer *memoryRegions) bool {
		calls++
		copy(unsafe.Slice((*byte)(unsafe.Pointer(answer)), query.size), kernel)
		query.size = uint32(len(kernel))
		return true
	}
	read := bt.Reader(t, newBackend())
	read("xpu:0")
	bt.Is(t, "total", read("xpu:0").MemoryTotalBytes, 12<<30)
	bt.Equal(t, "calls", calls, 2)
}
