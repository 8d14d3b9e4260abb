package cli

import (
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/cli/table"
)

type queueResult struct {
	Version   int              `json:"version"`
	Host      string           `json:"host"`
	Time      time.Time        `json:"time"`
	Simulated string           `json:"simulated,omitempty"`
	Holders   []devices.Claim  `json:"holders"`
	Waiters   []devices.Waiter `json:"waiters"`
}

func (a *app) queueCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "queue",
		Short:   "Show who holds devices and who is waiting",
		Example: "  devtop queue\n  devtop queue --json | jq '.waiters | length'",
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			system := a.open()
			defer system.Close()
			s, err := system.Look(cmd.Context(), devices.View{})
			if err != nil {
				return err
			}
			if err := a.reportProblems(false, s); err != nil {
				return err
			}
			if asJSON {
				return printJSON(a, queueResult{s.Version, s.Host, s.Time, s.Simulated, holders(s), s.Waiters})
			}
			return table.Queue(a.stdout, a.styles(a.stdout), s, holders(s))
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

// holders returns each lock once, however many devices it is on.
func holders(s devices.Snapshot) []devices.Claim {
	claims := []devices.Claim{}
	for _, d := range s.Devices {
		for _, c := range d.Locks {
			if !slices.ContainsFunc(claims, func(listed devices.Claim) bool { return listed.ID == c.ID }) {
				claims = append(claims, c)
			}
		}
	}
	return claims
}
