package cli

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/claim/keeper"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/cli/table"
	"github.com/devtop/devtop/internal/host/procinfo"
)

type queueResult struct {
	Version   int            `json:"version"`
	Host      string         `json:"host"`
	Time      time.Time      `json:"time"`
	Simulated string         `json:"simulated,omitempty"`
	Holders   []queuedHolder `json:"holders"`
	Waiters   []queuedWaiter `json:"waiters"`
	Bookings  []queuedHolder `json:"bookings"`
}

// queueDetails is what `queue` adds to a snapshot's claim.
type queueDetails struct {
	ShortID string `json:"short_id"`
	// CommandLine is given only for the user's own.
	CommandLine string `json:"command_line,omitempty"`
}

type queuedHolder struct {
	devices.Claim
	queueDetails
}

type queuedWaiter struct {
	devices.Waiter
	queueDetails
	Place int `json:"place"`
}

func (a *app) queueCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "queue",
		Short:   "Show who holds devices, who is waiting and who has booked",
		Example: "  devtop queue\n  devtop queue --host all\n  devtop queue --json | jq '.waiters | length'",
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
			commands := ownCommands(lockfile.At(a.places().locks))
			a.nameSubmittedJobs(s, commands)
			if asJSON {
				return printJSON(a, describeQueue(s, commands))
			}
			return table.Queue(a.stdout, a.styles(a.stdout), table.HostQueue{Snapshot: s, Holders: holders(s), Commands: commands})
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return a.orOnHosts(cmd, a.queueOnHosts)
}

func describeQueue(s devices.Snapshot, commands map[string]string) queueResult {
	result := queueResult{s.Version, s.Host, s.Time, s.Simulated, []queuedHolder{}, []queuedWaiter{}, []queuedHolder{}}
	details := func(c devices.Claim) queueDetails { return queueDetails{lockfile.ShortID(c.ID), commands[c.ID]} }
	for _, c := range holders(s) {
		result.Holders = append(result.Holders, queuedHolder{c, details(c)})
	}
	for _, c := range s.Bookings {
		result.Bookings = append(result.Bookings, queuedHolder{c, details(c)})
	}
	for i, w := range s.Waiters {
		result.Waiters = append(result.Waiters, queuedWaiter{w, details(w.Claim), i + 1})
	}
	return result
}

// ownCommands returns, by id, the whole command of each of the user's holds and waiters. They come
// from the processes, because a record, which everyone can read, never has a command's arguments.
func ownCommands(locks *lockfile.Dir) map[string]string {
	commands := map[string]string{}
	entries, _ := locks.Scan(lockfile.Hold, lockfile.Wait) // the snapshot has reported a fault
	for _, e := range entries {
		if _, running := keeper.Process(e); e.UID != os.Geteuid() || !running {
			continue
		}
		process, found := procinfo.Find(e.PID)
		if !found || process.UID != e.UID {
			continue
		}
		commands[e.ID] = process.Command
		// A waiting `devtop run` is shown as the job that it will become.
		if _, job, dashed := strings.Cut(process.Command, " -- "); dashed && e.Kind == lockfile.Wait && !e.Adopted && process.Program() != e.Command {
			commands[e.ID] = job
		}
	}
	return commands
}

// nameSubmittedJobs puts the user's jobs in place of their runner, in whose name they are queued.
func (a *app) nameSubmittedJobs(s devices.Snapshot, commands map[string]string) {
	for id, command := range commands {
		if strings.HasPrefix(command, procinfo.RunnerTitle+" ") {
			commands[id] = "the next of your submitted jobs"
		}
	}
	jobs := a.localJobs()
	defer jobs.Close()
	running := jobs.ByClaim()
	for _, d := range s.Devices {
		for i, c := range d.Locks {
			if j, submitted := running[c.ID]; submitted {
				commands[c.ID], d.Locks[i].PID = j.Title()+": "+j.Command, cmp.Or(j.PID, c.PID)
			}
		}
	}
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
