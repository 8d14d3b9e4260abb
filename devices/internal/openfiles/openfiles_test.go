package openfiles

import (
	"fmt"
	"testing"
	"time"

	bt "github.com/devtop/devtop/internal/dev/backendtest"
)

func TestTheListingFollowsProcesses(t *testing.T) {
	bt.OnTree(t, func(t *testing.T, tree bt.Tree) {
		after := func(pause time.Duration) string {
			time.Sleep(pause)
			return fmt.Sprint(List().Files)
		}
		tree.Open(100, 3, "/dev/null", "")
		bt.Equal(t, "at first", after(0), "[]")
		tree.Open(20, 3, "/dev/accel0", "")
		bt.Equal(t, "with a new process", after(refresh), "[{20 3 /dev/accel0}]")
		tree.Open(100, 4, "/dev/dri/card0", "")
		bt.Equal(t, "once an old one opens a card", after(longestNeglect), "[{20 3 /dev/accel0} {100 4 /dev/dri/card0}]")
		tree.Remove("proc/20")
		tree.Remove("proc/100/fd/4")
		bt.Equal(t, "after an exit and a close", after(refresh), "[]")
		bt.Equal(t, "complete", List().Complete, true)

		tree.Write("proc", bt.Files{"self/ns/pid": "-> pid:[4026532999]"})
		after(refresh)
		bt.Equal(t, "complete in a container", List().Complete, false)
		tree.Remove("proc")
		after(refresh)
		bt.Equal(t, "listed without /proc", List().Listed, false)
	})
}
