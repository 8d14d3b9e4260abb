package testrig

import "testing"

func TestAnOrdinaryUserWorksInTheMachinesDirectoryAndHome(t *testing.T) {
	t.Parallel()
	m := NewMachine(t)
	m.WriteFile(t, "home/.config/devtop/config.toml", "")
	m = m.Ordinary(t)
	train := m.WriteFile(t, "work/train", "#!/bin/sh\n[ $(id -u) != 0 ] && touch out work/out ~/.config/devtop/out && echo done\n")
	if result := m.Run(t, "run", "-d", "cpu", "--", train); result.Stdout != "done\n" {
		t.Errorf("%+v", result)
	}
}
