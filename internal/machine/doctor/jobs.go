package doctor

import (
	"github.com/devtop/devtop/internal/host/account"
	"github.com/devtop/devtop/internal/machine"
)

// Jobs reports the problems of the user's submitted jobs, and whether they outlive a login.
func Jobs(problems []string, login account.Login) machine.Section {
	s := section{Title: "Submitted jobs"}
	for _, problem := range problems {
		s.add(machine.Faulty, "jobs", problem)
	}
	if warning := login.LogoutWarning(); warning != "" {
		s.add(machine.Notable, "logout", warning)
	} else {
		s.add(machine.Fine, "logout", "systemd does not end them when you log out")
	}
	return machine.Section(s)
}
