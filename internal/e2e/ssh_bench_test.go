//go:build linux && cgo

package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/devtop/devtop/internal/testrig"
)

// sshBusyServer returns the environment of 8 GPUs with drifting readings and 32 processes.
func sshBusyServer(b *testing.B, env ...string) []string {
	var pids []string
	for rank := range 32 {
		pids = append(pids, strconv.Itoa(testrig.Sleeper(b, "python train.py --config configs/large.yaml --rank", strconv.Itoa(rank))))
	}
	return append(env, "NVML_STANDIN_FROZEN", "NVML_STANDIN_IDLE", "NVML_STANDIN_PIDS="+strings.Join(pids, ","))
}

// sshCounter reads a number from one of a process's files in /proc.
func sshCounter(b *testing.B, pid int, file, name string) float64 {
	data, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	sshMust(b, err)
	_, rest, _ := strings.Cut(string(data), name+":")
	value, err := strconv.ParseFloat(strings.Fields(rest)[0], 64)
	sshMust(b, err)
	return value
}

// sshCPU returns the processor time that a process has used, not counting its children.
func sshCPU(b *testing.B, pid int) time.Duration {
	var used unix.Timespec
	sshMust(b, unix.ClockGettime(int32(^pid<<3|2), &used)) // the kernel's encoding of clock_getcpuclockid
	return time.Duration(used.Nano())
}

// BenchmarkHundredHosts runs the monitor against 100 real `devtop record` processes.
// An iteration is one second with one key press: use -benchtime 30x.
func BenchmarkHundredHosts(b *testing.B) {
	const count = 100
	var names []string
	for i := range count {
		names = append(names, fmt.Sprintf("node%03d", i))
	}
	m := sshStandIn(b, sshBusyServer(b)...)
	cmd := m.Command(b, "--host", strings.Join(names, ","), "--interval", "1s")
	terminal := testrig.StartTerminal(b, cmd, 160, count+10)
	terminal.WaitUntil(b, "every host", func(screen string) bool { return strings.Count(screen, "H100") >= count })

	pid := cmd.Process.Pid
	cpu, read, beat := sshCPU(b, pid), sshCounter(b, pid, "io", "rchar"), time.Tick(time.Second)
	var latencies []time.Duration
	for b.Loop() {
		row := names[(len(latencies)+1)%count]
		pressed := time.Now()
		terminal.Type("j")
		sshRow(b, terminal, ">", row)
		latencies = append(latencies, time.Since(pressed))
		<-beat
	}
	slices.Sort(latencies)
	b.ReportMetric(100*(sshCPU(b, pid)-cpu).Seconds()/b.Elapsed().Seconds(), "%core")
	b.ReportMetric((sshCounter(b, pid, "io", "rchar")-read)/count/b.Elapsed().Seconds(), "B/s/host")
	b.ReportMetric(sshCounter(b, pid, "status", "VmHWM")/1024, "peak-MiB")
	b.ReportMetric(latencies[len(latencies)/2].Seconds()*1000, "median-key-ms")
	b.ReportMetric(latencies[len(latencies)-1].Seconds()*1000, "worst-key-ms")
	terminal.Type("q")
	sshLeavesNothing(b, m)
}

// BenchmarkLink measures what crosses a real SSH link. An iteration is one second.
func BenchmarkLink(b *testing.B) {
	for name, args := range map[string][]string{"host": {"devtop", "--host", "alpha"}, "plain": {"ssh", "-t", "alpha", "devtop"}} {
		b.Run(name, func(b *testing.B) {
			viewer, far := sshLab(b, "alpha")
			sshMust(b, os.Remove(far[0].Dir+"/bin/devtop"))
			env := sshBusyServer(b)
			sshPut(b, far[0].Machine, "bin/devtop", fmt.Sprintf("#!/bin/sh\nexec env -u %s -u %s %s %s \"$@\"\n", env[0], env[1], env[2], testrig.Binary(b)))
			cmd := viewer.Program(b, viewer.Dir+"/bin/"+args[0], args[1:]...)
			testrig.StartTerminal(b, cmd, 160, 50).WaitFor(b, "H100")
			ssh := slices.Max(sshProcesses(viewer))
			cpu, bytes := sshCPU(b, ssh), far[0].downloaded.Load()
			for b.Loop() {
				time.Sleep(time.Second)
			}
			b.ReportMetric(float64(far[0].downloaded.Load()-bytes)/b.Elapsed().Seconds(), "wire-B/s")
			b.ReportMetric(100*(sshCPU(b, ssh)-cpu).Seconds()/b.Elapsed().Seconds(), "ssh-%core")
		})
	}
}

// BenchmarkDayOfRecording opens 24 hours at 1 Hz, then goes to its end.
func BenchmarkDayOfRecording(b *testing.B) {
	m := testrig.NewMachine(b, sshBusyServer(b, "TZ=UTC")...)
	line := m.Run(b, "record", "--count", "1").Stdout
	stamp, err := json.Marshal(recordLines(b, line)[0].Time)
	sshMust(b, err)
	head, rest, _ := strings.Cut(line, string(stamp))
	file, err := os.Create(m.Dir + "/day.jsonl")
	sshMust(b, err)
	day, midnight := bufio.NewWriter(file), time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC)
	for at := midnight; at.Day() == midnight.Day(); at = at.Add(time.Second) {
		fmt.Fprintf(day, "%s%q%s", head, at.Format(time.RFC3339), rest)
	}
	sshMust(b, day.Flush())
	sshMust(b, file.Close())

	var opened, indexed time.Duration
	var peak float64
	for b.Loop() {
		began, cmd := time.Now(), m.Command(b, "--replay", file.Name())
		terminal := testrig.StartTerminal(b, cmd, 160, 50)
		terminal.WaitFor(b, "H100")
		opened += time.Since(began)
		for !strings.Contains(terminal.Screen(), "23:59:59") {
			terminal.Type("g100%\r")
			time.Sleep(200 * time.Millisecond)
		}
		indexed += time.Since(began)
		peak = max(peak, sshCounter(b, cmd.Process.Pid, "status", "VmHWM")/1024)
		terminal.Type("q")
		terminal.Wait(b)
	}
	b.ReportMetric(float64(len(line))*86400/1e6, "file-MB")
	b.ReportMetric(opened.Seconds()*1000/float64(b.N), "open-ms")
	b.ReportMetric(indexed.Seconds()/float64(b.N), "end-s")
	b.ReportMetric(peak, "peak-MiB")
}
