//go:build linux && cgo

// Command bench measures devtop beside its peers on the stand-in driver, and prints Markdown.
// It exits with 1 unless every limit is shown to hold. docs/dev/performance.md describes the method.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"time"
)

type section struct {
	name string
	run  func(*lab) (*table, error)
}

var sections = []section{
	{"start", measureStart}, {"steady", measureSteady}, {"keys", measureKeys}, {"queue", measureQueue}, {"code", measureCode},
	{"stacks", measureStacks},
	{"jobs", measureJobs}, {"logs", measureLogs},
	// These have no limits.
	{"scale", measureScale}, {"soak", measureSoak}, {"locks", measureLocks}, {"python", measurePython},
	{"report", measureReport},
}

// soakVariable makes this program the soak's monitor, which has to be a child to load the stand-in.
const soakVariable = "DEVTOP_BENCH_SOAK"

func main() {
	log.SetFlags(0)
	log.SetPrefix("bench: ")
	work := run
	if os.Getenv(soakVariable) != "" {
		work = soak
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
	runs := flag.Int("runs", 3, "how often to repeat a long measurement; short ones are repeated in proportion")
	flag.Usage = func() {
		fmt.Fprintf(os.Stderr, "usage: go run ./internal/dev/bench [flags] [%s]...\n", strings.Join(names, "|"))
		flag.PrintDefaults()
	}
	flag.Parse()
	if *runs < 1 || *longQueue < 1 || *manyJobs < 1 || slices.ContainsFunc(flag.Args(), func(name string) bool { return !slices.Contains(names, name) }) {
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
		began := time.Now()
		result, err := s.run(l)
		log.Printf("%s took %v", s.name, time.Since(began).Round(time.Second))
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
