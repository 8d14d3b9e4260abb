package launch

import "golang.org/x/sys/unix"

func niceness() int {
	nice, _ := unix.Getpriority(unix.PRIO_PROCESS, 0) // it cannot fail for oneself
	return nice
}

// macOS binds no process to cores.
func cores() string   { return "" }
func setCores(string) {}
