package vulkan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/devtop/devtop/devices/internal/icd"
	"github.com/devtop/devtop/devices/internal/pci"
)

const (
	maxDevices    = 128
	maxExtensions = 1024
)

type loader struct {
	instanceExtensions func(layer *byte, count *uint32, extensions *extension) int32
	createInstance     func(info *instanceCreateInfo, allocator uintptr, instance *uintptr) int32
	physicalDevices    func(instance uintptr, count *uint32, devices *uintptr) int32
	deviceExtensions   func(device uintptr, layer *byte, count *uint32, extensions *extension) int32
	properties         func(device uintptr, properties *properties)
	memory             func(device uintptr, memory *memoryProperties)
}

func enumerate(library *icd.Library) (listing icd.Listing, err error) {
	var vk loader
	library.Bind(&vk.instanceExtensions, "vkEnumerateInstanceExtensionProperties")
	library.Bind(&vk.createInstance, "vkCreateInstance")
	library.Bind(&vk.physicalDevices, "vkEnumeratePhysicalDevices")
	library.Bind(&vk.deviceExtensions, "vkEnumerateDeviceExtensionProperties")
	library.Bind(&vk.properties, "vkGetPhysicalDeviceProperties2")
	library.Bind(&vk.memory, "vkGetPhysicalDeviceMemoryProperties")
	if err := library.Err(); err != nil {
		return listing, err
	}

	var instance uintptr
	if status := vk.createInstance(vk.instanceInfo(), 0, &instance); status == errIncompatibleDriver {
		return listing, nil
	} else if status != success {
		return listing, fmt.Errorf("vkCreateInstance returned %d", status)
	}
	count, handles := uint32(maxDevices), make([]uintptr, maxDevices)
	if status := vk.physicalDevices(instance, &count, &handles[0]); status == errInitializationFailed {
		return listing, nil // the loader's word for drivers that have no device
	} else if status != success && status != incomplete {
		return listing, fmt.Errorf("vkEnumeratePhysicalDevices returned %d", status)
	}
	for _, handle := range handles[:min(count, maxDevices)] {
		d := vk.describe(handle)
		listing.Devices = append(listing.Devices, d)
		if d.Platform != "" && !slices.Contains(listing.Platforms, d.Platform) {
			listing.Platforms = append(listing.Platforms, d.Platform)
		}
	}
	return listing, nil
}

func (vk loader) instanceInfo() *instanceCreateInfo {
	info := &instanceCreateInfo{
		header:      header{kind: structInstanceCreateInfo},
		application: &applicationInfo{header: header{kind: structApplicationInfo}, apiVersion: version12},
	}
	const portability = "VK_KHR_portability_enumeration" // without it, MoltenVK stays hidden
	offered := extensionNames(func(count *uint32, into *extension) int32 { return vk.instanceExtensions(nil, count, into) })
	if slices.Contains(offered, portability) {
		name := &[]byte(portability + "\x00")[0]
		info.flags = enumeratePortability
		info.extensionCount = 1
		info.extensions = &name
	}
	return info
}

func extensionNames(list func(count *uint32, into *extension) int32) []string {
	count, extensions := uint32(maxExtensions), make([]extension, maxExtensions)
	if list(&count, &extensions[0]) < success {
		return nil
	}
	var names []string
	for _, e := range extensions[:min(count, maxExtensions)] {
		names = append(names, icd.Text(e.name[:]))
	}
	return names
}

func (vk loader) describe(device uintptr) icd.Device {
	extensions := extensionNames(func(count *uint32, into *extension) int32 { return vk.deviceExtensions(device, nil, count, into) })
	p := &properties{header: header{kind: structProperties2}}
	vk.properties(device, p)

	// A driver may be asked only for the structures that it knows.
	var (
		ids      idProperties
		subgroup subgroupProperties
		driver   driverProperties
		bus      pciBusInfo
	)
	chain := func(h *header, kind uint32, known bool) {
		if known {
			h.kind = kind
			h.next = p.next
			p.next = h
		}
	}
	onBus := slices.Contains(extensions, "VK_EXT_pci_bus_info")
	chain(&ids.header, structIDProperties, p.apiVersion >= version11)
	chain(&subgroup.header, structSubgroupProperties, p.apiVersion >= version11)
	chain(&driver.header, structDriverProperties, p.apiVersion >= version12 || slices.Contains(extensions, "VK_KHR_driver_properties"))
	chain(&bus.header, structPCIBusInfo, onBus)
	vk.properties(device, p)

	d := icd.Device{
		Name: icd.Text(p.name[:]), Platform: icd.Text(driver.name[:]), Driver: cmp.Or(icd.Text(driver.info[:]), version(p.driverVersion)),
		Kind: kind(p.deviceType), Integrated: p.deviceType == typeIntegratedGPU,
		VendorID: p.vendorID, DeviceID: p.deviceID, UUID: ids.uuid, MemoryBytes: vk.localMemory(device),
		Properties: map[string]string{"api_version": version(p.apiVersion)},
		Attributes: map[string]int64{
			"subgroup_size": int64(subgroup.size), "max_work_group_size": int64(p.limits.workGroupInvocations),
			"local_memory_bytes": int64(p.limits.sharedMemoryBytes),
		},
	}
	if onBus {
		d.Address = pci.Address(uint64(bus.domain), uint64(bus.bus), uint64(bus.slot), uint64(bus.function))
	}
	return d
}

// localMemory is the largest heap on the device. A smaller one is often a window into it.
func (vk loader) localMemory(device uintptr) (bytes uint64) {
	memory := &memoryProperties{}
	vk.memory(device, memory)
	for _, heap := range memory.heaps[:min(int(memory.heapCount), len(memory.heaps))] {
		if heap.flags&heapDeviceLocal != 0 {
			bytes = max(bytes, heap.size)
		}
	}
	return bytes
}

func kind(deviceType uint32) icd.Kind {
	switch deviceType {
	case typeIntegratedGPU, typeDiscreteGPU, typeVirtualGPU:
		return icd.GPU
	case typeCPU:
		return icd.CPU
	}
	return icd.Other
}

func version(packed uint32) string {
	return fmt.Sprintf("%d.%d.%d", packed>>22, packed>>12&0x3ff, packed&0xfff)
}
