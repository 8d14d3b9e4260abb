package procinfo

// Kin is a process's place among the others.
type Kin struct {
	Parent int
	Birth  uint64
}

// RunnerTitle is the name of the runner of submitted jobs.
const RunnerTitle = "devtop-runner"
