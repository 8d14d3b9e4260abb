package procinfo

import (
	"regexp"
	"strings"
	"sync"
)

type workloadPatterns struct{ container, pod, slurm *regexp.Regexp }

var patterns = sync.OnceValue(func() workloadPatterns {
	return workloadPatterns{
		container: regexp.MustCompile(`[/:-]([0-9a-f]{64}|[0-9a-f]{32}-\d{1,10})(?:\.scope)?(?:/|$)`),
		pod:       regexp.MustCompile(`pod([0-9a-f]{8}(?:[-_]?[0-9a-f]{4}){3}[-_]?[0-9a-f]{12})`),
		slurm:     regexp.MustCompile(`/(?:job_(\d+)|(s[0-9A-Z]{13}))(?:/|$)`),
	}
})

// workload finds the container, pod and Slurm job in the content of /proc/PID/cgroup.
func workload(cgroups string) Identity {
	var id Identity
	for line := range strings.SplitSeq(cgroups, "\n") {
		if len(line) > 64 && !strings.Contains(line, "-conmon-") {
			if m := patterns().container.FindStringSubmatch(line); m != nil {
				id.Container = strings.Clone(m[1])
			}
		}
		if strings.Contains(line, "kubepods") {
			if m := patterns().pod.FindStringSubmatch(line); m != nil {
				id.Pod = strings.Clone(strings.ReplaceAll(m[1], "_", "-"))
			}
		}
		if strings.Contains(line, "slurm") {
			if m := patterns().slurm.FindStringSubmatch(line); m != nil {
				id.SlurmJob = strings.Clone(m[1] + m[2])
			}
		}
	}
	return id
}
