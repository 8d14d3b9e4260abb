//go:build linux && cgo

package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/devtop/devtop/internal/dev/testrig"
)

// saveSettings writes a file in the machine's settings directory, and returns its path.
func saveSettings(t *testing.T, m *testrig.Machine, name, content string) string {
	t.Helper()
	path := filepath.Join(m.Getenv("XDG_CONFIG_HOME"), "devtop", name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

var settingsReaders = [][]string{
	{}, {"config"}, {"list"}, {"query", "cpu"}, {"stats", "cpu"}, {"queue"}, {"default"}, {"env"}, {"init", "bash"},
	{"record", "--count", "1"}, {"unlock", "--all"}, {"run", "-d", "cpu", "--", "true"},
}

func TestConfigPrintsTheSameHoweverTheFileWasSaved(t *testing.T) {
	t.Parallel()
	const clean = "interval = \"2s\"\ntheme = \"nord\"\nin_use_threshold = \"2G\"\n"
	m := testrig.NewMachine(t)
	saveSettings(t, m, "config.toml", clean)
	want := m.Run(t, "config")
	for line := range strings.Lines(clean) {
		if !strings.Contains(want.Stdout, "\n"+line) {
			t.Errorf("%q is not in force: %+v", line, want)
		}
	}
	untidy := "\ufeff\r\n" + strings.NewReplacer("\n", " \r\n\r\n", "2s", "2S", "nord", "NORD", "2G", "2 gib").Replace(clean)
	for _, content := range []string{untidy, want.Stdout} {
		saveSettings(t, m, "config.toml", content)
		if got := m.Run(t, "config"); got != want {
			t.Errorf("%q gives %+v", content, got)
		}
	}
}

func TestEveryCommandNamesAMisspeltSetting(t *testing.T) {
	t.Parallel()
	m := testrig.NewMachine(t)
	saveSettings(t, m, "config.toml", "intervall = \"2s\"\n")
	for _, args := range settingsReaders {
		got := m.Run(t, args...)
		if got.Code != 0 || !strings.Contains(got.Stderr, `"intervall" (did you mean "interval"?)`) || strings.Contains(got.Stdout, "intervall") {
			t.Errorf("%q: %+v", args, got)
		}
	}
}

func TestBrokenSettingsStopCommandsAndStayAsTheyAre(t *testing.T) {
	t.Parallel()
	const broken = "ascii = true\n\ninterval = \"soon\"\n"
	m := testrig.NewMachine(t)
	path := saveSettings(t, m, "config.toml", broken)
	for _, args := range settingsReaders {
		if got := m.Run(t, args...); got.Code != 1 || got.Stdout != "" || !strings.Contains(got.Stderr, path+", line 3: interval") {
			t.Errorf("%q: %+v", args, got)
		}
	}
	for _, args := range [][]string{{"--help"}, {"help", "run"}, {"man"}, {"completion", "zsh"}} {
		if got := m.Run(t, args...); got.Code != 0 || got.Stdout == "" {
			t.Errorf("%q: %+v", args, got)
		}
	}
	if content, err := os.ReadFile(path); string(content) != broken {
		t.Errorf("the file now holds %q, %v", content, err)
	}
}

func TestSettingsApplyAndFlagsWin(t *testing.T) {
	t.Parallel()
	m := testrig.NewMachine(t, "NVML_STANDIN_IDLE=all")
	saveSettings(t, m, "config.toml", "lease = \"90m\"\n")
	for want, args := range map[time.Duration][]string{90 * time.Minute: {"0"}, 2 * time.Hour: {"1", "--for", "2h"}} {
		var lease struct{ Since, Expires time.Time }
		got := m.Run(t, append([]string{"lock", "--json"}, args...)...)
		if err := json.Unmarshal([]byte(got.Stdout), &lease); err != nil || lease.Expires.Sub(lease.Since).Round(time.Minute) != want {
			t.Errorf("%q: %+v, want a lease of %v", args, got, want)
		}
	}

	before := testrig.Device(t, m.Snapshot(t), "cuda:2")
	saveSettings(t, m, "config.toml", "in_use_threshold = \"1M\"\n") // what an idle stand-in GPU holds
	if after := testrig.Device(t, m.Snapshot(t), "cuda:2"); !before.Free || after.Free {
		t.Errorf("the threshold moved cuda:2 from %q to %q", before.State, after.State)
	}
}
