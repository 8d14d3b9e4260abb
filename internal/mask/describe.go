package mask

// The device properties through which a back end tells the masks what they need.
const (
	PropertyROCmUUID    = "rocm_uuid"
	PropertyModule      = "module_id"
	PropertyTiles       = "tiles"
	PropertyUnreachable = "unreachable" // why the vendor's runtime cannot open the device
)
