package themes

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func dirWith(t *testing.T, file, content string) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, "themes"), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "themes", file), []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestBuiltInThemesSetEveryRole(t *testing.T) {
	for _, name := range Names("") {
		content, err := builtIn.ReadFile(name + extension)
		if _, loadErr := Load(name, ""); err != nil || loadErr != nil {
			t.Fatal(err, loadErr)
		}
		for role := range new(Theme).readers() {
			if role != "base" && !strings.Contains(string(content), "\n"+role+" = ") {
				t.Errorf("%s lacks %s", name, role)
			}
		}
	}
}

func TestVersion1AsPeopleSaveIt(t *testing.T) {
	sample, err := os.ReadFile("testdata/v1.toml")
	if err != nil {
		t.Fatal(err)
	}
	want, _ := Load("light", "")
	want.Name, want.Background, want.Accent, want.Danger, want.Load = "my-own", "", "#00aaff", "9", []string{"#102030", "#a0b0c0"}
	clean := string(sample)
	for name, content := range map[string]string{
		"clean":                clean,
		"BOM and CRLF":         "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"blank lines":          "\n\n" + strings.ReplaceAll(clean, "\n", "  \n\n"),
		"capitals":             strings.ToUpper(clean),
		"spaces inside quotes": strings.ReplaceAll(clean, `= "`, `= " `),
	} {
		if got, err := Load("My Own", dirWith(t, "My_Own.TOML", content)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestOwnThemeIsListedAndWins(t *testing.T) {
	if names := Names(dirWith(t, "zebra.toml", "")); names[0] != "default" || !slices.Contains(names, "zebra") {
		t.Errorf("got %q", names)
	}
	if theme, err := Load("nord", dirWith(t, "nord.toml", "base = 'nord'\ntext = 7")); err != nil || theme.Text != "7" {
		t.Errorf("got %+v, %v", theme, err)
	}
}

func TestFaultsAreNamed(t *testing.T) {
	for content, want := range map[string]string{
		"\nacent = 1":               `line 2: unknown role "acent" (did you mean "accent"?)`,
		"text = 'blue'":             `line 1: "blue" is not a colour`,
		"text = 256":                `"256" is not a colour`,
		"text = #ffffff":            "line 1",
		"load = []":                 "1 to 8 colours",
		"base = 'nrod'":             `unknown theme "nrod"`,
		"future = 1\nversion = 2":   "line 2: this devtop reads themes of version 1, not 2",
		strings.Repeat("#", 17<<10): "larger than 16K",
	} {
		if _, err := Load("own", dirWith(t, "own.toml", content)); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "own.toml") {
			t.Errorf("%.30q gives %v, want %q", content, err, want)
		}
	}
	for _, name := range []string{"drakula", "../themes/dark", ""} {
		if _, err := Load(name, ""); err == nil || !strings.Contains(err.Error(), "choose from default, ") {
			t.Errorf("%q gives %v", name, err)
		}
	}
}
