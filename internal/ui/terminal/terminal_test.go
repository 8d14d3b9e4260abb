package terminal

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/muesli/termenv"

	"github.com/devtop/devtop/internal/dev/testrig"
	"github.com/devtop/devtop/internal/ui/canvas"
)

const panicVariable = "DEVTOP_TEST_PANIC_IN"

func TestMain(m *testing.M) {
	if place := os.Getenv(panicVariable); place != "" {
		screen, _ := Open()
		_ = screen.Run(context.Background(), &faulty{place: place})
		return
	}
	os.Exit(m.Run())
}

// faulty panics in one place after the first key.
type faulty struct {
	place   string
	pressed bool
}

func (*faulty) Init() tea.Cmd { return nil }
func (*faulty) View() string  { return "" }

func (f *faulty) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	if _, isKey := msg.(tea.KeyMsg); !isKey {
		return f, nil
	}
	f.pressed = true
	f.failIn("update")
	return f, tea.Batch(func() tea.Msg { return nil }, func() tea.Msg { f.failIn("command"); return nil })
}

var noColours = &canvas.Palette{Fg: []string{""}, Bg: []string{""}}

func (f *faulty) Draw(onto *canvas.Canvas) {
	onto.Reset(10, 1, noColours).Text(0, 0, "running", canvas.Style{})
	f.failIn("view")
}

func (f *faulty) failIn(place string) {
	if f.pressed && f.place == place {
		panic("a bug in " + place)
	}
}

func TestPanicRestoresTheTerminalAndShowsItsTrace(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	for _, place := range []string{"update", "view", "command"} {
		t.Run(place, func(t *testing.T) {
			cmd := exec.Command(self)
			cmd.Env = []string{panicVariable + "=" + place, "TERM=xterm-256color"}
			terminal := testrig.StartTerminal(t, cmd, 200, 200)
			terminal.WaitFor(t, "running")
			terminal.Type("x")
			if code := terminal.Wait(t); code != 2 || !strings.Contains(terminal.Screen(), "panic: a bug in "+place) {
				t.Errorf("exit code %d, with:\n%s", code, terminal.Screen())
			}
			terminal.Restored(t)
		})
	}
}

func TestAbilitiesComeFromTheEnvironment(t *testing.T) {
	for _, tc := range []struct {
		env     string
		colours termenv.Profile
		ascii   bool
	}{
		{"TERM=xterm-256color LANG=en_US.UTF-8", termenv.ANSI256, false},
		{"TERM=tmux-256color LANG=C CI=true", termenv.ANSI256, false},
		{"TERM=xterm-256color COLORTERM=truecolor LANG=de_DE.utf8", termenv.TrueColor, false},
		{"TERM=xterm-256color COLORTERM=truecolor NO_COLOR=1", termenv.Ascii, false},
		{"TERM=xterm LANG=en_US.UTF-8 LC_ALL=de_DE.ISO-8859-1", termenv.ANSI, true},
		{"TERM=screen", termenv.ANSI, false},
		{"TERM=putty", termenv.ANSI, false},
		{"TERM=linux", termenv.ANSI, true},
		{"TERM=vt100", termenv.Ascii, true},
	} {
		for _, name := range []string{"TERM", "COLORTERM", "NO_COLOR", "CLICOLOR", "CLICOLOR_FORCE", "LANG", "LC_ALL", "LC_CTYPE", "CI"} {
			t.Setenv(name, "")
		}
		for entry := range strings.FieldsSeq(tc.env) {
			name, value, _ := strings.Cut(entry, "=")
			t.Setenv(name, value)
		}
		if colours, ascii := Colours(), LacksUnicode(); colours != tc.colours || ascii != tc.ascii {
			t.Errorf("%s gives %s, ASCII %v", tc.env, colours.Name(), ascii)
		}
	}
}
