package model

import (
	"os"
	"slices"
	"testing"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/ui/screen/screentest"
	"github.com/devtop/devtop/themes"
)

func TestMovingThrough64GPUs(t *testing.T) {
	monitor(t, Options{}, func(r *rig) {
		r.show(screentest.Idle(64, 0))
		for _, step := range [][2]string{{"", "cuda:0 "}, {"pgdown", "cuda:11"}, {"end", "cuda:63"}, {"down", "cuda:63"}, {"pgup", "cuda:52"}, {"k", "cuda:51"}, {"home", "cpu"}, {"up", "cpu"}} {
			if step[0] != "" {
				r.press(step[0])
			}
			r.see("│>", step[1])
		}
	})
}

func TestArrowsCrossTheColumnsOfPanes(t *testing.T) {
	monitor(t, Options{}, func(r *rig) {
		r.show(screentest.Idle(7, 0))
		r.send(tea.WindowSizeMsg{Width: 160, Height: 50})
		for _, step := range [][2]string{{"left", "cuda:0"}, {"right", "cuda:4"}, {"right", "cuda:4"}, {"up", "cuda:3"}, {"right", "cuda:6"}, {"left", "cuda:2"}} {
			r.press(step[0])
			r.see("> " + step[1])
		}
	})
}

func (r *rig) mouse(button tea.MouseButton, x, y int) {
	r.send(tea.MouseMsg{X: x, Y: y, Button: button, Action: tea.MouseActionPress})
	r.send(tea.MouseMsg{X: x, Y: y, Button: button, Action: tea.MouseActionRelease})
}

func TestMouse(t *testing.T) {
	monitor(t, Options{}, func(r *rig) {
		r.show(screentest.Shared(8, 0))
		r.mouse(tea.MouseButtonLeft, 30, r.see("cuda:5"))
		r.mouse(tea.MouseButtonWheelDown, 30, 5)
		r.mouse(tea.MouseButtonLeft, 30, r.see(">", "cuda:6"))
		r.see("readings")
		r.press("esc")
		r.mouse(tea.MouseButtonLeft, 30, r.see("ipykernel"))
		r.see(">", "ipykernel")
		r.mouse(tea.MouseButtonLeft, 12, r.see("USER"))
		r.see("USER▲")
		r.send(tea.WindowSizeMsg{Width: 160, Height: 50})
		r.mouse(tea.MouseButtonLeft, 100, r.see("cuda:7")+2)
		r.see("> cuda:7")
	})
}

func TestFilterSortAndTheCursorThatFollowsItsProcess(t *testing.T) {
	monitor(t, Options{}, func(r *rig) {
		r.show(screentest.Shared(8, 0))
		r.press("/", "USERA rank=1")
		r.see("4001")
		r.seeNo("4000")
		r.press("z", "enter")
		r.see("no process matches")
		r.press("esc", "tab", "jj")
		r.see(">", "4004")
		r.press(">")
		if r.see("GPU▼"); r.see(">", "4004") < r.see("4005") {
			t.Errorf("the idle process is not last:\n%s", r.screen())
		}
		r.press("r", "t")
		r.see("GPU▲")
		r.see(">", "4004", "├─")

		r.press("enter")
		r.see("ipykernel")
		r.show(screentest.Shared(2, 1))
		r.see("no longer listed")
		r.press("K", "y")
		r.did(0)
	})
}

func TestSlowReadingsAreAskedForOnlyWhileShown(t *testing.T) {
	monitor(t, Options{}, func(r *rig) {
		r.show(stillStarting())
		r.show(screentest.Idle(3, 0))
		r.press("j", "enter", "right", "esc", "home", "j")
		if got, want := r.machines[0].focuses, []string{"GPU-1", "GPU-2", "", "cpu", ""}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestMachineWithoutGPUShowsItsProcesses(t *testing.T) {
	monitor(t, Options{}, func(r *rig) {
		s := screentest.Idle(0, 0)
		s.Devices[0].Processes = []devices.Process{
			{PID: 1, Command: devices.Known("init"), CPUPercent: devices.Known(0.0)},
			{PID: 2, Command: devices.Known("make"), CPUPercent: devices.Known(90.0)},
		}
		r.show(s)
		if r.see("make") > r.see("init") || !slices.Equal(r.machines[0].focuses, []string{"cpu"}) {
			t.Errorf("focus %q:\n%s", r.machines[0].focuses, r.screen())
		}
	})
}

func TestThemeKeyCyclesPastABrokenTheme(t *testing.T) {
	dir := t.TempDir()
	if err := os.Mkdir(dir+"/themes", 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(dir+"/themes/a.toml", []byte("text = 'teal'"), 0o644); err != nil {
		t.Fatal(err)
	}
	first, _ := themes.Load("default", "")
	monitor(t, Options{Theme: first, ThemeDir: dir}, func(r *rig) {
		r.show(screentest.Idle(1, 0))
		before := r.model.View()[:100]
		r.press("c")
		r.see("not a colour")
		if r.press("cc"); r.model.View()[:100] == before {
			t.Error("the colours did not change")
		}
		r.see(`theme = "` + themes.Names(dir)[3] + `"`)
	})
}
