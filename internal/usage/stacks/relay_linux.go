package stacks

import (
	"encoding/binary"
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Yama lets a supervisor read all processes below it, but not the py-spy that it starts, which is
// no ancestor of theirs. So the kernel hands py-spy's reads to the supervisor: see seccomp_unotify(2).

const (
	maxReadBytes = 64 << 20 // py-spy may search a whole data segment for the interpreter
	relayPollMS  = 100
)

// notification and response are the kernel's seccomp_notif and seccomp_notif_resp.
type notification struct {
	id     uint64
	thread uint32
	_      [5]uint32
	args   [6]uint64
}

type response struct {
	id    uint64
	value int64
	errno int32
	_     uint32
}

// divertReads makes process_vm_readv wait for an answer on the descriptor that it returns. That
// holds for the calling thread and all that it starts, and cannot be undone.
func divertReads() (listener int, err error) {
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // the call's number
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_PROCESS_VM_READV, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_USER_NOTIF},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return 0, err
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return 0, errno
	}
	return int(fd), nil
}

// relay answers reads of the target, and of no other process, until done is closed.
func relay(listener, target int, done <-chan struct{}) {
	defer unix.Close(listener)
	for {
		select {
		case <-done:
			return
		default:
		}
		var n notification
		waiting := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		if _, _ = unix.Poll(waiting, relayPollMS); waiting[0].Revents&unix.POLLIN == 0 || !ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, &n) {
			continue
		}
		count, err := n.read(listener, target)
		r := response{id: n.id, value: int64(count)}
		if errno, failed := errors.AsType[unix.Errno](err); failed {
			r = response{id: n.id, errno: -int32(errno)}
		}
		ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_SEND, &r) // it fails if py-spy has been interrupted
	}
}

// read does what process_vm_readv(pid, local, 1, remote, 1, 0) would have done.
func (n *notification) read(listener, target int) (int, error) {
	if int(int32(n.args[0])) != target || n.args[2] != 1 || n.args[4] != 1 {
		return 0, unix.EPERM
	}
	local, localErr := n.vector(n.args[1])
	remote, remoteErr := n.vector(n.args[3])
	size := min(local.Len, remote.Len)
	if localErr != nil || remoteErr != nil || size < 0 || size > maxReadBytes {
		return 0, unix.EFAULT
	}
	data := make([]byte, size)
	count, err := readMemory(target, remote.Base, data)
	if err != nil || count == 0 {
		return 0, err
	}
	if !ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_ID_VALID, &n.id) { // only a caller that still waits may be written to
		return 0, unix.EINTR
	}
	return unix.ProcessVMWritev(int(n.thread), vectorOf(data[:count]), []unix.RemoteIovec{{Base: local.Base, Len: count}}, 0)
}

// vector reads an iovec of the caller's.
func (n *notification) vector(address uint64) (unix.RemoteIovec, error) {
	var raw [16]byte
	_, err := readMemory(int(n.thread), uintptr(address), raw[:])
	return unix.RemoteIovec{Base: uintptr(binary.NativeEndian.Uint64(raw[:8])), Len: int(binary.NativeEndian.Uint64(raw[8:]))}, err
}

func readMemory(pid int, address uintptr, into []byte) (int, error) {
	return unix.ProcessVMReadv(pid, vectorOf(into), []unix.RemoteIovec{{Base: address, Len: len(into)}}, 0)
}

func vectorOf(data []byte) []unix.Iovec {
	vector := unix.Iovec{Base: unsafe.SliceData(data)}
	vector.SetLen(len(data))
	return []unix.Iovec{vector}
}

func ioctl[T any](fd int, request uintptr, argument *T) (ok bool) {
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(unsafe.Pointer(argument)))
	return errno == 0
}
