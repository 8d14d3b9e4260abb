package naming

// Names in a sample's Labels. The back end that writes one and the rule that reads it share these spellings.
const (
	ComputeMode     = "compute_mode"
	MIGMode         = "mig_mode"
	PersistenceMode = "persistence_mode"
	// MPS is Enabled where NVIDIA's Multi-Process Service runs.
	MPS = "mps"
)

// Values of MIGMode, PersistenceMode and MPS.
const (
	Enabled  = "enabled"
	Disabled = "disabled"
)

// Values of ComputeMode.
const (
	ComputeDefault          = "default"
	ComputeExclusiveThread  = "exclusive thread"
	ComputeProhibited       = "prohibited"
	ComputeExclusiveProcess = "exclusive process"
)

// Names in a sample's Labels that explain its health.
const (
	RowRemapping   = "row_remapping"
	Fabric         = "fabric"
	RecoveryAction = "recovery_action"
	// NotedXid is the Xid whose note keeps jobs off the GPU.
	NotedXid = "noted_xid"
)

// Values of RowRemapping and Fabric.
const (
	OK      = "ok"
	Pending = "pending"
	Failed  = "failed"
)

// UUID is the name, in Properties, of the UUID of a GPU whose key is its PCI address.
const UUID = "uuid"
