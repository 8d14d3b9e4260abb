package stacks

import (
	"errors"
	"net"
	"os/exec"
)

// On macOS only root may read another process, so no Python is ever found.

func start(*exec.Cmd, int, bool) (<-chan struct{}, error) { return nil, errors.ErrUnsupported }

func mayRead(int) bool { return false }

func isOwn(*net.UnixConn) bool { return false }

// Permit does nothing.
func Permit(int) {}
