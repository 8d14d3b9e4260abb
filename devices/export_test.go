package devices

// NewCPUBackend lets the contract suite reach the built-in back end.
func NewCPUBackend() Backend { return &cpuBackend{} }
