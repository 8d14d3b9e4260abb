package tui

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/muesli/termenv"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/ui/canvas"
	"github.com/devtop/devtop/internal/ui/keymap"
	"github.com/devtop/devtop/internal/ui/pages"
	"github.com/devtop/devtop/internal/ui/screen"
	"github.com/devtop/devtop/internal/ui/screen/screentest"
	"github.com/devtop/devtop/themes"
)

func TestMain(m *testing.M) {
	time.Local = time.UTC
	os.Exit(m.Run())
}

var noColour, asciiOnly = NewSkin(themes.Theme{}, termenv.Ascii, false), NewSkin(themes.Theme{}, termenv.Ascii, true)

func hostWith(name string, snapshots ...devices.Snapshot) *screen.Host {
	host := &screen.Host{Name: name, History: screen.NewHistory(time.Second, 600)}
	for _, s := range snapshots {
		host.Show(s, s.Time)
		host.History.Add(&s)
	}
	return host
}

// busyHost has been watched for 90 seconds.
func busyHost(gpus int) *screen.Host { return watched(screentest.Shared, gpus) }

func trainingHost(gpus int) *screen.Host { return watched(screentest.Training, gpus) }

func serverHost() *screen.Host {
	return watched(func(_, seconds int) devices.Snapshot { return screentest.Server(seconds) }, 0)
}

func watched(machine func(gpus, seconds int) devices.Snapshot, gpus int) *screen.Host {
	var snapshots []devices.Snapshot
	for seconds := range 91 {
		snapshots = append(snapshots, machine(gpus, seconds))
	}
	return hostWith("", snapshots...)
}

func stateOf(hosts ...*screen.Host) *pages.Monitor {
	s := pages.New(&screen.State{Hosts: hosts, Interval: time.Second, Now: hosts[0].Received, Remote: len(hosts) > 1}, nil, pages.Settings{})
	s.Refresh()
	return s
}

func press(m *pages.Monitor, actions ...keymap.Action) {
	for _, action := range actions {
		m.Press(m.Keys.Of(action).Row)
	}
}

func styled(s *pages.Monitor, width, height int, skin *Skin) string {
	s.Width, s.Height = width, height
	s.Settle()
	var frame canvas.Canvas
	Render(&frame, s.State, skin)
	return frame.String()
}

func frameOf(s *pages.Monitor, width, height int) string {
	return ansi.Strip(styled(s, width, height, noColour))
}

// wantLine returns the first line of a frame that has all the words.
func wantLine(t *testing.T, frame string, words ...string) string {
	t.Helper()
	for line := range strings.Lines(frame) {
		if !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(line, word) }) {
			return line
		}
	}
	t.Errorf("no line has %q:\n%s", words, frame)
	return ""
}

// everyPage returns a state for each page and kind of footer, with host selected.
func everyPage(host *screen.Host) map[string]*pages.Monitor {
	states := map[string]*pages.Monitor{}
	for name, change := range map[string]func(*pages.Monitor){
		"devices": func(*pages.Monitor) {},
		"details": func(s *pages.Monitor) { press(s, keymap.Open) },
		"help":    func(s *pages.Monitor) { press(s, keymap.Help) },
		"users":   func(s *pages.Monitor) { press(s, "users") },
		"tree": func(s *pages.Monitor) {
			press(s, keymap.Switch, "tree")
			s.Prompt = &screen.Prompt{Label: "filter:", Value: "py", Cursor: 1, Hint: "esc clears it"}
		},
		"process": func(s *pages.Monitor) {
			press(s, keymap.Switch, "tree", keymap.Open)
			s.Prompt = &screen.Prompt{Label: "send TERM to 4000 of usera?", Hint: "y/N", Cursor: -1}
		},
		"job": func(s *pages.Monitor) { press(s, keymap.Switch, keymap.Open) },
		"replay": func(s *pages.Monitor) {
			s.ReadOnly = true
			s.Notice = screen.Phrase{Text: "actions are off in a replay", Tone: screen.Danger}
			s.Replay = &screen.Replay{Start: screentest.Start, End: screentest.Start.Add(time.Hour), Frame: 900, Count: 3600, Speed: 10, Warnings: []string{"line 7 is damaged"}}
		},
	} {
		states[name] = stateOf(host)
		change(states[name])
		states[name].Refresh()
	}
	dead := &screen.Host{Name: "dead", Err: os.ErrDeadlineExceeded}
	silent := hostWith("silent", screentest.Idle(4, 0))
	states["hosts"] = stateOf(host, hostWith("roomy", screentest.Idle(2, 90)), hostWith("laptop", screentest.Idle(0, 90)), silent, dead, &screen.Host{Name: "slow"})
	return states
}
