package joblog_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/devtop/devtop/internal/job/joblog"
)

func shownLines(output []byte) (lines []string) {
	s := joblog.NewScreen(func(line string) { lines = append(lines, line) })
	_, _ = s.Write(output)
	return append(lines, s.Rest()...)
}

func TestLinesAreWhatATerminalShows(t *testing.T) {
	t.Parallel()
	for output, want := range map[string]string{
		"a\r\n\nb\n":                         "a||b",
		"\r10%\r20%":                         "20%",
		"long text\rab":                      "abng text",
		"long text\rab\x1b[K":                "ab",
		"1/3 ━━\b\b\b\b\b\b2/3":              "2/3 ━━",
		"\x1b[1;31mred\x1b[0m\x1b[?25l\x00":  "red",
		"outer\n\rin 1\x1b[A\rOUTER\n\rin 2": "OUTER|in 2",
		"a\nb\n\x1b[2A\x1b[Jc":               "c",
		"kept\n\x1b[2J\x1b[Hnew":             "kept|new",
		"\x1b]0;title\aa\tb":                 "a       b",
		"\x1b]never ends\nnext":              "|next",
		"a\u009b\u202e\xffb":                 "a??\ufffdb",
	} {
		if got := shownLines([]byte(output)); !slices.Equal(got, strings.Split(want, "|")) {
			t.Errorf("%q shows as %q, want %q", output, got, want)
		}
	}
}
