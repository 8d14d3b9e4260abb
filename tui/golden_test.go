package tui

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"github.com/devtop/devtop/internal/ui/screen"
	"github.com/devtop/devtop/internal/ui/screen/screentest"
)

var update = flag.Bool("update", false, "rewrite the golden screens")

func TestGoldenScreens(t *testing.T) {
	t.Parallel()
	states := everyPage(busyHost(8))
	training := everyPage(trainingHost(8))
	laptop := screentest.Idle(0, 0)
	laptop.Devices[0].CorePercent = laptop.Devices[0].CorePercent[:8]
	laptop.Devices[0].Processes = screentest.Shared(1, 0).Devices[1].Processes
	frames := map[string]string{
		"devices-120x40":        frameOf(states["devices"], 120, 40),
		"devices-200x60":        frameOf(states["devices"], 200, 60),
		"devices-40x12":         frameOf(states["devices"], 40, 12),
		"details-120x40":        frameOf(states["details"], 120, 40),
		"hosts-120x40":          frameOf(states["hosts"], 120, 40),
		"laptop-100x30":         frameOf(stateOf(hostWith("", laptop)), 100, 30),
		"job-160x50":            frameOf(training["job"], 160, 50),
		"job-of-64-80x24":       frameOf(everyPage(trainingHost(64))["job"], 80, 24),
		"training-80x24":        frameOf(training["devices"], 80, 24),
		"server-80x24":          frameOf(stateOf(serverHost()), 80, 24),
		"server-160x50":         frameOf(stateOf(serverHost()), 160, 50),
		"server-details-120x40": frameOf(everyPage(serverHost())["details"], 120, 40),
		"starting-40x8":         frameOf(stateOf(&screen.Host{}), 40, 8),
		"ascii-80x24":           ansi.Strip(styled(states["devices"], 80, 24, asciiOnly)),
	}
	for name, state := range states {
		frames[name+"-80x24"] = frameOf(state, 80, 24)
	}
	for name, frame := range frames {
		path := filepath.Join("testdata", name+".txt")
		if *update {
			if err := os.WriteFile(path, []byte(frame+"\n"), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if want, err := os.ReadFile(path); string(want) != frame+"\n" {
			t.Errorf("%s differs (%v); if that is meant, run with -update. Got:\n%s\nwant:\n%s", path, err, frame, want)
		}
	}
}
