package stacks

import (
	"errors"
	"os"
	"runtime"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

var relayedText = []byte("a frame of Python")

// py-spy hides a relay that fails, by reading /proc itself where no Yama forbids that.
func TestTheRelayReadsItsTargetAndNothingElse(t *testing.T) {
	t.Parallel()
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		listener, err := divertReads()
		if err != nil {
			t.Error(err)
			return
		}
		go relay(listener, os.Getpid(), done)
		read := func(pid int, address uintptr) (string, error) {
			for into := make([]byte, len(relayedText)); ; {
				if _, err := readMemory(pid, address, into); !errors.Is(err, unix.EINTR) {
					return string(into), err
				}
			}
		}
		if got, err := read(os.Getpid(), uintptr(unsafe.Pointer(&relayedText[0]))); got != string(relayedText) {
			t.Errorf("read %q, %v", got, err)
		}
		if _, err := read(os.Getpid(), 0); !errors.Is(err, unix.EFAULT) {
			t.Errorf("at address 0: %v", err)
		}
		if _, err := read(os.Getppid(), 0); !errors.Is(err, unix.EPERM) {
			t.Errorf("of another process: %v", err)
		}
	}()
	<-done
}
