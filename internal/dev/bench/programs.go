//go:build linux && cgo

package main

import (
	"bytes"
	"log"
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
	// sign is what shows that a frame has the GPUs in it, where their name may not.
	sign string
	// opens, if set, is a key to press after the first frame, and opened shows that it has been answered.
	opens, opened string
}

// The programs' places in [lab.programs], and so in each row of figures.
const (
	atDevtop = iota
	atGpustat
	atNvitop
	atNvtop
)

func findPrograms(devtop string) []program {
	programs := []program{
		{name: "devtop", path: devtop, once: []string{"list", "--json"}, down: "\x1b[B", up: "\x1b[A"},
		{name: "gpustat", watch: []string{"-i", "1"}, once: []string{"--json"}},
		{
			name: "nvitop", watch: []string{"--monitor", "--interval", "1"}, once: []string{"--once"}, down: "\x1bOB", up: "\x1bOA",
			sign: "W / ", // a GPU's power; its compact layout prints no name
		},
		{name: "nvtop", watch: []string{"--delay", "10"}, down: "\x1bOB", up: "\x1bOA"},
	}
	for i := 1; i < len(programs); i++ {
		programs[i].path, _ = exec.LookPath(programs[i].name)
	}
	if nvtop := &programs[atNvtop]; bytes.Contains(nvtop.ask("--help"), []byte("--snapshot")) {
		nvtop.once = []string{"--snapshot"}
	}
	return programs
}

// excuse turns a peer's failure into a gap in its column. Only devtop's own ends a measurement.
func (p program) excuse(err error, figures ...*figure) error {
	if err == nil || p.name == "devtop" {
		return err
	}
	log.Print(err)
	for _, f := range figures {
		*f = figure{absence: failed}
	}
	return nil
}

// ask returns nothing for a program that is missing.
func (p program) ask(flag string) []byte {
	out, _ := exec.Command(p.path, flag).CombinedOutput()
	return out
}

func (p program) version() string {
	if p.path == "" {
		return missing
	}
	return string(regexp.MustCompile(`\d+(\.\d+)+`).Find(p.ask("--version")))
}
