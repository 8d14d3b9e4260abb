package openfiles

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/devtop/devtop/internal/host/sysfs"
)

// HiddenBy names what keeps this process from the device file /dev/dir/name, or returns "".
// It does not open the file, which would wake the device or take its only seat.
func HiddenBy(dir, name string) string {
	// With no such directory at all, nothing can run and there is no numbering to correct.
	if !sysfs.Dev().Has(dir) {
		return ""
	}
	switch err := unix.Access(string(sysfs.Dev().Sub(dir, name)), unix.R_OK|unix.W_OK); {
	case errors.Is(err, unix.ENOENT):
		return "the lack of /dev/" + dir + "/" + name
	case errors.Is(err, unix.EPERM):
		return "the device cgroup"
	}
	return ""
}
