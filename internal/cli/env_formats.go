package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/machine/local"
)

const nothingAssigned = "you have no lease and no default here, so no device is exported"

type envResult struct {
	Version   int               `json:"version"`
	Devices   []string          `json:"devices"`
	Variables map[string]string `json:"variables"`
	Simulated string            `json:"simulated,omitempty"`
}

// printVariables is `devtop env` for programs that are not shells.
func printVariables(ctx context.Context, p *program, asJSON bool) error {
	system := p.here.System()
	choice, err := system.Assigned(ctx)
	if err != nil {
		return err
	}
	p.warn(choice.Warnings...)
	if len(choice.Devices)+len(choice.Warnings) == 0 {
		p.warn(nothingAssigned)
	}
	if asJSON {
		result := envResult{1, chosenIDs(choice), map[string]string{}, p.here.Mark()}
		maps.Copy(result.Variables, choice.Variables)
		return printJSON(p.stdout, result)
	}
	if p.demo {
		fmt.Fprintln(p.stdout, "# "+local.Simulated)
	}
	// The values are names and numbers of devices. They have no quotes, which Docker would keep.
	for _, name := range slices.Sorted(maps.Keys(choice.Variables)) {
		fmt.Fprintln(p.stdout, name+"="+text.Clean(choice.Variables[name]))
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
