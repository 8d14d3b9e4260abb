//go:build linux && cgo

// Command bench measures devtop beside its peers on the stand-in driver, and prints Markdown.
// It exits with 1 if a figure misses its limit. docs/dev/performance.md describes the method.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
)

type section struct {
	name string
	run  func(*lab) (*table, error)
}

var sections = []section{
	{"start", measureStart}, {"steady", measureSteady}, {"keys", measureKeys},
	{"scale", measureScale}, {"soak", measureSoak}, {"locks", measureLocks}, {"python", measurePython},
	{"queue", measureQueue}, {"why", measureWhy}, {"jobs", measureJobs}, {"report", measureReport},
}

// roles are parts that this program plays in a child, which loads the stand-in.
var roles = map[string]func() error{"soak": soak, "driver": timeDriverStart}

const roleVariable = "DEVTOP_BENCH_ROLE"

func main() {
	log.SetFlags(0)
	log.SetPrefix("bench: ")
	work := run
	if role, found := roles[os.Getenv(roleVariable)]; found {
		work = role
	}
	if err := work(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	var names []string
	for _, s := range sections {
		names = append(names, s.name)
	}
	binary := flag.String("devtop", "", "measure this `binary`, and not a fresh build")
	runs := flag.Int("runs", 3, "how often to repeat a long measurement; short ones are repeated three times as often")
	flag.Usage = func() {
		fmt.Fprintf(os.Stderr, "usage: go run ./internal/dev/bench [flags] [%s]...\n", strings.Join(names, "|"))
		flag.PrintDefaults()
	}
	flag.Parse()
	if *runs < 1 || slices.ContainsFunc(flag.Args(), func(name string) bool { return !slices.Contains(names, name) }) {
		flag.Usage()
		os.Exit(2)
	}

	l, err := newLab(*binary, *runs)
	if err != nil {
		return err
	}
	defer l.close()
	fmt.Println(l.describe())
	var failures []error
	for _, s := range sections {
		if flag.NArg() > 0 && !slices.Contains(flag.Args(), s.name) {
			continue
		}
		log.Print("measuring ", s.name)
		result, err := s.run(l)
		if err == nil {
			fmt.Print("\n", result)
			err = result.missed()
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", s.name, err))
		}
	}
	return errors.Join(failures...)
}
