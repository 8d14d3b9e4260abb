package text_test

import (
	"os/exec"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/devtop/devtop/internal/dev/testrig"
	"github.com/devtop/devtop/internal/format/text"
)

func TestCleanLeavesNothingATerminalActsOn(t *testing.T) {
	for raw, want := range map[string]string{
		"python train.py":     "python train.py",
		"训练 é 🚀":              "训练 é 🚀",
		"a\tb\r\nc":           "a b  c",
		"\x1b]0;title\a":      "?]0;title?",
		"\u009b31m\x7f\x00":   "?31m??",
		"\u202egpj.exe\u2028": "?gpj.exe?",
		"bad\xff":             "bad\ufffd",
	} {
		if got := text.Clean(raw); got != want {
			t.Errorf("Clean(%q) = %q, want %q", raw, got, want)
		}
	}
}

func TestClipKeepsWholeCharactersWithinTheLimit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, limit := rapid.String().Draw(t, "s"), rapid.IntRange(0, 40).Draw(t, "limit")
		got := text.Clip(s, limit)
		if len(got) > limit || !utf8.ValidString(got) || !strings.HasPrefix(s, got) || len(got) < min(len(s), limit-utf8.UTFMax+1) {
			t.Fatalf("Clip(%q, %d) = %q", s, limit, got)
		}
	})
	if got := text.Clip("a\xffb", 10); got != "a?b" {
		t.Errorf("invalid UTF-8 became %q", got)
	}
}

func TestCount(t *testing.T) {
	if got := text.Count(0, "GPU") + ", " + text.Count(1, "GPU") + ", " + text.Count(3, "GPU"); got != "0 GPUs, 1 GPU, 3 GPUs" {
		t.Error(got)
	}
}

func TestShellQuoteSurvivesRealShells(t *testing.T) {
	words := []string{"", "two words", "it's", `back\slash\`, `\'`, "$(echo no) `echo no` $HOME", "*;&|<>!#~{a,b}", "a\nb", `"`}
	script := "printf '[%s]'"
	for _, word := range words {
		script += " " + text.ShellQuote(word)
	}
	for _, shell := range []string{"sh", "bash", "zsh", "fish"} {
		t.Run(shell, func(t *testing.T) {
			cmd := exec.Command(testrig.Need(t, shell), "-c", script)
			cmd.Env = []string{"HOME=" + t.TempDir(), "PATH=/usr/bin:/bin"}
			got, err := cmd.Output()
			if want := "[" + strings.Join(words, "][") + "]"; err != nil || string(got) != want {
				t.Errorf("got %q, %v; want %q", got, err, want)
			}
		})
	}
}

func TestNearestSuggestsOnlyPlausibleMisspellings(t *testing.T) {
	candidates := []string{"interval", "theme", "lease", "lock", "demo"}
	for word, want := range map[string]string{
		"intervall": "interval", "THEME": "theme", "leese": "lease", "laese": "lease", "lokc": "lock", "logs": "", "time": "", "colour": "", "": "", strings.Repeat("x", 500): "",
	} {
		if got := text.Nearest(word, candidates); got != want {
			t.Errorf("Nearest(%.20q) = %q, want %q", word, got, want)
		}
	}
	if got := text.Suggest("them", candidates) + text.Suggest("colour", candidates); got != ` (did you mean "theme"?)` {
		t.Errorf("Suggest gave %q", got)
	}
}
