package procinfo

import (
	"regexp"
	"strings"
)

var (
	containerPattern = regexp.MustCompile(`[/:-]([0-9a-f]{64}|[0-9a-f]{32}-\d{1,10})(?:\.scope)?(?:/|$)`)
	podPattern       = regexp.MustCompile(`pod([0-9a-f]{8}(?:[-_]?[0-9a-f]{4}){3}[-_]?[0-9a-f]{12})`)
	slurmPattern     = regexp.MustCompile(`/(?:job_(\d+)|(s[0-9A-Z]{13}))(?:/|$)`)
)

// workload finds the container, pod and Slurm job in the content of /proc/PID/cgroup.
func workload(cgroups string) Identity {
	var id Identity
	for line := range strings.SplitSeq(cgroups, "\n") {
		if m := containerPattern.FindStringSubmatch(line); m != nil && !strings.Contains(line, "-conmon-") {
			id.Container = m[1]
		}
		if m := podPattern.FindStringSubmatch(line); m != nil && strings.Contains(line, "kubepods") {
			id.Pod = strings.ReplaceAll(m[1], "_", "-")
		}
		if m := slurmPattern.FindStringSubmatch(line); m != nil && strings.Contains(line, "slurm") {
			id.SlurmJob = m[1] + m[2]
		}
	}
	return id
}
