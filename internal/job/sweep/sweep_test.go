package sweep

import (
	"errors"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/job/store"
)

func fromFile(content string, each ...string) ([]store.Command, error) {
	keys, err := ParseKeys(each)
	if err != nil {
		return nil, err
	}
	lines, err := ReadFile(strings.NewReader(content))
	if err != nil {
		return nil, err
	}
	return Lines(lines, keys)
}

func typed(commands []store.Command) (lines []string) {
	for _, c := range commands {
		lines = append(lines, c.String())
	}
	return lines
}

func TestASweepFileGivesTheSameJobsHoweverItIsSaved(t *testing.T) {
	const clean = "# résumé\npython a.py --tag é\n\npython b.py \\\n--lr 1\n"
	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, content := range map[string]string{
		"clean": clean, "BOM": "\ufeff" + clean, "CRLF": windows, "Notepad": "\ufeff" + strings.TrimSpace(windows),
		"CR": strings.ReplaceAll(clean, "\n", "\r"), "PowerShell": little, "big-endian": big,
		"spaces": "\n \t" + strings.ReplaceAll(clean, "\n", " \t\n") + "  # end", "joined": strings.Replace(clean, "python b", "\ufeffpython b", 1),
	} {
		commands, err := fromFile(content)
		if want := []string{"python a.py --tag é", "python b.py --lr 1"}; err != nil || !slices.Equal(typed(commands), want) {
			t.Errorf("%s: got %q, %v", name, typed(commands), err)
		}
	}
}

func TestEachGivesEveryCombination(t *testing.T) {
	keys, err := ParseKeys([]string{" lr = 0.1, 1e-2", "seed=09..10,{lr}"})
	if err != nil {
		t.Fatal(err)
	}
	commands, err := Args([]string{"x", "{lr}/{seed}", "${lr}{other}"}, keys)
	var got []string
	for _, c := range commands {
		if got = append(got, string(c.Args[1])); c.Args[2] != "${lr}{other}" {
			t.Errorf("braces that are not a key became %s", c.Args[2])
		}
	}
	if want := []string{"0.1/09", "0.1/10", "0.1/{lr}", "1e-2/09", "1e-2/10", "1e-2/{lr}"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAValueReachesTheShellAsOneWord(t *testing.T) {
	const value = `it's "a" $(echo b) \ ; *`
	commands, err := fromFile(`x="$(echo "'")"; printf '[%s]' {v} "$x" pre{v} # it's`, "v="+value)
	if err != nil {
		t.Fatal(err)
	}
	argv := commands[0].Argv()
	if out, err := exec.Command(argv[0], argv[1:]...).Output(); string(out) != "["+value+"]['][pre"+value+"]" {
		t.Errorf("got %s, %v", out, err)
	}
}

func TestMistakesAreRefusedWithTheirCause(t *testing.T) {
	for _, c := range []struct{ content, each, want string }{
		{"a\necho \"x {v}\"", "v=1", "line 2 has {v} inside quotes"}, {"echo '{v}'", "v=1", "inside quotes"},
		{"echo `a {v}`", "v=1", "inside quotes"}, {`echo \{v}`, "v=1", "inside quotes"}, {`echo "$(a "{v}")"`, "v=1", "inside quotes"},
		{"echo ${v}", "v=1", "is not used"}, {"a {v}", "v", "write it as"}, {"a {v}", "v=1,,2", "empty value"},
		{"a {v}", "v=5..1", "goes up"}, {"a {v}", "v=0.1..0.5", "whole number"}, {"a {v}", "v=1..9..2", "a range"},
		{"a {v}", "v=1..99999999999", "the limit is 200000"}, {"a {v}\nb {v}", "v=1..150000", "300000 jobs"},
		{"# none\n", "v=1", "no commands"}, {"a\x00b", "v=1", "not text"}, {"a {v} \\", "v=1", "backslash"},
		{"a {v}" + strings.Repeat("x", maxCommandBytes), "v=1", "bytes long"},
	} {
		if _, err := fromFile(c.content, c.each); !errors.Is(err, devices.ErrInvalid) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40q with %s: got %v", c.content, c.each, err)
		}
	}
}
