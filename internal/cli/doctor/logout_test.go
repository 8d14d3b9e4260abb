package doctor

import (
	"os"
	"path/filepath"
	"testing"
)

func TestLogoutWarnsExactlyThoseWhoseProcessesAreKilled(t *testing.T) {
	for _, c := range []struct {
		main, dropIn, user string
		want               verdict
	}{
		{"", "", "ann", fine},
		{"#KillUserProcesses=no", "", "ann", fine},
		{"#KillUserProcesses=yes", "", "ann", notable},
		{"KillUserProcesses=no\n#KillUserProcesses=yes", "", "ann", fine},
		{"KillUserProcesses = True\r\n", "", "ann", notable},
		{"KillUserProcesses=yes", "", "root", fine},
		{"KillUserProcesses=yes\nKillExcludeUsers=", "", "root", notable},
		{"KillUserProcesses=yes", "KillExcludeUsers=bob ann", "ann", fine},
		{"KillUserProcesses=yes", "KillUserProcesses=0", "ann", fine},
		{"", "KillOnlyUsers=ann", "ann", notable},
		{"KillUserProcesses=yes\nKillOnlyUsers=bob", "", "ann", fine},
	} {
		root := t.TempDir()
		for name, content := range map[string]string{"etc/systemd/logind.conf": c.main, "usr/lib/systemd/logind.conf.d/site.conf": c.dropIn} {
			path := filepath.Join(root, name)
			if _ = os.MkdirAll(filepath.Dir(path), 0o755); os.WriteFile(path, []byte("[Login]\n"+content), 0o644) != nil {
				t.Fatal("cannot write", path)
			}
		}
		if got := Logout(root, c.user).findings[0]; got.verdict != c.want {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}
