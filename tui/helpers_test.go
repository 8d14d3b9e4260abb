package tui

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/muesli/termenv"

	"github.com/charmbracelet/x/ansi"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/ui/canvas"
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
func busyHost(gpus int) *screen.Host {
	var snapshots []devices.Snapshot
	for seconds := range 91 {
		snapshots = append(snapshots, screentest.Shared(gpus, seconds))
	}
	return hostWith("", snapshots...)
}

func stateOf(hosts ...*screen.Host) *screen.State {
	s := screen.New(hosts, nil, nil)
	s.Interval, s.Now, s.Remote = time.Second, hosts[0].Received, len(hosts) > 1
	s.Refresh()
	return s
}

func styled(s *screen.State, width, height int, skin *Skin) string {
	s.Width, s.Height = width, height
	s.Settle()
	var frame canvas.Canvas
	Render(&frame, s, skin)
	return frame.String()
}

func draw(s *screen.State, width, height int) string {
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
func everyPage(host *screen.Host) map[string]*screen.State {
	states := map[string]*screen.State{}
	for name, change := range map[string]func(*screen.State){
		"devices": func(*screen.State) {},
		"details": func(s *screen.State) { s.Push(screen.PageDetails) },
		"help":    func(s *screen.State) { s.Push(screen.PageHelp) },
		"users":   func(s *screen.State) { s.Push(screen.PageUsers) },
		"tree": func(s *screen.State) {
			s.OnProcesses, s.Processes.Tree = true, true
			s.Prompt = &screen.Prompt{Label: "filter:", Value: "py", Cursor: 1, Hint: "esc clears it"}
		},
		"process": func(s *screen.State) {
			if row, ok := s.Processes.Selected(); ok {
				s.Inspected = row
				s.Push(screen.PageProcess)
			}
			s.Prompt = &screen.Prompt{Label: "send TERM to 4000 of usera?", Hint: "y/N", Cursor: -1}
		},
		"replay": func(s *screen.State) {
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
