package mask

import (
	"cmp"
	"strconv"
)

// The device properties through which a back end tells the masks what they need.
const (
	PropertyROCmUUID    = "rocm_uuid"
	PropertyModule      = "module_id"
	PropertyTiles       = "tiles"
	PropertyMIGInstance = "mig_instance"
	// PropertyHiddenBy names what keeps the vendor's runtime from a device, such as "the device cgroup".
	PropertyHiddenBy = "hidden_by"
)

// Device is what the masks need to know about one device.
type Device struct {
	Type       string // cuda, hip, xpu, hpu, xla, ve
	Index      int
	UUID       string // the runtime's name for it, if any
	Parent     string // the UUID of the GPU, for a MIG instance
	Address    string // on the PCI bus
	Integrated bool
	Model      string // empty if unknown
	// Uncounted says that CUDA may pass over it, which shifts the numbers of the GPUs after it.
	Uncounted bool
	// Remaps says that because of it, any number may mean another GPU to CUDA than to NVML.
	Remaps bool

	Path     string // a MIG instance's "gi/ci"
	Module   string // a Gaudi's module id
	Tiles    int    // of an Intel GPU that has several
	HiddenBy string
}

// Describe returns d with what its back end put in its properties.
func Describe(d Device, properties map[string]string) Device {
	d.UUID = cmp.Or(properties[PropertyROCmUUID], d.UUID)
	d.Path = properties[PropertyMIGInstance]
	d.Module = properties[PropertyModule]
	d.HiddenBy = properties[PropertyHiddenBy]
	d.Tiles, _ = strconv.Atoi(properties[PropertyTiles]) // 0 if it has only one
	return d
}
