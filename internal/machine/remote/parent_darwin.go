package remote

import "syscall"

// endWithParent asks for nothing, as macOS has no such signal.
func endWithParent() *syscall.SysProcAttr { return nil }
