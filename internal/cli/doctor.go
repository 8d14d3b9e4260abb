package cli

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/cli/doctor"
)

func (a *app) doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Explain a missing device, and check the set-up",
		Long: "Say what each back end found, or why it found nothing and what to do.\n" +
			"Then check the devices, the masks, the lock directory, the settings and the terminal.\n" +
			"It exits with 0 whatever it finds; lines that need action say FAULT.",
		Example: "  devtop doctor\n  ssh alpha devtop doctor | grep FAULT",
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			system := a.open()
			defer system.Close()
			var snapshot devices.Snapshot
			var err error
			for range 2 { // a driver's error events are heard only from the second look on
				if snapshot, err = system.Look(cmd.Context(), devices.View{Detail: devices.Full, Secondary: true}); err != nil {
					return err
				}
			}
			mine, everyones := a.stores()
			a.say(fmt.Sprintf("devtop %s for %s/%s, run by %s on %s", a.version, runtime.GOOS, runtime.GOARCH, snapshot.User, snapshot.Host))
			_, err = fmt.Fprint(a.stdout, doctor.Report(a.styles(a.stdout),
				doctor.Backends(snapshot), doctor.Devices(snapshot), doctor.Masks(snapshot, inherited()),
				doctor.Files(lockfile.At(a.places().locks), mine, everyones), doctor.Logout("/", snapshot.User), doctor.Terminal(),
			))
			return err
		},
	}
}
