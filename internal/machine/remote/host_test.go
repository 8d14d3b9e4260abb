package remote

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/devtop/devtop/internal/dev/testrig"
)

func TestHostNamesAsTyped(t *testing.T) {
	for typed, want := range map[string]string{
		"a,b,c": "a b c", " a , b,,c, ": "a b c", "a b\r\nc": "a b c", "a,A,b,a": "a b", "x,ALL,n1": "x n1 n2",
		"usera@n1.example,ssh://n2:2222,[::1],fe80::1%eth0": "usera@n1.example ssh://n2:2222 [::1] fe80::1%eth0",
	} {
		if got, err := HostNames([]string{typed}, []string{"n1", "n2"}); err != nil || strings.Join(got, " ") != want {
			t.Errorf("%q: got %q, %v", typed, got, err)
		}
	}
	var crowd []string
	for i := range maxHosts + 1 {
		crowd = append(crowd, fmt.Sprint("n", i))
	}
	for typed, want := range map[string]string{
		"": "no host", ", ,": "no host", "all": "settings file", strings.Join(crowd, ","): "more than 256",
		"-v": "not a host", "usera@-v": "not a host", "ssh://-v": "not a host", "a;b": "not a host", "$(a)": "not a host",
		"a`b`": "not a host", "a\x1b[2J": `"a\x1b[2J" is not`, strings.Repeat("a", 256): "not a host",
	} {
		if _, err := HostNames([]string{typed}, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v, want %q", typed, err, want)
		}
	}
}

func TestEveryLoginShellGetsTheSameWords(t *testing.T) {
	words := []string{"", "two words", "it's", `"q"`, `back\slash\`, "$HOME", "`echo x`", "$(echo x)", "*", "a\nb", "; echo x", "-n", "é"}
	program := script(t, "dev top", `printf '%s\0' "$@"`)
	args := Host{Name: "node1", Program: "./dev top", Demo: true, Dir: "/"}.runArgs(append([]string{"--note=a b", "--"}, words...), "log")
	if end := args[len(args)-3:]; end[0] != "--" || end[1] != "node1" {
		t.Fatalf("the host is not after --: %q", args)
	}
	want := slices.Concat([]string{"run", "--demo", "--note=a b", "--"}, words, []string{""})
	for _, shell := range []string{"sh", "bash", "zsh", "fish"} {
		t.Run(shell, func(t *testing.T) {
			cmd := exec.Command(testrig.Need(t, shell), "-c", args[len(args)-1])
			cmd.Dir = filepath.Dir(program)
			cmd.Env = []string{"HOME=" + t.TempDir(), "LANG=C.UTF-8"}
			out, err := cmd.Output()
			if got := strings.Split(string(out), "\x00"); err != nil || !slices.Equal(got, want) {
				t.Errorf("got %q, %v", got, err)
			}
		})
	}
}

func TestTildeMeansTheRemoteHome(t *testing.T) {
	if got := (Host{Program: "~/bin/devtop"}).program(); got != "./bin/devtop" {
		t.Errorf("got %q", got)
	}
}
