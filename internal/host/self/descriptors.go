package self

import (
	"os"
	"strconv"
	"syscall"
)

// KeepDescriptors keeps the descriptors that this process inherited from its children. Otherwise a
// pipe that its parent closes would stay open, and a lock would last as long as they do.
func KeepDescriptors() error {
	open, err := os.ReadDir("/dev/fd")
	for _, entry := range open {
		if fd, _ := strconv.Atoi(entry.Name()); fd > 2 {
			syscall.CloseOnExec(fd)
		}
	}
	return err
}
