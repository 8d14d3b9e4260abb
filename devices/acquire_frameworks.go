package devices

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/naming/mask"
)

// contextBytes is about what a process takes on a GPU outside its framework's pool.
const contextBytes = 640 * units.MiB

// tellFrameworks adds the variables that keep a job within its share. What the user has set stays.
func (s *System) tellFrameworks(variables map[string]string, a *attempt, slots []int) {
	share := a.request.Share
	if share == 0 {
		return
	}
	told := map[string]string{mask.JAXPreallocate: "false", mask.TensorFlowGrowth: "true"}
	if !a.request.usual {
		var largest uint64
		for _, slot := range slots {
			largest = max(largest, a.machine.Slots[slot].Memory)
		}
		pool := share - min(contextBytes, share/2)
		told[mask.CuPyLimit] = strconv.FormatUint(pool, 10)
		if s.env[mask.XLAFraction] == "" { // JAX raises if it has both
			told[mask.JAXFraction] = strconv.FormatFloat(float64(pool)/float64(largest), 'f', 6, 64)
		}
	}
	maps.DeleteFunc(told, func(name, _ string) bool { return s.env[name] != "" })
	maps.Copy(variables, told)
	variables[mask.ToldVariable] = strings.Join(slices.Sorted(maps.Keys(told)), ",")
}
