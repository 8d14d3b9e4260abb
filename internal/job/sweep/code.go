package sweep

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/devtop/devtop/internal/job/code"
	"github.com/devtop/devtop/internal/job/store"
)

// CodeOf returns enough of the jobs of one submission to tell which files they name. The file may be nil.
// Its jobs with the same values make one text, so that a long set-up is not read again for each.
func CodeOf(file *store.File, jobs []store.Command) (commands []code.Command) {
	together := map[string][]store.Command{}
	for _, c := range jobs {
		if file == nil {
			commands = append(commands, code.Command{Args: c.Argv()})
		} else {
			values := fmt.Sprintf("%q", c.Params)
			together[values] = append(together[values], c)
		}
	}
	for _, values := range slices.Sorted(maps.Keys(together)) {
		var script strings.Builder
		step := 0
		for _, c := range together[values] {
			for ; step < min(c.Setup, len(file.Setup)); step++ {
				script.WriteString(fill(file.Setup[step].Script, c.Params, true) + "\n")
			}
			script.WriteString("( " + c.Script + "\n)\n")
		}
		commands = append(commands, code.Command{Text: script.String(), Path: string(file.Path)})
	}
	return commands
}
