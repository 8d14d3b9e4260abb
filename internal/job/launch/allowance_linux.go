package launch

import (
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/devtop/devtop/internal/host/sysfs"
)

func niceness() int {
	priority, _ := unix.Getpriority(unix.PRIO_PROCESS, 0) // it cannot fail for oneself
	return 20 - priority
}

func cores() string {
	status, _ := os.ReadFile("/proc/self/status")
	return strings.TrimSpace(sysfs.ParsePairs(string(status), ":")["Cpus_allowed_list"])
}

func setCores(list string) {
	var set unix.CPUSet
	for _, core := range sysfs.ParseCPUs(list) {
		set.Set(core)
	}
	_ = unix.SchedSetaffinity(0, &set) // with none of those cores left, the job keeps these
}
