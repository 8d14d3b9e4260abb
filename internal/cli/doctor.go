package cli

import (
	"fmt"
	"runtime"
	"slices"

	"github.com/spf13/cobra"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/cli/doctor"
)

const checkFlag = "check"

func (a *app) doctorCommand() *cobra.Command {
	var check bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Explain a missing device, and check the set-up",
		Long: "Say what each back end found, or why it found nothing and what to do.\n" +
			"Then check the devices, the masks, the lock directory, the settings and the terminal.\n" +
			"Lines that need action say FAULT. Only with --check do they make it exit with 1.",
		Example: "  devtop doctor\n  devtop doctor --check --host all",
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
			a.printLine(fmt.Sprintf("devtop %s for %s/%s, run by %s on %s", a.version, runtime.GOOS, runtime.GOARCH, snapshot.User, snapshot.Host))
			sections := []doctor.Section{
				doctor.Backends(snapshot), doctor.Devices(snapshot), doctor.Masks(snapshot, inherited()),
				doctor.Files(lockfile.At(a.places().locks), mine, everyones), doctor.Logout("/", snapshot.User), doctor.Terminal(),
			}
			_, err = fmt.Fprint(a.stdout, doctor.Report(a.styles(a.stdout), sections...))
			if err == nil && check && slices.ContainsFunc(sections, doctor.Section.HasFault) {
				return exitStatus(exitFailed)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&check, checkFlag, false, "exit with 1 if there is any FAULT")
	return a.orOnHosts(cmd, a.doctorOnHosts)
}
