package vulkan

import "unsafe"

// From Khronos's vulkan_core.h, as laid out on 64-bit machines.
const (
	success                 = 0
	incomplete              = 5
	errInitializationFailed = -3
	errIncompatibleDriver   = -9

	version11 = 1<<22 | 1<<12
	version12 = 1<<22 | 2<<12

	typeIntegratedGPU = 1
	typeDiscreteGPU   = 2
	typeVirtualGPU    = 3
	typeCPU           = 4

	enumeratePortability = 1
	heapDeviceLocal      = 1

	structApplicationInfo    = 0
	structInstanceCreateInfo = 1
	structProperties2        = 1000059001
	structIDProperties       = 1000071004
	structSubgroupProperties = 1000094000
	structDriverProperties   = 1000196000
	structPCIBusInfo         = 1000212000
)

// header starts each structure that can be chained.
type header struct {
	kind uint32
	next *header
}

type applicationInfo struct {
	header
	_          *byte // the application's name and version
	_          uint32
	_          *byte // the engine's
	_          uint32
	apiVersion uint32
}

type instanceCreateInfo struct {
	header
	flags          uint32
	application    *applicationInfo
	_              uint32 // layers
	_              unsafe.Pointer
	extensionCount uint32
	extensions     **byte
}

type extension struct {
	name [256]byte
	_    uint32
}

type limits struct {
	_                    [27]uint64
	sharedMemoryBytes    uint32
	_                    [3]uint32
	workGroupInvocations uint32
	_                    [268]byte
}

type properties struct {
	header
	apiVersion, driverVersion uint32
	vendorID, deviceID        uint32
	deviceType                uint32
	name                      [256]byte
	_                         [16]byte
	limits                    limits
	_                         [5]uint32
}

type idProperties struct {
	header
	uuid [16]byte
	_    [32]byte
}

type subgroupProperties struct {
	header
	size uint32
	_    [3]uint32
}

type driverProperties struct {
	header
	_          uint32
	name, info [256]byte
	_          [4]byte
}

type pciBusInfo struct {
	header
	domain, bus, slot, function uint32
}

type memoryProperties struct {
	_         [65]uint32 // types
	heapCount uint32
	heaps     [16]struct {
		size  uint64
		flags uint32
	}
}
