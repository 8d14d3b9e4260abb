// Package label names the labels and properties of a device that a decision depends on, so that
// the back end that writes one and the rule that reads it cannot differ in spelling.
package label

// Names in a sample's Labels.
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

// UUID is the name, in Properties, of the UUID of a GPU whose key is its PCI address.
const UUID = "uuid"
