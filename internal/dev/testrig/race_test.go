package testrig

import (
	"debug/buildinfo"
	"os"
	"strings"
	"testing"
)

func TestARaceInADetachedProcessOfAnotherUserIsReported(t *testing.T) {
	Slow(t)
	t.Parallel()
	NVML(t) // the detector needs cgo too
	m := NewMachine(t).Ordinary(t)
	_, err := output("go", "build", "-race", "-ldflags=-w", "-o", m.Dir+"/racy", "./testdata/racy")
	must(t, err)
	Finish(t, m.Program(t, "sh", "-c", `(./racy; : >ended) >/dev/null 2>&1 &`))
	Eventually(t, "it to end", func() bool { _, err := os.Stat(m.Dir + "/ended"); return err == nil })
	if reports := takeRaceReports(t.Name()); !strings.Contains(reports, "DATA RACE") {
		t.Errorf("the reports are %q", reports)
	}
}

func TestRaceGivesATestTheDetector(t *testing.T) {
	if os.Getenv("DEVTOP_TEST_RACE") == "" && !builtWith("-race", "true") || os.Getenv(binaryVariable) != "" {
		t.Skip("this run builds no devtop with the detector")
	}
	t.Parallel()
	Race(t)
	t.Run("and its subtests", func(t *testing.T) {
		info, err := buildinfo.ReadFile(Binary(t))
		must(t, err)
		if !strings.Contains(info.String(), "-race=true") {
			t.Errorf("devtop was built with:\n%s", info)
		}
	})
}
