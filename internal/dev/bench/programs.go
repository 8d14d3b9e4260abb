//go:build linux && cgo

package main

import (
	"bytes"
	"os/exec"
	"regexp"
)

// program is a monitor under measurement.
type program struct {
	name string
	path string // empty if it is not installed
	// watch makes it refresh every second, and once makes it print one reading. Once is nil if it cannot.
	watch, once []string
	// down and up move its cursor, if it has one.
	down, up string
}

func findPrograms(devtop string) []program {
	programs := []program{
		{name: "devtop", path: devtop, once: []string{"list", "--json"}, down: "\x1b[B", up: "\x1b[A"},
		{name: "gpustat", watch: []string{"-i", "1"}, once: []string{"--json"}},
		{name: "nvitop", watch: []string{"--monitor", "--interval", "1"}, once: []string{"--once"}, down: "\x1bOB", up: "\x1bOA"},
		{name: "nvtop", watch: []string{"--delay", "10"}, down: "\x1bOB", up: "\x1bOA"},
	}
	for i := 1; i < len(programs); i++ {
		programs[i].path, _ = exec.LookPath(programs[i].name)
	}
	if nvtop := &programs[3]; bytes.Contains(nvtop.ask("--help"), []byte("--snapshot")) {
		nvtop.once = []string{"--snapshot"}
	}
	return programs
}

// ask returns nothing for a program that is missing.
func (p program) ask(flag string) []byte {
	out, _ := exec.Command(p.path, flag).CombinedOutput()
	return out
}

func (p program) version() string {
	if p.path == "" {
		return "missing"
	}
	return string(regexp.MustCompile(`\d+(\.\d+)+`).Find(p.ask("--version")))
}
