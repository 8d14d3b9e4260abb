package model_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/demo"
	"github.com/devtop/devtop/internal/dev/testrig"
	"github.com/devtop/devtop/model"
	"github.com/devtop/devtop/sampler"
	"github.com/devtop/devtop/themes"
)

// embed is all that another program needs to show the monitor.
func embed(t *testing.T, dir string) {
	system := devices.Open(devices.WithBackend("demo", demo.Backend()), devices.Simulated(), devices.WithEnviron(nil),
		devices.WithLockDir(dir+"/locks"), devices.WithStateDir(dir), devices.WithSystemDir(dir))
	defer system.Close()
	theme, err := themes.Load("default", "")
	if err != nil {
		t.Fatal(err)
	}
	source := sampler.Local(system, time.Second, devices.View{Live: true})
	monitor := model.New(t.Context(), model.Options{Hosts: []model.Host{{Source: source}}, Interval: time.Second, Theme: theme})
	if _, err := tea.NewProgram(monitor, tea.WithAltScreen()).Run(); err != nil {
		t.Fatal(err)
	}
}

func TestTheModelRunsUnderAStockProgram(t *testing.T) {
	if dir := os.Getenv("EMBED_IN"); dir != "" {
		embed(t, dir)
		return
	}
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = []string{"EMBED_IN=" + t.TempDir(), "TERM=xterm-256color"}
	terminal := testrig.StartTerminal(t, cmd, 100, 30)
	terminal.WaitFor(t, "cuda:7")
	terminal.Type("/finetune")
	terminal.WaitUntil(t, "the filter applies", func(screen string) bool {
		return strings.Contains(screen, "filter: finetune") && !strings.Contains(screen, "ipykernel")
	})
	terminal.Type("\rj\r")
	terminal.WaitFor(t, "cuda:1  SIMULATED H100")
	terminal.Resize(130, 40)
	terminal.WaitUntil(t, "the page fills the new size", func(screen string) bool {
		lines := strings.Split(screen, "\n")
		return len(lines) >= 40 && strings.Index(lines[39], "q quit") > 110
	})
	terminal.Type("q")
	if code := terminal.Wait(t); code != 0 {
		t.Errorf("exit code %d:\n%s", code, terminal.Raw())
	}
	terminal.Restored(t)
}
