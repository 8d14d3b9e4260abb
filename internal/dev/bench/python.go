//go:build linux && cgo

package main

import (
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

//go:embed python.py
var pythonSource string

func measurePython(l *lab) (*table, error) {
	root, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}").Output()
	if err != nil {
		return nil, fmt.Errorf("finding the Python package: %w", err)
	}
	env := []string{
		"NVML_STANDIN_IDLE=all", "DEVTOP_BINARY=" + l.devtop().path,
		"PYTHONPATH=" + filepath.Join(strings.TrimSpace(string(root)), "python"),
	}
	var imported, claimed, released figure
	for run := range 4*l.runs + 1 {
		var times [3]float64
		cmd := l.command(env, "python3", "-c", pythonSource)
		cmd.Stderr = os.Stderr
		out, err := cmd.Output()
		if err == nil {
			_, err = fmt.Sscan(string(out), &times[0], &times[1], &times[2])
		}
		if err != nil {
			return nil, fmt.Errorf("timing python3: %w", err)
		}
		if run == 0 { // it compiles the package, as pip does when it installs
			continue
		}
		imported.add(times[0])
		claimed.add(times[1])
		released.add(times[2])
	}
	t := newTable("Python, ms", "devtop")
	t.add("`import devtop`", imported)
	t.add("`claim()`", claimed)
	t.add("`release()`", released)
	return t, nil
}
