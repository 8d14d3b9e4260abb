package supervisor

import (
	"math"
	"strconv"
	"strings"

	"github.com/devtop/devtop/internal/host/procinfo"
	"github.com/devtop/devtop/internal/host/self"
	"github.com/devtop/devtop/internal/job/tree"
)

const (
	// TokenVariable marks a `devtop run` that another host started, so that the same host can end it.
	TokenVariable = "DEVTOP_JOB_TOKEN"
	// EndArgument and then the token make devtop call [EndByToken].
	EndArgument = "end-remote-run"
)

// EndByToken cancels the user's `devtop run` with that token, whether it waits or runs.
func EndByToken(token string) error {
	family, err := procinfo.ReadFamily()
	job, oldest := tree.Tree{Mark: TokenVariable + "=" + token}, uint64(math.MaxUint64)
	for pid := range family.Kin {
		if !procinfo.StartedWith(pid, job.Mark) {
			continue
		}
		if title := procinfo.Title(pid); title == string(self.Supervisor) {
			// A job that retitles itself loses its environment, but its supervisor names it.
			p, _ := procinfo.Find(pid)
			pid, _ = strconv.Atoi(strings.TrimPrefix(p.Command, title+" "))
		} else if tree.IsHelper(pid) {
			continue
		}
		if kin, found := family.Kin[pid]; found && (kin.Birth < oldest || kin.Birth == oldest && pid < job.Root.PID) {
			job.Root, oldest = tree.Local(pid, kin.Birth), kin.Birth
		}
	}
	if job.Root.PID == 0 {
		return err
	}
	return job.End(GraceOf(job))
}
