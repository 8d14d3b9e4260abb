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
	pages := everyPage(busyHost(8))
	laptop := screentest.Idle(0, 0)
	laptop.Devices[0].CorePercent = laptop.Devices[0].CorePercent[:8]
	laptop.Devices[0].Processes = screentest.Shared(1, 0).Devices[1].Processes
	frames := map[string]string{
		"devices-120x40": draw(pages["devices"], 120, 40),
		"devices-200x60": draw(pages["devices"], 200, 60),
		"devices-40x12":  draw(pages["devices"], 40, 12),
		"details-120x40": draw(pages["details"], 120, 40),
		"hosts-120x40":   draw(pages["hosts"], 120, 40),
		"laptop-100x30":  draw(stateOf(hostWith("", laptop)), 100, 30),
		"starting-40x8":  draw(stateOf(&screen.Host{}), 40, 8),
		"ascii-80x24":    ansi.Strip(styled(pages["devices"], 80, 24, asciiOnly)),
	}
	for name, state := range pages {
		frames[name+"-80x24"] = draw(state, 80, 24)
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
