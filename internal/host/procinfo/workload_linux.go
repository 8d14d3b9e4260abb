package procinfo

import (
	"regexp"
	"strings"
	"sync"
)

type workloadPatterns struct{ container, pod, slurmJob *regexp.Regexp }

var patterns = sync.OnceValue(func() workloadPatterns {
	return workloadPatterns{
		container: regexp.MustCompile(`[/:-]([0-9a-f]{64}|[0-9a-f]{32}-\d{1,10})(?:\.scope)?(?:/|$)`),
		pod:       regexp.MustCompile(`pod([0-9a-f]{8}(?:[-_]?[0-9a-f]{4}){3}[-_]?[0-9a-f]{12})`),
		slurmJob:  regexp.MustCompile(`/(?:job_(\d+)|(s[0-9A-Z]{13}))(?:/|$)`),
	}
})

// workload finds the container, pod and Slurm job in the content of /proc/PID/cgroup.
func workload(cgroups string) (id Identity) {
	for line := range strings.SplitSeq(cgroups, "\n") {
		if m := patterns().container.FindStringSubmatch(line); m != nil && !strings.Contains(line, "-conmon-") {
			id.Container = m[1]
		}
		if m := patterns().pod.FindStringSubmatch(line); m != nil && strings.Contains(line, "kubepods") {
			id.Pod = strings.ReplaceAll(m[1], "_", "-")
		}
		if m := patterns().slurmJob.FindStringSubmatch(line); m != nil && strings.Contains(line, "slurm") {
			id.SlurmJob = m[1] + m[2]
		}
	}
	return id
}
