package procinfo

// Kin is a process's place among the others.
type Kin struct {
	Parent int
	Birth  uint64
}
