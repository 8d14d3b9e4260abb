package procinfo

// Kin is a process's place among the others.
type Kin struct {
	Parent int
	Birth  uint64
}

// The names of the runner of submitted jobs, and of each running job's parent.
const (
	RunnerTitle = "devtop-runner"
	ParentTitle = "devtop-job"
)
