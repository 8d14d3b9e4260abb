package tree

import "golang.org/x/sys/unix"

// AdoptOrphans makes this process the parent of each descendant whose own parent ends, so that
// none can leave its tree. The caller must collect them.
func AdoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }
