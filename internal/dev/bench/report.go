//go:build linux && cgo

package main

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/debug"
	"syscall"
	"time"
)

const yearEntries = 500_000

func measureReport(l *lab) (*table, error) {
	var took, memory [2]figure
	for i, entries := range []int{yearEntries / growth, yearEntries} {
		locks := filepath.Join(l.dir, fmt.Sprint("ledger", entries))
		if err := writeYear(filepath.Join(locks, "usage"), entries); err != nil {
			return nil, err
		}
		for range l.runs {
			if err := forgetOwnPeak(); err != nil {
				return nil, err
			}
			cmd := l.command([]string{"DEVTOP_LOCK_DIR=" + locks}, l.devtop().path, "report", "--since", "366d", "--json")
			if err := timeCommand(cmd, `"user":"user19"`, &took[i]); err != nil {
				return nil, err
			}
			memory[i].add(float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024)
		}
	}
	t := newTable("A year's report", "50,000 entries", "500,000 entries")
	t.add("Time, ms", took[:]...)
	t.add("Peak memory, MiB", memory[0].worst(), memory[1].worst())
	return t, nil
}

// writeYear writes overlapping entries of 20 users on 8 GPUs, out of order, in a file for each of 12 months.
func writeYear(dir string, entries int) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	const day = 24 * 60 * 60 * 1000
	random, now := rand.New(rand.NewPCG(1, 1)), time.Now().UTC()
	for ago := range 12 {
		month := time.Date(now.Year(), now.Month()-time.Month(ago), 1, 0, 0, 0, 0, time.UTC)
		file, err := os.Create(filepath.Join(dir, month.Format("2006-01")+".0.BENCH.usage"))
		if err != nil {
			return err
		}
		out, room := bufio.NewWriter(file), min(27*day, now.Sub(month).Milliseconds())
		for range (entries + 11) / 12 {
			gpu, start := random.IntN(8), month.UnixMilli()+random.Int64N(room+1)
			fmt.Fprintf(out, "1\thold\tuser%d\tcuda:%d\tGPU-de10de10-0000-4000-8000-%012d\t%d\t%d\t%d\t1000000\t%d\t%d\t450000\t.\n",
				random.IntN(20), gpu, gpu, start*1e6, start, 1+random.IntN(900_000), random.IntN(60_000), random.IntN(1e6))
		}
		if err := errors.Join(out.Flush(), file.Close()); err != nil {
			return err
		}
	}
	return nil
}

// forgetOwnPeak keeps this program's memory out of a child's figure: Linux starts a child's peak at its parent's.
func forgetOwnPeak() error {
	debug.FreeOSMemory()
	return os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)
}
