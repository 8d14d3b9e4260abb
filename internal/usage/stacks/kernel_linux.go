package stacks

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// start runs py-spy in a group of its own. The channel is closed when it has ended. How it ended
// is not known, as a supervisor collects any child.
func start(cmd *exec.Cmd, target int, relayed bool) (<-chan struct{}, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	started, exited := make(chan error), make(chan struct{})
	go func() {
		defer close(exited)
		runtime.LockOSThread() // for good: Pdeathsig and the relay's filter both belong to the thread
		if relayed {
			if listener, err := divertReads(); err == nil { // else py-spy tries by itself, and says what it meets
				go relay(listener, target, exited)
			}
		}
		err := cmd.Start()
		if started <- err; err == nil {
			_ = cmd.Wait()
		}
	}()
	return exited, <-started
}

// mayRead reports whether the kernel lets this process read another's memory. It reads none: nothing is at address 0.
func mayRead(pid int) bool {
	_, err := readMemory(pid, 0, make([]byte, 1))
	return !errors.Is(err, unix.EPERM)
}

// isOwn reports whether the far end is a process of this user.
func isOwn(conn *net.UnixConn) (own bool) {
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			peer, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
			own = err == nil && int(peer.Uid) == os.Geteuid()
		})
	}
	return own
}

// Permit lets a supervisor that is no ancestor read this process under Yama. That outlasts an exec
// only from the main thread: Yama marks that thread, and an exec from another one ends it.
func Permit(supervisor int) {
	_ = unix.Prctl(unix.PR_SET_PTRACER, uintptr(supervisor), 0, 0, 0) // it fails where there is no Yama
}
