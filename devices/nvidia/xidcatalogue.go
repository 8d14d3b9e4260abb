//go:build linux && cgo

package nvidia

import (
	"cmp"
	"fmt"
	"time"

	"github.com/devtop/devtop/internal/claim/lockfile"
)

// xid is the number of an error that the driver reports.
type xid uint64

// remedy is the first action that NVIDIA's Xid catalogue asks for.
type remedy int

const (
	noRemedy remedy = iota
	restartProgram
	resetGPU
	// investigate covers what the catalogue leaves to details that NVML does not give, or does not list.
	investigate
)

// investigateFor is short, because a lasting fault also shows as a recovery action or comes again.
const investigateFor = 10 * time.Minute

func (x xid) remedy() remedy {
	switch x {
	case 8, 11, 13, 25, 31, 32, 39, 40, 41, 60, 68, 69, 70, 71, 72, 75, 76, 77, 80, 82, 83, 84, 85, 86, 88, 89, 94,
		96, 97, 98, 99, 100, 101, 102, 103, 104, 105, 126, 127, 128, 129, 130, 131, 132, 133, 134, 135, 139:
		return restartProgram
	case 14, 37, 38, 43, 44, 63, 66, 67, 92, 93, 106, 107, 108, 121, 137, 141, 152, 153, 157, 160, 161,
		45, 154, 171, 172: // these four only follow another, which decides
		return noRemedy
	case 46, 62, 64, 79, 95, 109, 110, 119, 120, 136, 140, 143, 151, 155, 156, 158,
		48, 74: // their own procedures mostly end in a reset
		return resetGPU
	}
	return investigate
}

// keepsJobsOff is for how long after it the GPU is degraded, unless it is reset.
func (x xid) keepsJobsOff() time.Duration {
	switch x.remedy() {
	case resetGPU:
		return lockfile.MaxXidAge
	case investigate:
		return investigateFor
	}
	return 0
}

func (x xid) meaning() string {
	return map[xid]string{
		43: "a program's fault", 45: "a program was stopped", 46: "stopped processing", 48: "uncorrected ECC error",
		54: "power cable not connected", 62: "microcontroller halted", 63: "row remapping pending", 64: "row remapping failed",
		74: "NVLink error", 79: "fell off the bus", 94: "ECC error in one program", 95: "uncorrected ECC error",
		109: "context switch timeout", 119: "GSP timeout", 120: "GSP error", 140: "uncorrected ECC error",
		154: "recovery action changed",
	}[x]
}

func (x xid) String() string {
	meaning := "see dmesg"
	if x.remedy() == restartProgram {
		meaning = "a program's fault"
	}
	return fmt.Sprintf("Xid %d (%s)", uint64(x), cmp.Or(x.meaning(), meaning))
}
