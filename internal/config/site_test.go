package config

import (
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/devtop/devtop/internal/ui/pages"
)

func writeSite(t *testing.T, content string, mode os.FileMode) {
	t.Helper()
	t.Setenv("DEVTOP_SYSTEM_DIR", t.TempDir())
	if err := os.WriteFile(SitePath(), []byte(content), mode); err != nil {
		t.Fatal(err)
	}
	if err := os.Chmod(SitePath(), mode); err != nil {
		t.Fatal(err)
	}
}

func TestTheUsersFileLiesOverTheSites(t *testing.T) {
	writeSite(t, "theme = 'nord'\nlease = '8h'\ncolumns = 'pid,user'\n[keys]\nquit = 'f10'\nhelp = 'f9'\n[limits]\nmax_lease = '6h'\n", 0o644)
	s := mustLoad(t, "lease = '12h'\ncolumns = 'user'\n[keys]\nhelp = 'f8'\n")
	got := []any{s.Theme, s.Lease, s.UsualLease(), s.Columns, s.Keys}
	want := []any{"nord", 12 * time.Hour, 6 * time.Hour, []string{"user"}, map[string][]string{"quit": {"f10"}, "help": {"f8"}}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if s := mustLoad(t, "keys.help = 'f10'"); !reflect.DeepEqual(s.Keys, map[string][]string{"help": {"f10"}}) {
		t.Errorf("the user's key lost to the site's: %v", s.Keys)
	}
}

func TestASavedCopyHidesNoChangeByTheSite(t *testing.T) {
	writeSite(t, "theme = 'nord'\n[limits]\nmax_lease = '6h'\n", 0o644)
	writeSettings(t, "interval = '1s'")
	before, _, _ := Load(pages.Keys())
	saved := before.Commented(pages.Keys())
	for _, line := range []string{"\ninterval = \"1s\"\n", "\n# theme = \"nord\"  # from " + SitePath(), "\n# lease = \"4h\"\n", `#   max_lease = "6h"`} {
		if !strings.Contains(saved, line) {
			t.Errorf("no %q in\n%s", line, saved)
		}
	}
	writeSite(t, "theme = 'high-contrast'\nlease = '1h'\ninterval = '5s'\n", 0o644)
	if s := mustLoad(t, saved); s.Theme != "high-contrast" || s.Lease != time.Hour || s.Interval != time.Second {
		t.Errorf("got %+v", s)
	}
}

func TestOnlyRootsOwnFileCanRunAProgram(t *testing.T) {
	writeSettings(t, "")
	for _, c := range []struct {
		mode  os.FileMode
		owner int
	}{{0o644, 0}, {0o664, 0}, {0o646, 0}, {0o644, 4242}} {
		writeSite(t, "notify = 'tell'\nremote_path = '/opt/devtop'\nascii = true\n", c.mode)
		trusted := os.Chown(SitePath(), c.owner, -1) == nil && c.owner == 0 && c.mode == 0o644
		s, warnings, err := Load(pages.Keys())
		if err != nil || !s.ASCII || (s.Notify == "tell") != trusted || (s.RemotePath == "/opt/devtop") != trusted || (len(warnings) == 2) == trusted {
			t.Errorf("%+v: got %+v, %q, %v", c, s, warnings, err)
		}
	}
}

func TestFaultsInEitherFileLeaveTheSitesLimits(t *testing.T) {
	writeSite(t, "interval = 'soon'\nascii = true\n[limits]\nmax_devices_per_user = 2\nmax_leese = '1h'\n", 0o644)
	writeSettings(t, "[limits]\nmax_devices_per_user = 8\n")
	s, warnings, err := Load(pages.Keys())
	want := []string{
		SitePath() + `, line 1: interval: "soon" is not a duration: try 30s, 90m, 4h or 2d`,
		SitePath() + `, line 5: unknown limit "max_leese" (did you mean "max_lease"?), which has no effect`,
		Path() + `, line 1: "limits" is ignored here: only ` + SitePath() + " can set limits",
	}
	if err != nil || !s.ASCII || s.Interval != time.Second || s.Limits.MaxDevices != 2 || !reflect.DeepEqual(warnings, want) {
		t.Errorf("got %+v, %q, %v", s, warnings, err)
	}
}
