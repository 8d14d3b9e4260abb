package tui

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"github.com/devtop/devtop/internal/ui/screen/screentest"
)

func TestEveryPageFillsEverySizeExactly(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	for gpus := range 65 {
		host := hostWith("", screentest.Shared(gpus, 0), screentest.Shared(gpus, 1))
		if gpus%4 == 0 {
			host = hostWith("", screentest.Training(gpus, 0), screentest.Training(gpus, 1))
		}
		for name, state := range everyPage(host) {
			for _, size := range [][2]int{{1 + random.IntN(30), 1 + random.IntN(10)}, {20 + random.IntN(90), 5 + random.IntN(30)}, {1 + random.IntN(260), 1 + random.IntN(80)}} {
				lines := strings.Split(frameOf(state, size[0], size[1]), "\n")
				if len(lines) != size[1] {
					t.Fatalf("%s with %d GPUs at %v has %d lines", name, gpus, size, len(lines))
				}
				for _, line := range lines {
					if ansi.StringWidth(line) != size[0] {
						t.Fatalf("%s with %d GPUs at %v has the line %q", name, gpus, size, line)
					}
				}
			}
		}
	}
}

func TestTinyScreensDoNotPanicOrStayBlank(t *testing.T) {
	t.Parallel()
	for name, state := range everyPage(busyHost(8)) {
		for width := range 28 {
			for height := range 12 {
				if frame := frameOf(state, width, height); width >= 4 && height >= 1 && strings.TrimSpace(frame) == "" {
					t.Errorf("%s is blank at %dx%d", name, width, height)
				}
			}
		}
	}
}

func TestARankAndTheHostsFeedsStayInView(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(5, 6))
	job, server := everyPage(trainingHost(64))["job"], stateOf(serverHost())
	for range 100 {
		press(job, "down")
		if frame := frameOf(job, 24+random.IntN(200), 1+random.IntN(70)); !regexp.MustCompile(`> +\d+ cuda:`).MatchString(frame) {
			t.Fatalf("no rank has the cursor:\n%s", frame)
		}
		frame := frameOf(server, 80+random.IntN(160), 24+random.IntN(50))
		for _, word := range []string{"nvme0n1", "mlx5_0:1", "/dev/shm", "node 1", "I/O pressure", "COMMAND"} {
			wantLine(t, frame, word)
		}
	}
}

func TestSelectedDeviceAndItsStateAreAlwaysInView(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(3, 4))
	for gpus := 1; gpus <= 64; gpus++ {
		state := stateOf(hostWith("", screentest.Idle(gpus, 0)))
		for range 12 {
			selected := random.IntN(gpus)
			state.SelectDevice(selected + 1)
			wantLine(t, frameOf(state, 22+random.IntN(220), 1+random.IntN(70)), ">", fmt.Sprint("cuda:", selected, " "), "free")
		}
	}
}

func TestEightGPUsAllShowFrom80x24Up(t *testing.T) {
	t.Parallel()
	state := stateOf(hostWith("", screentest.Idle(8, 0)))
	for width := 80; width <= 240; width += 16 {
		for height := 24; height <= 72; height += 3 {
			frame := frameOf(state, width, height)
			for i := range 8 {
				wantLine(t, frame, fmt.Sprint("cuda:", i), "free")
			}
			wantLine(t, frame, "PID", "COMMAND")
		}
	}
}
