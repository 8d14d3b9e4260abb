package mask

import (
	"slices"
	"strings"
)

// Apptainer and Singularity put a variable with their prefix into the container, even with --cleanenv.
// Apptainer reads both, and is silent about the older prefix only if the two agree.
var containerPrefixes = []string{"APPTAINERENV_", "SINGULARITYENV_"}

// numbering lists the variables that say what the numbers in a mask mean.
var numbering = []string{
	cudaOrder, "ZE_FLAT_DEVICE_HIERARCHY", "ZE_ENABLE_PCI_ID_DEVICE_ORDER", "TPU_HOST_BOUNDS", "TPU_CHIPS_PER_HOST_BOUNDS",
}

// ForContainers returns the variables that carry a job's masks into a container. That includes
// the masks that it inherits, since an exported one may count within them.
func ForContainers(inherited, exported Env) Env {
	copies := Env{}
	for _, env := range []Env{inherited, exported} {
		for _, copied := range ContainerVariables() {
			_, name, _ := strings.Cut(copied, "_")
			if value, set := env[name]; set {
				copies[copied] = value
			}
		}
	}
	return copies
}

// ContainerVariables lists all that [ForContainers] may set.
func ContainerVariables() (names []string) {
	for _, name := range slices.Concat(Variables(), numbering) {
		for _, prefix := range containerPrefixes {
			names = append(names, prefix+name)
		}
	}
	return names
}
