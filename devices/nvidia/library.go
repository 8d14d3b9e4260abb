//go:build linux && cgo

package nvidia

import (
	"log/slog"
	"runtime"

	"github.com/ebitengine/purego"
)

// wslLibraries is where WSL2 mounts the driver, which not every distribution tells its loader.
const wslLibraries = "/usr/lib/wsl/lib/"

// library is a shared library. It is never unloaded, since a thread may be stuck inside it.
type library struct {
	handle  uintptr
	callLog *slog.Logger // nil unless calls are timed
}

func loadLibrary(name string) (library, error) {
	lib, err := dlopen(name, 0)
	if err != nil {
		if wsl, wslErr := dlopen(wslLibraries+name, 0); wslErr == nil {
			return wsl, nil
		}
	}
	return lib, err
}

// loadedLibrary returns a library only if the process has it already.
func loadedLibrary(name string) (library, bool) {
	const noLoad = 4 // RTLD_NOLOAD
	lib, err := dlopen(name, noLoad)
	return lib, err == nil
}

func dlopen(name string, flags int) (library, error) {
	runtime.LockOSThread() // the loader keeps the reason for a failure by thread
	defer runtime.UnlockOSThread()
	handle, err := purego.Dlopen(name, purego.RTLD_LAZY|flags)
	return library{handle: handle}, err
}

// function returns the address of a function, or 0 if the library lacks it.
func (l library) function(name string) uintptr {
	runtime.LockOSThread() // as in dlopen
	defer runtime.UnlockOSThread()
	address, _ := purego.Dlsym(l.handle, name)
	return address
}

func (l library) has(name string) bool { return l.function(name) != 0 }

// callC calls a function whose arguments are integers and pointers, and returns its status.
//
//go:uintptrescapes
func callC(function uintptr, args ...uintptr) int32 {
	status, _, _ := purego.SyscallN(function, args...)
	return int32(status)
}
