package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/text"
)

const nothingAssigned = "you have no lease and no default here, so no device is exported"

type envResult struct {
	Version   int               `json:"version"`
	Devices   []string          `json:"devices"`
	Variables map[string]string `json:"variables"`
	Simulated string            `json:"simulated,omitempty"`
}

// printVariables is `devtop env` for programs that are not shells.
func (a *app) printVariables(ctx context.Context, asJSON bool) error {
	system := a.open()
	defer system.Close()
	choice, err := system.Assigned(ctx)
	if err != nil {
		return err
	}
	a.warn(choice.Warnings...)
	if len(choice.Devices)+len(choice.Warnings) == 0 {
		a.warn(nothingAssigned)
	}
	if asJSON {
		result := envResult{1, chosenIDs(choice), map[string]string{}, a.simulated()}
		maps.Copy(result.Variables, choice.Variables)
		return printJSON(a, result)
	}
	if a.demo {
		fmt.Fprintln(a.stdout, "# "+simulatedMark)
	}
	// The values are names and numbers of devices. They have no quotes, which Docker would keep.
	for _, name := range slices.Sorted(maps.Keys(choice.Variables)) {
		fmt.Fprintln(a.stdout, name+"="+text.Clean(choice.Variables[name]))
	}
	return nil
}

func chosenIDs(choice devices.Choice) []string {
	ids := []string{}
	for _, d := range choice.Devices {
		ids = append(ids, d.ID)
	}
	return ids
}
