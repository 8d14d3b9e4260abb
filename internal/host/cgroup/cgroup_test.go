package cgroup_test

import (
	"testing"

	bt "github.com/devtop/devtop/internal/dev/backendtest"
	"github.com/devtop/devtop/internal/host/cgroup"
)

// Each layout allows 2 CPUs and 4096 bytes, of which 1000 are used.
func TestLayouts(t *testing.T) {
	type layout struct{ groups, mounts, cpu, memory string }
	v1 := [2]bt.Files{
		{"cpu.cfs_quota_us": "200000", "cpu.cfs_period_us": "100000"},
		{"memory.limit_in_bytes": "4096", "memory.usage_in_bytes": "4000", "memory.stat": "inactive_file 5\ntotal_inactive_file 3000"},
	}
	v2 := [2]bt.Files{{"cpu.max": "200000 100000"}, {"memory.max": "4096", "memory.current": "4000", "memory.stat": "active_file 9\ninactive_file 3000"}}
	for name, c := range map[string]struct {
		layout
		files [2]bt.Files
		more  bt.Files
	}{
		"v2":                {layout{"0::/a/b", "", "a", "a/b"}, v2, nil},
		"v2 in a namespace": {layout{"0::/", "1 1 0:1 / /sys/fs/cgroup ro - cgroup2 cgroup rw", "", ""}, v2, nil},
		"a step with its job's limit": {layout{"0::/job/step", "", "job", "job"}, v2,
			bt.Files{"job/step/memory.max": "4096", "job/step/memory.current": "7"}},
		"v2 beside v1":                        {layout{"1:name=systemd:/a\n0::/a", "1 1 0:1 / /sys/fs/cgroup/unified rw shared:5 - cgroup2 none rw", "unified/a", "unified/a"}, v2, nil},
		"v2 mounted from a container's group": {layout{`0::/a\x2db/c/in`, `1 1 0:1 /a\134x2db/c /sys/fs/cgroup ro - cgroup2 cgroup rw`, "in", "in"}, v2, nil},
		"RHEL 7":                              {layout{"4:cpuacct,cpu:/a\n3:memory:/a", "", "cpu,cpuacct/a", "memory/a"}, v1, nil},
		"Docker on v1":                        {layout{"4:cpu,cpuacct:/docker/c\n3:memory:/docker/c\n0::/", "", "cpu", "memory"}, v1, nil},
		"mounted together":                    {layout{"2:cpu,memory:/a", "1 1 0:1 / /sys/fs/cgroup/all rw - cgroup none rw,cpu,memory", "all/a", "all/a"}, v1, nil},
		"an ancestor out of sight": {layout{"4:cpu:/ecs/task/c\n3:memory:/ecs/task/c", "", "cpu", "memory"}, v1, bt.Files{
			"memory/memory.limit_in_bytes": "9223372036854771712", "memory/memory.stat": "hierarchical_memory_limit 4096\ntotal_inactive_file 3000",
		}},
		"an ancestor that does not count its children": {layout{"4:cpu:/a\n3:memory:/a/b", "", "cpu/a", "memory/a/b"}, v1,
			bt.Files{"memory/a/memory.limit_in_bytes": "1024", "memory/a/memory.use_hierarchy": "0"}},
	} {
		t.Run(name, func(t *testing.T) {
			tree := bt.NewTree(t)
			tree.Write("proc/self", bt.Files{"cgroup": c.groups, "mountinfo": c.mounts})
			tree.Write("sys/fs/cgroup/"+c.cpu, c.files[0])
			tree.Write("sys/fs/cgroup/"+c.memory, c.files[1])
			tree.Write("sys/fs/cgroup", c.more)
			limits := cgroup.Read()
			if used, _ := limits.MemoryUsed(); limits.CPUs != 2 || limits.MemoryBytes != 4096 || used != 1000 {
				t.Errorf("got %+v, with %d used", limits, used)
			}
		})
	}
}

func TestAGroupOutsideTheNamespaceHasNoneOfItsLimits(t *testing.T) {
	tree := bt.NewTree(t)
	tree.Write("", bt.Files{"proc/self/cgroup": "0::/../other", "sys/fs/cgroup/memory.max": "4096"})
	bt.Equal(t, "limit", cgroup.Read().MemoryBytes, 0)
}
