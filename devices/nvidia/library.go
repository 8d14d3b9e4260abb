//go:build linux && cgo

package nvidia

/*
#cgo LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdlib.h>

// dlerror is per thread, so it is read in the same call from Go.
static void *open_library(const char *name, int flags, const char **reason) {
	void *handle = dlopen(name, flags);
	*reason = handle ? NULL : dlerror();
	return handle;
}
*/
import "C"

import (
	"errors"
	"log/slog"
	"runtime"
	"unsafe"
)

// wslLibraries is where WSL2 mounts the driver, which not every distribution tells its loader.
const wslLibraries = "/usr/lib/wsl/lib/"

// library is a shared library. It is never unloaded, since a thread may be stuck inside it.
type library struct {
	handle  unsafe.Pointer
	callLog *slog.Logger // nil unless calls are timed
}

func loadLibrary(name string) (library, error) {
	lib, err := dlopen(name, C.RTLD_LAZY)
	if err != nil {
		if wsl, wslErr := dlopen(wslLibraries+name, C.RTLD_LAZY); wslErr == nil {
			return wsl, nil
		}
	}
	return lib, err
}

// loadedLibrary returns a library only if the process has it already.
func loadedLibrary(name string) (library, bool) {
	lib, err := dlopen(name, C.RTLD_LAZY|C.RTLD_NOLOAD)
	return lib, err == nil
}

func dlopen(name string, flags C.int) (library, error) {
	runtime.LockOSThread() // the reason lives until this thread's next call to the loader
	defer runtime.UnlockOSThread()
	path := C.CString(name)
	defer C.free(unsafe.Pointer(path))
	var reason *C.char
	if handle := C.open_library(path, flags, &reason); handle != nil { //nolint:gocritic // about the code that cgo generates
		return library{handle: handle}, nil
	}
	return library{}, errors.New(C.GoString(reason))
}

// function returns the first of the named functions that the library has, or nil.
func (l library) function(names ...string) unsafe.Pointer {
	for _, name := range names {
		symbol := C.CString(name)
		address := C.dlsym(l.handle, symbol)
		C.free(unsafe.Pointer(symbol))
		if address != nil {
			return address
		}
	}
	return nil
}

func (l library) has(name string) bool { return l.function(name) != nil }
