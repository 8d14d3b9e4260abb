//go:build linux && cgo

package e2e

import (
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/devtop/devtop/internal/dev/testrig"
)

// busyServerEnv returns the environment of 8 GPUs with drifting readings and 32 processes.
func busyServerEnv(b *testing.B, env ...string) []string {
	var pids []string
	for rank := range 32 {
		pids = append(pids, strconv.Itoa(testrig.Sleeper(b, "python train.py --config configs/large.yaml --rank", strconv.Itoa(rank))))
	}
	return append(env, "NVML_STANDIN_FROZEN", "NVML_STANDIN_IDLE", "NVML_STANDIN_PIDS="+strings.Join(pids, ","))
}

// procCounter reads a number from one of a process's files in /proc.
func procCounter(b *testing.B, pid int, file, name string) float64 {
	data, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	abortOn(b, err)
	_, rest, _ := strings.Cut(string(data), name+":")
	value, err := strconv.ParseFloat(strings.Fields(rest)[0], 64)
	abortOn(b, err)
	return value
}

// processorTime returns the processor time that a process has used, not counting its children.
func processorTime(b *testing.B, pid int) time.Duration {
	var used unix.Timespec
	abortOn(b, unix.ClockGettime(int32(^pid<<3|2), &used)) // the kernel's encoding of clock_getcpuclockid
	return time.Duration(used.Nano())
}

func processNamed(b *testing.B, m *testrig.Machine, name string) int {
	for _, pid := range processesOf(m) {
		if comm, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", pid)); string(comm) == name+"\n" {
			return pid
		}
	}
	b.Fatalf("no %s is running", name)
	return 0
}

// BenchmarkHundredHosts runs the monitor against 100 real `devtop record` processes.
// An iteration is one second with one key press: use -benchtime 30x.
func BenchmarkHundredHosts(b *testing.B) {
	const count = 100
	var names []string
	for i := range count {
		names = append(names, fmt.Sprintf("node%03d", i))
	}
	m := sshStandIn(b, busyServerEnv(b)...)
	cmd := m.Command(b, "--host", strings.Join(names, ","), "--interval", "1s")
	terminal := testrig.StartTerminal(b, cmd, 160, count+10)
	terminal.WaitUntil(b, "every host", func(screen string) bool { return strings.Count(screen, "H100") >= count })

	pid := cmd.Process.Pid
	cpu, read, beat := processorTime(b, pid), procCounter(b, pid, "io", "rchar"), time.Tick(time.Second)
	var latencies []time.Duration
	for b.Loop() {
		row := names[(len(latencies)+1)%count]
		pressed := time.Now()
		terminal.Type("j")
		awaitRow(b, terminal, ">", row)
		latencies = append(latencies, time.Since(pressed))
		<-beat
	}
	if screen := terminal.Screen(); strings.Contains(screen, "stale") {
		b.Fatalf("the viewer fell behind:\n%s", screen)
	}
	slices.Sort(latencies)
	b.ReportMetric(100*(processorTime(b, pid)-cpu).Seconds()/b.Elapsed().Seconds(), "%core")
	b.ReportMetric((procCounter(b, pid, "io", "rchar")-read)/count/b.Elapsed().Seconds(), "B/s/host")
	b.ReportMetric(procCounter(b, pid, "status", "VmHWM")/1024, "peak-MiB")
	b.ReportMetric(latencies[len(latencies)/2].Seconds()*1000, "median-key-ms")
	b.ReportMetric(latencies[len(latencies)-1].Seconds()*1000, "worst-key-ms")
	terminal.Type("q")
	awaitNoProcesses(b, m)
}

// BenchmarkLink measures what crosses a real SSH link. An iteration is one second.
func BenchmarkLink(b *testing.B) {
	for name, args := range map[string][]string{"host": {"devtop", "--host", "alpha"}, "plain": {"ssh", "-t", "alpha", "devtop"}} {
		b.Run(name, func(b *testing.B) {
			if args[0] == "ssh" {
				needRemoteTerminal(b)
			}
			viewer, far := sshLab(b, "alpha")
			abortOn(b, os.Remove(far[0].Dir+"/bin/devtop"))
			env := busyServerEnv(b)
			putFile(b, far[0].Machine, "bin/devtop", fmt.Sprintf("#!/bin/sh\nexec env -u %s -u %s %s %s \"$@\"\n", env[0], env[1], env[2], testrig.Binary(b)))
			cmd := viewer.Program(b, viewer.Dir+"/bin/"+args[0], args[1:]...)
			testrig.StartTerminal(b, cmd, 160, 50).WaitFor(b, "H100")
			ssh, devtop := processNamed(b, viewer, "ssh"), processNamed(b, far[0].Machine, "devtop")
			cpu, farCPU, bytes := processorTime(b, ssh), processorTime(b, devtop), far[0].downloaded.Load()
			for b.Loop() {
				time.Sleep(time.Second)
			}
			b.ReportMetric(float64(far[0].downloaded.Load()-bytes)/b.Elapsed().Seconds(), "wire-B/s")
			b.ReportMetric(100*(processorTime(b, ssh)-cpu).Seconds()/b.Elapsed().Seconds(), "ssh-%core")
			b.ReportMetric(100*(processorTime(b, devtop)-farCPU).Seconds()/b.Elapsed().Seconds(), "far-%core")
		})
	}
}

// writeDay writes 24 hours at 1 Hz, by giving real lines new times in turn, and returns the size.
func writeDay(b *testing.B, path string, lines []string) int64 {
	file, err := os.Create(path)
	abortOn(b, err)
	defer file.Close()
	var out io.WriteCloser = file
	if strings.HasSuffix(path, ".gz") {
		out = gzip.NewWriter(file)
	}
	midnight := time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC)
	for second := range secondsInADay {
		head, rest, _ := strings.Cut(lines[second%len(lines)], `"time":"`)
		_, rest, _ = strings.Cut(rest, `"`)
		_, err := fmt.Fprintf(out, `%s"time":%q%s`, head, midnight.Add(time.Duration(second)*time.Second).Format(time.RFC3339), rest)
		abortOn(b, err)
	}
	abortOn(b, out.Close())
	info, err := os.Stat(path)
	abortOn(b, err)
	return info.Size()
}

const secondsInADay = 24 * 60 * 60

// BenchmarkDayOfRecording opens 24 hours at 1 Hz, then goes to its end. It needs 2 GB in TMPDIR.
func BenchmarkDayOfRecording(b *testing.B) {
	for _, name := range []string{"day.jsonl", "day.jsonl.gz"} {
		b.Run(name, func(b *testing.B) {
			m := testrig.NewMachine(b, busyServerEnv(b, "TZ=UTC")...)
			size := writeDay(b, m.Dir+"/"+name, slices.Collect(strings.Lines(m.Run(b, "record", "--count", "10").Stdout)))
			var opened, ended time.Duration
			var peak float64
			for b.Loop() {
				began, cmd := time.Now(), m.Command(b, "--replay", name)
				terminal := testrig.StartTerminal(b, cmd, 160, 50)
				terminal.WaitFor(b, "H100")
				opened += time.Since(began)
				terminal.WaitFor(b, fmt.Sprint("/", secondsInADay))
				terminal.Type("g100%\r")
				terminal.WaitFor(b, "23:59:59")
				ended += time.Since(began)
				terminal.Type("{") // so that the peak includes reading back a history
				terminal.WaitFor(b, "23:00:00")
				peak = max(peak, procCounter(b, cmd.Process.Pid, "status", "VmHWM")/1024)
				terminal.Type("q")
				terminal.Wait(b)
			}
			b.ReportMetric(float64(size)/1e6, "file-MB")
			b.ReportMetric(opened.Seconds()*1000/float64(b.N), "open-ms")
			b.ReportMetric(ended.Seconds()/float64(b.N), "end-s")
			b.ReportMetric(peak, "peak-MiB")
		})
	}
}
