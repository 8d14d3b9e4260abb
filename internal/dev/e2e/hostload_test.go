//go:build linux && cgo

package e2e

import (
	"bufio"
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"math"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/dev/testrig"
)

// recordedTraffic runs load in the middle of a recording, and returns the bytes in and out that the
// recorded rates add up to, by name. Just before and after the recording it calls mark.
func recordedTraffic(t *testing.T, m *testrig.Machine, load, mark func()) map[string][2]float64 {
	cmd := m.Command(t, "record", "--interval", "500ms")
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = cmd.Process.Kill(); _ = cmd.Wait() }()
	lines, sums := json.NewDecoder(bufio.NewReader(out)), map[string][2]float64{}
	var last time.Time
	for began, ended := false, (chan time.Time)(nil); ; {
		var s devices.Snapshot
		if err := lines.Decode(&s); err != nil {
			t.Fatal(err)
		}
		for _, traffic := range s.HostLoad.Traffic {
			seconds, sum := s.Time.Sub(last).Seconds(), sums[traffic.Name]
			sums[traffic.Name] = [2]float64{sum[0] + traffic.InBytesPerSecond.Or(0)*seconds, sum[1] + traffic.OutBytesPerSecond.Or(0)*seconds}
		}
		if last = s.Time; !began {
			began, ended = true, make(chan time.Time, 1)
			mark()
			go func() { defer func() { ended <- time.Now() }(); load() }()
		}
		select {
		case end := <-ended:
			if s.Time.After(end) {
				mark()
				return sums
			}
			ended <- end
		default:
		}
	}
}

func expectAbout(t *testing.T, what string, got, want, least float64) {
	t.Helper()
	t.Logf("%s: devtop %.1f MB, the other %.1f MB", what, got/1e6, want/1e6)
	if want < least || math.Abs(got-want) > want/10 {
		t.Errorf("%s: devtop's rates add up to %.0f bytes, against %.0f; the load alone was %.0f", what, got, want, least)
	}
}

var diskTurn sync.Mutex

// haveTheDisk keeps the other tests that load the disk waiting until this one has ended.
func haveTheDisk(t *testing.T) {
	diskTurn.Lock()
	t.Cleanup(diskTurn.Unlock)
}

func TestDiskRatesAgreeWithIostat(t *testing.T) {
	t.Parallel()
	haveTheDisk(t)
	const blocks, loadBytes = 8, 8 * 64 << 20
	iostat, m := testrig.Need(t, "iostat"), testrig.NewMachine(t)
	if made := testrig.Finish(t, m.Program(t, "dd", "if=/dev/zero", "of=shard", "count=1", "bs=4k", "oflag=direct")); made.Code != 0 {
		t.Skip("the temporary directory is not on a disk: " + made.Stderr)
	}
	var marks []map[string][2]float64
	sums := recordedTraffic(t, m, func() {
		for range blocks {
			script := "dd if=/dev/zero of=shard bs=4M count=16 oflag=direct conv=notrunc && dd if=shard of=/dev/null bs=4M iflag=direct && sleep 0.3"
			if out, err := m.Program(t, "sh", "-c", script).CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, out)
			}
		}
	}, func() {
		var report struct {
			Sysstat struct {
				Hosts []struct {
					Statistics []struct {
						Disk []struct {
							Name    string  `json:"disk_device"`
							Read    float64 `json:"kB_read"`
							Written float64 `json:"kB_wrtn"`
						}
					}
				}
			}
		}
		if err := json.Unmarshal([]byte(testrig.Finish(t, m.Program(t, iostat, "-dk", "-o", "JSON")).Stdout), &report); err != nil {
			t.Fatal(err)
		}
		mark := map[string][2]float64{}
		for _, d := range report.Sysstat.Hosts[0].Statistics[0].Disk {
			mark[d.Name] = [2]float64{d.Read * 1024, d.Written * 1024}
		}
		marks = append(marks, mark)
	})
	moved := func(name string, way int) float64 { return marks[1][name][way] - marks[0][name][way] }
	disk := slices.MaxFunc(slices.Collect(maps.Keys(marks[1])), func(a, b string) int { return cmp.Compare(moved(a, 0), moved(b, 0)) })
	expectAbout(t, disk+" read", sums[disk][0], moved(disk, 0), loadBytes)
	expectAbout(t, disk+" written", sums[disk][1], moved(disk, 1), loadBytes)
}

func TestNetworkRatesAgreeWithTheKernel(t *testing.T) {
	t.Parallel()
	const chunks, chunkBytes = 32, 16 << 20
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			_, _ = io.Copy(io.Discard, conn)
			conn.Close()
		}
	}()
	var marks []float64
	sums := recordedTraffic(t, testrig.NewMachine(t), func() {
		conn, err := net.Dial("tcp", listener.Addr().String())
		if err != nil {
			t.Error(err)
			return
		}
		defer conn.Close()
		chunk := make([]byte, chunkBytes)
		for range chunks {
			if _, err := conn.Write(chunk); err != nil {
				t.Error(err)
			}
			time.Sleep(80 * time.Millisecond) // spreads the load over several snapshots
		}
	}, func() {
		content, _ := os.ReadFile("/sys/class/net/lo/statistics/rx_bytes")
		count, err := strconv.ParseFloat(strings.TrimSpace(string(content)), 64)
		if err != nil {
			t.Fatal(err)
		}
		marks = append(marks, count)
	})
	expectAbout(t, "lo received", sums["lo"][0], marks[1]-marks[0], (chunks-1)*chunkBytes)
	expectAbout(t, "lo sent", sums["lo"][1], marks[1]-marks[0], (chunks-1)*chunkBytes)
}
