package account

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	inSession  = "0::/user.slice/user-1000.slice/session-7.scope\n"
	inTerminal = "0::/user.slice/user-1000.slice/user@1000.service/tmux-spawn-1.scope\n"
)

func loginWith(t *testing.T, user string, files map[string]string) Login {
	root := t.TempDir()
	for name, content := range files {
		path := filepath.Join(root, name)
		if _ = os.MkdirAll(filepath.Dir(path), 0o755); os.WriteFile(path, []byte(content), 0o755) != nil {
			t.Fatal("cannot write", path)
		}
	}
	return Login{root, user, 1000}
}

func TestAProcessLeavesItsScopeOnlyForASaferOne(t *testing.T) {
	for _, c := range []struct {
		group                  string
		lingers, moves, warned bool
	}{
		{inTerminal, false, true, true},
		{inTerminal, true, true, false},
		{inSession, false, false, false},
		{inSession, true, true, false},
		{"0::/docker/1\n", true, false, false},
	} {
		// This busctl is that of systemd 252, which knows no OOMPolicy for a scope.
		files := map[string]string{"proc/self/cgroup": c.group, "busctl": "#!/bin/sh\ncase $* in *OOMPolicy*) exit 1;; esac; echo \"$*\" >${0%/*}/proc/self/cgroup\n"}
		if c.lingers {
			files["var/lib/systemd/linger/usera"] = ""
		}
		login := loginWith(t, "usera", files)
		t.Setenv("PATH", login.Root)
		warned := strings.Contains(login.LogoutWarning(), "loginctl enable-linger")
		login.LeaveTerminal("x")
		moved := strings.HasSuffix(login.group(), fmt.Sprintf("x-%d.scope fail 1 PIDs au 1 %[1]d 0\n", os.Getpid()))
		if moved != c.moves || warned != c.warned {
			t.Errorf("%+v: moved %v, warned %v", c, moved, warned)
		}
	}
}

func TestLogoutWarnsExactlyThoseWhoseProcessesAreKilled(t *testing.T) {
	for _, c := range []struct {
		main, dropIn, user string
		want               bool
	}{
		{"", "", "usera", false},
		{"#KillUserProcesses=no", "", "usera", false},
		{"#KillUserProcesses=yes", "", "usera", true},
		{"KillUserProcesses=no\n#KillUserProcesses=yes", "", "usera", false},
		{"KillUserProcesses = True\r\n", "", "usera", true},
		{"KillUserProcesses=yes", "", "root", false},
		{"KillUserProcesses=yes\nKillExcludeUsers=", "", "root", true},
		{"KillUserProcesses=yes", "KillExcludeUsers=userb usera", "usera", false},
		{"KillUserProcesses=yes", "KillUserProcesses=0", "usera", false},
		{"", "KillOnlyUsers=usera", "usera", true},
		{"KillUserProcesses=yes\nKillOnlyUsers=userb", "", "usera", false},
	} {
		login := loginWith(t, c.user, map[string]string{
			"proc/self/cgroup": inSession, "etc/systemd/logind.conf": "[Login]\n" + c.main, "usr/lib/systemd/logind.conf.d/site.conf": "[Login]\n" + c.dropIn,
		})
		if got := login.LogoutWarning(); (got != "") != c.want {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}
