// Command stress races many real devtop processes for the stand-in's GPUs, killing and stopping
// them at random, and checks every grant with a witness of its own. docs/dev/stress.md describes it.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/devtop/devtop/internal/dev/testrig/standin"
)

const module = "github.com/devtop/devtop"

func main() {
	t := &trial{progress: os.Stderr, longestFault: 2 * time.Second}
	flag.IntVar(&t.processes, "processes", 200, "devtop processes at a time")
	flag.IntVar(&t.gpus, "gpus", 8, "stand-in GPUs, 4 to 64")
	flag.IntVar(&t.grants, "grants", 10000, "grants to reach")
	flag.Uint64Var(&t.seed, "seed", 1, "seed of the requests and faults")
	control := flag.Bool("control", false, "build devtop without its second scan, which the witness must notice")
	flag.StringVar(&t.binary, "devtop", "", "race this `binary`, and not a fresh build")
	flag.StringVar(&t.older, "beside", "", "let every fourth process run this other `binary`, such as the last release")
	flag.Parse()
	t.stopAtViolation = *control
	if err := stress(t, *control); err != nil {
		fmt.Fprintln(os.Stderr, "stress:", err)
		os.Exit(1)
	}
}

func stress(t *trial, control bool) (err error) {
	if t.processes < 1 || t.gpus < 4 || t.gpus > 64 {
		return errors.New("give at least 1 process, and 4 to 64 GPUs")
	}
	if t.dir, err = os.MkdirTemp("", "devtop-stress-"); err != nil {
		return err
	}
	defer os.RemoveAll(t.dir)
	t.driver = filepath.Join(t.dir, "driver")
	syscall.Umask(0o022)
	err = errors.Join(os.Chmod(t.dir, os.ModeSticky|0o777), standin.Build(t.driver))
	if t.binary == "" || control {
		t.binary = filepath.Join(t.dir, "devtop")
		err = errors.Join(err, build(t.binary, control))
	}
	if control { // nothing else may be to blame
		t.longestFault = 0
	}
	if err != nil {
		return err
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	began := time.Now()
	err = t.run(ctx)
	fmt.Printf("%v\ntook %v\n", t, time.Since(began).Round(time.Second))
	return errors.Join(err, t.verdict())
}

const withoutSecondScan = `package devices

func (*System) verify(*attempt, string, []int) error { return nil }
`

// build writes devtop to path. The control comes from an overlay, so the product has no such switch.
func build(path string, control bool) error {
	args := []string{"build", "-ldflags=-w", "-o", path}
	if control {
		dir, err := exec.Command("go", "list", "-f", "{{.Dir}}", module+"/devices").Output()
		if err != nil {
			return fmt.Errorf("run this inside devtop's source: %w", err)
		}
		replaced := map[string]string{filepath.Join(strings.TrimSpace(string(dir)), "acquire_verify.go"): path + ".go"}
		overlay, err := json.Marshal(struct{ Replace map[string]string }{replaced})
		err = errors.Join(err, os.WriteFile(path+".go", []byte(withoutSecondScan), 0o644), os.WriteFile(path+".json", overlay, 0o644))
		if err != nil {
			return err
		}
		args = append(args, "-overlay", path+".json")
	}
	if out, err := exec.Command("go", append(args, module)...).CombinedOutput(); err != nil {
		return fmt.Errorf("building devtop: %w\n%s", err, out)
	}
	return nil
}
