package limits

import (
	"encoding/binary"
	"os"
	"strings"
	"testing"
	"time"
	"unicode/utf16"
)

func saved(t *testing.T, content string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	if err := os.WriteFile(Path(dir), []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return dir
}

func inUTF16(order binary.ByteOrder, s string) string {
	encoded, _ := binary.Append(nil, order, utf16.Encode([]rune("\ufeff"+s)))
	return string(encoded)
}

func TestTheFileAsPeopleAndWindowsSaveItGivesTheSameLimits(t *testing.T) {
	sample, err := os.ReadFile("testdata/config.toml")
	if err != nil {
		t.Fatal(err)
	}
	clean := string(sample)
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	for name, content := range map[string]string{
		"clean":            clean,
		"Notepad":          "\ufeff" + crlf,
		"PowerShell":       inUTF16(binary.LittleEndian, crlf),
		"big-endian":       inUTF16(binary.BigEndian, clean),
		"a Latin-1 remark": "# r\xe8gles\r\n" + crlf,
		"no last newline":  strings.TrimSpace(clean),
		"blank lines":      "\n \n" + strings.ReplaceAll(clean, "\n", " \n\n\t"),
		"as typed": strings.NewReplacer("[limits]", "[ Limits ]", "max_lease", "Max-Lease", "24h", "1 D", "= 4", `= " 4"`,
			`idle_release = "2h"`, "IDLE_RELEASE='120m'").Replace(clean),
		"dotted": "limits.max_lease = '24h'\nlimits.max_devices_per_user = 4\nlimits.idle_release = '2h'",
	} {
		dir := saved(t, content)
		want := Limits{MaxLease: 24 * time.Hour, IdleRelease: 2 * time.Hour, MaxDevices: 4, Path: Path(dir)}
		if got, err := Load(dir); got != want || err != nil {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestABrokenFileIsNamedWithItsLine(t *testing.T) {
	for content, want := range map[string]string{
		"[limits]\nmax_lease = 24h":                      "line 2: ",
		"[limits]\nmax_lease = 24":                       `line 2: max_lease: duration "24" has no unit`,
		"[limits]\nmax_devices_per_user = 0":             "line 2: max_devices_per_user: \"0\" is not a number of devices",
		"[limits]\nmax_devices_per_user = 2.5":           "line 2: max_devices_per_user: ",
		"[limits]\nmax_lease = '1h'\nMAX_LEASE = '2h'":   "line 3: max_lease is set twice",
		"ascii = true\nmax_devices_per_user = 4":         "line 2: max_devices_per_user must stand below the line [limits]",
		"limits = 4":                                     "line 1: limits: write it as a table",
		"theme = nord\n[limits]\nidle_release = \"2h\"":  "line 1: ",
		"[limits]\nidle_release = \u201c2h\u201d\n# end": "line 2: ",
	} {
		dir := saved(t, content)
		if _, err := Load(dir); err == nil || !strings.HasPrefix(err.Error(), Path(dir)+", "+want) {
			t.Errorf("%q: got %v, want %s", content, err, want)
		}
	}
}

func TestNoFileSetsNoLimits(t *testing.T) {
	for _, dir := range []string{t.TempDir(), os.DevNull} {
		if got, err := Load(dir); got != (Limits{}) || err != nil {
			t.Errorf("%s: got %+v, %v", dir, got, err)
		}
	}
}
