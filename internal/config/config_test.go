package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/devtop/devtop/internal/claim/limits"
	"github.com/devtop/devtop/internal/format/tomlfile"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/ui/pages"
)

func TestMain(m *testing.M) {
	_ = os.Setenv("DEVTOP_SYSTEM_DIR", os.DevNull)
	m.Run()
}

func writeSettings(t *testing.T, content string) {
	t.Helper()
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	if err := os.Mkdir(Dir(), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(Path(), []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}

func mustLoad(t *testing.T, content string) Settings {
	t.Helper()
	writeSettings(t, content)
	s, warnings, err := Load(pages.Keys())
	if err != nil || warnings != nil {
		t.Fatalf("%q: %v, %v", content, warnings, err)
	}
	s.origins = nil
	return s
}

func sample(t *testing.T) (string, Settings) {
	t.Helper()
	content, err := os.ReadFile("testdata/config.toml")
	if err != nil {
		t.Fatal(err)
	}
	return string(content), Settings{
		Interval: 2 * time.Second, Theme: "high-contrast", ASCII: true, InUseThreshold: 1536 * units.MiB, Lease: 36 * time.Hour,
		Hosts: []string{"node1", "usera@node2"}, RemotePath: "/opt/devtop", Columns: []string{"pid", "gpu_memory", "command"},
		Keys: map[string][]string{"lock": {"L"}, "lock_for": {"l", "alt+L"}, "quit": {"q", "f10"}},
	}
}

func TestFilesAsPeopleSaveThemReadAlike(t *testing.T) {
	clean, want := sample(t)
	for name, content := range map[string]string{
		"clean":       clean,
		"BOM":         "\ufeff" + clean,
		"CRLF":        strings.ReplaceAll(clean, "\n", "\r\n"),
		"blank lines": "\n \n" + strings.ReplaceAll(clean, "\n", " \n\n\t"),
		"case": strings.NewReplacer("2s", "2S", "high-contrast", "High Contrast", "1.5G", "1.5 gib", "1d12h", "1D 12H", "true", `"True"`,
			"gpu_memory", "GPU Memory", "f10", "F10", "alt+", "Alt+", "interval", "Interval", "in_use_", "in-use-", "[keys]", "[Keys]").Replace(clean),
		"one string": strings.Replace(clean, `["node1", "usera@node2"]`, `"node1, usera@node2"`, 1),
	} {
		if got := mustLoad(t, content); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestNoFileGivesTheDefaults(t *testing.T) {
	for _, home := range []string{t.TempDir(), os.DevNull, ""} {
		t.Setenv("XDG_CONFIG_HOME", "")
		t.Setenv("HOME", home)
		if s, warnings, err := Load(pages.Keys()); !reflect.DeepEqual(s, Defaults()) || warnings != nil || err != nil {
			t.Errorf("HOME=%s: %+v, %v, %v", home, s, warnings, err)
		}
	}
}

func TestUnknownKeysAreWarnedOfAndTheRestApplies(t *testing.T) {
	writeSettings(t, "intervall = \"2s\"\nascii = true\n[zzz]\na = 1\n[keys]\nquitt = \"Q\"\nlease = \"1h\"\n")
	s, warnings, err := Load(pages.Keys())
	want := []string{
		Path() + `, line 1: unknown setting "intervall" (did you mean "interval"?)`,
		Path() + `, line 3: unknown setting "zzz"`,
		Path() + `, line 6: unknown action "quitt" (did you mean "quit"?)`,
		Path() + `, line 7: "lease" is ignored here: move it above [keys]`,
	}
	if err != nil || !s.ASCII || s.Interval != time.Second || !reflect.DeepEqual(warnings, want) {
		t.Errorf("got %+v, %q, %v", s, warnings, err)
	}
}

func TestBadValueGivesItsLine(t *testing.T) {
	for lines, want := range map[string]string{
		`interval = 2`:                       `line 2: interval: duration "2" has no unit`,
		`interval = 2s`:                      "line 2: ",
		`interval = "10ms"`:                  "line 2: interval: 10ms is out of range: give 50ms to 1h",
		`interval = "2h"`:                    "line 2: interval: 2h is out of range",
		`interval = ["2s"]`:                  "line 2: interval: give one value",
		`lease = "8d"`:                       "line 2: lease: 8d00h is too long",
		`theme = "nrod"`:                     `line 2: theme: unknown theme "nrod" (did you mean "nord"?)`,
		`theme = "\u001b[2J"`:                `line 2: theme: unknown theme "\x1b[2J"`,
		`ascii = "maybe"`:                    "line 2: ascii: give true or false",
		`in_use_threshold = 512`:             `line 2: in_use_threshold: size "512" has no unit`,
		`hosts = [["a"]]`:                    "line 2: hosts: give a list",
		`remote_path = " "`:                  "line 2: remote_path: the value is empty",
		`columns = ["pid", "usr"]`:           `line 2: columns: unknown column "usr" (did you mean "user"?)`,
		`columns = ["pid", "PID"]`:           `line 2: columns: "pid" is listed twice`,
		"remote_path = \"caf\xe9\"":          "line 2: ",
		`keys = "q"`:                         "line 2: keys: write it as a table",
		"ascii = true\nASCII = false":        "line 3: ascii is set twice",
		"[keys]\nquit = \"d\"\nhelp = \"h\"": `line 3: key "d" is bound to both default and quit`,
		"[keys]\nhelp = \"h\"\nkill = \"z\"": "line 4: kill cannot have the lower-case key",
		"[keys]\nquit = \"escape!\"":         "line 3: unknown key",
	} {
		for _, content := range []string{"# mine\n" + lines + "\n", "\ufeff# mine\r\n" + strings.ReplaceAll(lines, "\n", "\r\n") + "\r\n"} {
			writeSettings(t, content)
			if s, _, err := Load(pages.Keys()); err == nil || !strings.HasPrefix(err.Error(), Path()+", "+want) || !reflect.DeepEqual(s, Defaults()) {
				t.Errorf("%q: got %v, want %s", content, err, want)
			}
		}
	}
}

func TestOversizedFileIsRefused(t *testing.T) {
	writeSettings(t, strings.Repeat("#", limits.MaxFileBytes+1))
	if _, _, err := Load(pages.Keys()); err == nil || !strings.Contains(err.Error(), "larger than 64K") {
		t.Errorf("got %v", err)
	}
}

func TestUsersOwnThemeCanBeNamed(t *testing.T) {
	writeSettings(t, `theme = "MINE"`)
	if err := os.CopyFS(filepath.Join(Dir(), "themes"), fstest.MapFS{"mine.toml": {}}); err != nil {
		t.Fatal(err)
	}
	if s, _, err := Load(pages.Keys()); s.Theme != "mine" || err != nil {
		t.Errorf("got %q, %v", s.Theme, err)
	}
}

func TestCommentedFileReadsBackTheSame(t *testing.T) {
	custom, _ := sample(t)
	custom = strings.NewReplacer(`"/opt/devtop"`, `"it's \"here\"\\\u001b"`, "1.5G", "1001B").Replace(custom)
	for _, content := range []string{"", custom} {
		first, _, err := decodeText(content)
		if err != nil {
			t.Fatal(err)
		}
		got, want := mustLoad(t, first.Commented(pages.Keys())), mustLoad(t, content)
		if len(got.Keys) == 0 {
			got.Keys = nil
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func decodeText(content string) (Settings, []string, error) {
	entries, err := tomlfile.Read(strings.NewReader(content), "config.toml", 2*limits.MaxFileBytes)
	if err != nil {
		return Settings{}, nil, err
	}
	return decode(entries, pages.Keys(), Defaults())
}

func FuzzAcceptedFilePrintsBackTheSame(f *testing.F) {
	content, err := os.ReadFile("testdata/config.toml")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(string(content))
	f.Add("keys.quit = 'Q'\nin_use_threshold = '1001 B'\nlease = '1.5h'\n[[hosts]]\n")
	f.Setenv("XDG_CONFIG_HOME", f.TempDir())
	f.Fuzz(func(t *testing.T, content string) {
		first, _, err := decodeText(content)
		if err != nil {
			return
		}
		second, warnings, err := decodeText(first.Commented(pages.Keys()))
		if err != nil || warnings != nil || second.Commented(pages.Keys()) != first.Commented(pages.Keys()) {
			t.Errorf("%v, %q:\n%s", err, warnings, first.Commented(pages.Keys()))
		}
	})
}
