package devices

// NewCPUBackend lets the contract suite reach the built-in back end.
func NewCPUBackend() Backend { return &cpuBackend{} }

// ObeyLimits makes the limits bind s even if the tests run as root.
func (s *System) ObeyLimits() { s.unlimited = false }
