package doctor

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/devtop/devtop/internal/machine"
)

func TestLogoutWarnsExactlyThoseWhoseProcessesAreKilled(t *testing.T) {
	for _, c := range []struct {
		main, dropIn, user string
		want               machine.Verdict
	}{
		{"", "", "ann", machine.Fine},
		{"#KillUserProcesses=no", "", "ann", machine.Fine},
		{"#KillUserProcesses=yes", "", "ann", machine.Notable},
		{"KillUserProcesses=no\n#KillUserProcesses=yes", "", "ann", machine.Fine},
		{"KillUserProcesses = True\r\n", "", "ann", machine.Notable},
		{"KillUserProcesses=yes", "", "root", machine.Fine},
		{"KillUserProcesses=yes\nKillExcludeUsers=", "", "root", machine.Notable},
		{"KillUserProcesses=yes", "KillExcludeUsers=bob ann", "ann", machine.Fine},
		{"KillUserProcesses=yes", "KillUserProcesses=0", "ann", machine.Fine},
		{"", "KillOnlyUsers=ann", "ann", machine.Notable},
		{"KillUserProcesses=yes\nKillOnlyUsers=bob", "", "ann", machine.Fine},
	} {
		root := t.TempDir()
		for name, content := range map[string]string{"etc/systemd/logind.conf": c.main, "usr/lib/systemd/logind.conf.d/site.conf": c.dropIn} {
			path := filepath.Join(root, name)
			if _ = os.MkdirAll(filepath.Dir(path), 0o755); os.WriteFile(path, []byte("[Login]\n"+content), 0o644) != nil {
				t.Fatal("cannot write", path)
			}
		}
		if got := Logout(root, c.user).Findings[0]; got.Verdict != c.want {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}
