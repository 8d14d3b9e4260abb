package opencl

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/devtop/devtop/devices/internal/icd"
	"github.com/devtop/devtop/devices/internal/pci"
)

// From Khronos's cl.h and cl_ext.h, and the vendors' extensions.
const (
	errDeviceNotFound   = -1
	errPlatformNotFound = -1001

	typeCPU         = 1 << 1
	typeGPU         = 1 << 2
	typeAccelerator = 1 << 3
	typeAll         = 0xffffffff

	platformVersion = 0x0901
	platformName    = 0x0902

	deviceType           = 0x1000
	deviceVendorID       = 0x1001
	deviceComputeUnits   = 0x1002
	deviceWorkGroupSize  = 0x1004
	deviceClock          = 0x100c
	deviceMaxAllocation  = 0x1010
	deviceGlobalMemory   = 0x101f
	deviceLocalMemory    = 0x1023
	deviceName           = 0x102b
	deviceVendor         = 0x102c
	driverVersion        = 0x102d
	deviceVersion        = 0x102f
	deviceExtensions     = 0x1030
	deviceUnifiedMemory  = 0x1035
	deviceOpenCLCVersion = 0x103d
	deviceUUID           = 0x106a
	deviceBusNVIDIA      = 0x4008
	deviceSlotNVIDIA     = 0x4009
	deviceDomainNVIDIA   = 0x400a
	deviceTopologyAMD    = 0x4037
	devicePCIBusInfo     = 0x410f
	deviceIDIntel        = 0x4251

	topologyPCIeAMD = 1
	maxValueBytes   = 1 << 16
	maxObjects      = 128
)

type infoFunc func(object uintptr, name uint32, size uintptr, value *byte, needed *uintptr) int32

// object is a platform or a device. A query that fails yields the zero value.
type object struct {
	handle uintptr
	info   infoFunc
}

func (o object) bytes(name uint32) []byte {
	var size uintptr
	if o.info(o.handle, name, 0, nil, &size) != 0 || size == 0 || size > maxValueBytes {
		return nil
	}
	value := make([]byte, size)
	if o.info(o.handle, name, size, &value[0], nil) != 0 {
		return nil
	}
	return value
}

func (o object) text(name uint32) string { return icd.Text(o.bytes(name)) }

func (o object) number(name uint32) uint64 {
	switch value := o.bytes(name); len(value) {
	case 4:
		return uint64(binary.NativeEndian.Uint32(value))
	case 8:
		return binary.NativeEndian.Uint64(value)
	}
	return 0
}

func enumerate(library *icd.Library) (listing icd.Listing, err error) {
	var (
		platformIDs              func(room uint32, platforms *uintptr, count *uint32) int32
		deviceIDs                func(platform uintptr, types uint64, room uint32, devices *uintptr, count *uint32) int32
		platformInfo, deviceInfo infoFunc
	)
	library.Bind(&platformIDs, "clGetPlatformIDs")
	library.Bind(&deviceIDs, "clGetDeviceIDs")
	library.Bind(&platformInfo, "clGetPlatformInfo")
	library.Bind(&deviceInfo, "clGetDeviceInfo")
	if err := library.Err(); err != nil {
		return listing, err
	}

	var count uint32
	platforms, handles := make([]uintptr, maxObjects), make([]uintptr, maxObjects)
	if status := platformIDs(maxObjects, &platforms[0], &count); status == errPlatformNotFound {
		return listing, nil
	} else if status != 0 {
		return listing, fmt.Errorf("clGetPlatformIDs returned %d", status)
	}
	for _, handle := range platforms[:min(count, maxObjects)] {
		platform := object{handle, platformInfo}
		listing.Platforms = append(listing.Platforms, platform.text(platformName))
		switch status := deviceIDs(handle, typeAll, maxObjects, &handles[0], &count); status {
		case 0:
			for _, device := range handles[:min(count, maxObjects)] {
				listing.Devices = append(listing.Devices, describe(platform, object{device, deviceInfo}))
			}
		case errDeviceNotFound:
		default:
			err = fmt.Errorf("clGetDeviceIDs returned %d for %s", status, platform.text(platformName))
		}
	}
	return listing, err
}

func describe(platform, device object) icd.Device {
	extensions := strings.Fields(device.text(deviceExtensions))
	d := icd.Device{
		Name: device.text(deviceName), Platform: platform.text(platformName), Driver: device.text(driverVersion),
		Kind: kind(device.number(deviceType)), Integrated: device.number(deviceUnifiedMemory) != 0,
		VendorID: uint32(device.number(deviceVendorID)), Address: address(device, extensions),
		MemoryBytes: device.number(deviceGlobalMemory), Cores: int(device.number(deviceComputeUnits)),
		Properties: map[string]string{
			"vendor": device.text(deviceVendor), "api_version": device.text(deviceVersion),
			"opencl_c_version": device.text(deviceOpenCLCVersion), "platform_version": platform.text(platformVersion),
		},
		Attributes: map[string]int64{
			"compute_units": int64(device.number(deviceComputeUnits)), "clock_max_mhz": int64(device.number(deviceClock)),
			"max_work_group_size": int64(device.number(deviceWorkGroupSize)), "local_memory_bytes": int64(device.number(deviceLocalMemory)),
			"max_allocation_bytes": int64(device.number(deviceMaxAllocation)),
		},
	}
	if slices.Contains(extensions, "cl_khr_device_uuid") {
		copy(d.UUID[:], device.bytes(deviceUUID))
	}
	if slices.Contains(extensions, "cl_intel_device_attribute_query") {
		d.DeviceID = uint32(device.number(deviceIDIntel))
	}
	return d
}

func kind(types uint64) icd.Kind {
	switch {
	case types&typeCPU != 0: // simulators claim every type
		return icd.CPU
	case types&typeGPU != 0:
		return icd.GPU
	case types&typeAccelerator != 0:
		return icd.Accelerator
	}
	return icd.Other
}

func address(device object, extensions []string) string {
	word := func(value []byte, i int) uint64 { return uint64(binary.NativeEndian.Uint32(value[4*i:])) }
	if slices.Contains(extensions, "cl_khr_pci_bus_info") {
		if info := device.bytes(devicePCIBusInfo); len(info) == 16 {
			return pci.Address(word(info, 0), word(info, 1)&0xff, word(info, 2), word(info, 3))
		}
	}
	if slices.Contains(extensions, "cl_amd_device_attribute_query") {
		// Read as bytes, since the fields are signed chars and buses go up to 255. It has no domain.
		if topology := device.bytes(deviceTopologyAMD); len(topology) == 24 && word(topology, 0) == topologyPCIeAMD {
			return fmt.Sprintf("%02x:%02x.%x", topology[21], topology[22], topology[23])
		}
	}
	if slices.Contains(extensions, "cl_nv_device_attribute_query") && device.bytes(deviceBusNVIDIA) != nil {
		slot := device.number(deviceSlotNVIDIA)
		return pci.Address(device.number(deviceDomainNVIDIA), device.number(deviceBusNVIDIA), slot>>3, slot&7)
	}
	return ""
}
