package apple

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/devtop/devtop/devices"
	bt "github.com/devtop/devtop/internal/dev/backendtest"
)

// mac returns back ends whose ioreg prints the fixture, and a function that edits what it prints.
func mac(t *testing.T) (open func() devices.Backend, edit func(oldNew ...string)) {
	fixture, err := os.ReadFile("testdata/ioreg.txt")
	if err != nil {
		t.Fatal(err)
	}
	ioreg := filepath.Join(t.TempDir(), "ioreg")
	write := func(path, content string) {
		if err := os.WriteFile(path, []byte(content), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	edit = func(oldNew ...string) { write(ioreg+".txt", strings.NewReplacer(oldNew...).Replace(string(fixture))) }
	write(ioreg, "#!/bin/sh\nexec cat \"$0.txt\"\n")
	edit()
	return func() devices.Backend { return &backend{platform: "darwin/arm64", ioreg: ioreg} }, edit
}

func TestContract(t *testing.T) {
	bt.Absent(t, &backend{platform: "linux/amd64"})
	bt.Absent(t, &backend{platform: "darwin/amd64"})
	open, _ := mac(t)
	bt.Contract(t, open)
}

func computing(s devices.Sample) string {
	var states []string
	for _, p := range s.Processes {
		states = append(states, fmt.Sprint(p.PID, "=", !p.Graphics))
	}
	return strings.Join(states, " ")
}

func TestReadingsAndProcesses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		open, edit := mac(t)
		read := bt.Reader(t, open())
		s := read("mps")
		bt.Equal(t, "name", s.Name, "Apple M3 Max")
		bt.Is(t, "cores", s.Cores, 40)
		bt.Is(t, "load", s.UtilizationPercent, 90)
		bt.Is(t, "memory", s.MemoryUsedBytes, 2000000)
		bt.Equal(t, "shared, and wanting a second sample", s.SharedMemory && s.NeedsSecond, true)

		time.Sleep(time.Second)
		edit("=1000000000", "=1400000000", "=7000000000", "=7150000000")
		s = read("mps")
		bt.Equal(t, "computing", computing(s), "400=false 500=false 700=true")
		bt.Is(t, "the job's load", s.Processes[2].UtilizationPercent, 80)

		time.Sleep(time.Second)
		edit("=1000000000", "=1800000000", "Renderer Utilization %\"=5", "Renderer Utilization %\"=88")
		bt.Equal(t, "computing, when all the load is drawing", computing(read("mps")), "400=false 500=false 700=false")
	})
}

func TestOddOutputMakesReadingsUnknown(t *testing.T) {
	open, edit := mac(t)
	read := bt.Reader(t, open())
	edit("=2000000", "=18446744071000000000", "%\"=90", "%\"=900", "= 40", "= <2800>")
	s := read("mps")
	bt.Unknown(t, "a negative size", s.MemoryUsedBytes)
	bt.Unknown(t, "load", s.UtilizationPercent)
	bt.Unknown(t, "cores", s.Cores)

	edit("PerformanceStatistics", "Other")
	s = read("mps")
	bt.Equal(t, "a virtual machine has no readings", s.NoLoadReading && s.NoMemoryReading, true)

	missing := &backend{platform: "darwin/arm64", ioreg: filepath.Join(t.TempDir(), "none")}
	if _, err := missing.Sample(t.Context(), s.Info, devices.Brief); err == nil {
		t.Error("no error without ioreg")
	}
}

func FuzzRegistry(f *testing.F) {
	f.Add("+-o A\n\"PerformanceStatistics\" = {\"Device Utilization %\"=4}\n+-o B\n\"IOUserClientCreator\" = \"pid 1, a\"")
	f.Fuzz(func(t *testing.T, listing string) {
		gpu, clients := parseRegistry(listing)
		if load := percent(gpu["PerformanceStatistics"], "Device Utilization %").Or(0); load < 0 || load > 100 {
			t.Errorf("the load is %v", load)
		}
		for _, client := range clients {
			if pid, _, ok := client.creator(); ok && pid <= 0 {
				t.Errorf("the PID is %d", pid)
			}
		}
	})
}
