package limits

import (
	"encoding/binary"
	"os"
	"reflect"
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
		if got, err := Load(dir); !reflect.DeepEqual(got, want) || err != nil {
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
		"[limits.users.7]\nuntil = 'friday'":             `line 2: until: "friday" is not a date`,
		"[limits.users.7]\nuntil = '2027-02-30'":         "line 2: until: ",
		"[limits.users.7]\npriority = 'high'":            "line 2: priority: give true or false",
		"[limits.users.0]\n[limits.users.root]":          "line 2: root has two entries",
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
		if got, err := Load(dir); !reflect.DeepEqual(got, Limits{}) || err != nil {
			t.Errorf("%s: got %+v, %v", dir, got, err)
		}
	}
}

func TestAUsersEntryAppliesUntilTheEndOfItsDay(t *testing.T) {
	lastMinute := time.Date(2027, 1, 15, 23, 59, 0, 0, time.Local)
	for _, entry := range []string{
		"[limits.users.root]\nmax_devices = 8\npriority = true\nuntil = '2027-01-15'",
		"[Limits.Users.0]\r\nMax-Devices = '8'\r\nPRIORITY = 'True'\r\nuntil = 2027-01-15",
		"[limits.users]\nROOT = {max_devices = 8, priority = true, until = 2027-01-16 00:00:00}",
	} {
		l, err := Load(saved(t, "[limits]\nmax_devices_per_user = 2\n"+entry))
		got := []any{l.For(0, lastMinute).MaxDevices, l.Of(0, lastMinute).Priority, l.For(1, lastMinute).MaxDevices, l.For(0, lastMinute.Add(time.Minute)).MaxDevices}
		if !reflect.DeepEqual(got, []any{8, true, 2, 2}) || err != nil {
			t.Errorf("%q: got %v, %v", entry, got, err)
		}
	}
}

func TestAnUnknownUserOrRuleIsOnlyWarnedOf(t *testing.T) {
	site, _ := Open(saved(t, "[limits.users.no-such-user]\npriority = true\n[limits.users.7]\nmax_gpus = 3\npriority = true"))
	l, warnings, err := site.Limits()
	if err != nil || len(l.Users) != 1 || len(warnings) != 2 ||
		!strings.Contains(warnings[0].Error(), `line 1: there is no user "no-such-user"`) || !strings.Contains(warnings[1].Error(), `line 4: unknown rule "max_gpus"`) {
		t.Errorf("got %+v, %v, %v", l, warnings, err)
	}
}
