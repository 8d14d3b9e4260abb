package metrics

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/dev/testrig"
)

func exporterOf(look func(context.Context) (devices.Snapshot, error)) http.Handler {
	return Exporter{Look: look, Version: "1.0", Log: slog.New(slog.DiscardHandler)}.handler()
}

func get(h http.Handler) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	h.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return response
}

func awkwardPage() string {
	at := time.Unix(1000, 0)
	busy := devices.Status{
		Sample: devices.Sample{
			Info: devices.Info{ID: "cuda:0", Key: "K", Name: "N", Backend: "b"}, Health: devices.HealthOK,
			ReadAt: time.Now().Add(-1500 * time.Second), ReadTook: 250 * time.Millisecond,
			UtilizationPercent: devices.Known(95.0), ClockMHz: devices.Known(1980.0), MemoryUsedBytes: devices.Known[uint64](0),
			Extra: map[string]float64{
				"encoder_percent": 7, "pcie_tx_bytes_per_second": 5, "fan_rpm": 120, "memory_clock_mhz": 2, "load_1m": 3,
				"core_volts": 1, "swap_bytes": 1, "soc_watts": 1, "edge_celsius": 1, "energy_joules": 9,
			},
			Processes: []devices.Process{
				{User: devices.Known("usera"), Command: devices.Known("train --token=secret"), MemoryBytes: devices.Known[uint64](10)},
				{User: devices.Known("usera"), MemoryBytes: devices.Known[uint64](5), UtilizationPercent: devices.Known(50.0)},
				{User: devices.Known("usera")}, {User: devices.Known("userb")}, {MemoryBytes: devices.Known[uint64](9)},
			},
		},
		Mismatch: devices.MismatchIntruder,
		Locks: []devices.Claim{
			{Kind: devices.ClaimLease, User: "usera", Note: "\"a\\b\"\n\x1b\xff", Since: at, Expires: devices.Known(at.Add(time.Second))},
			{Kind: devices.ClaimHold, User: "usera", Note: "x\t", Since: at.Add(time.Hour), ShareBytes: 3, Command: "secret"},
			{Kind: devices.ClaimHold, User: "usera", Note: "x\n", Since: at, ShareBytes: 4},
		},
	}
	lost := devices.Status{Sample: devices.Sample{Info: devices.Info{ID: "cuda:1", Key: "L"}, Health: devices.HealthLost}}
	snapshot := devices.Snapshot{
		Simulated: "SIMULATED", Devices: []devices.Status{busy, lost}, Waiters: make([]devices.Waiter, 2),
		Problems: []devices.Problem{{Source: "amd", Absent: true}, {Source: "locks"}, {Source: "locks"}},
	}
	return get(exporterOf(func(context.Context) (devices.Snapshot, error) { return snapshot, nil })).Body.String()
}

func TestSeriesAreInBaseUnitsAndUnknownsAreAbsent(t *testing.T) {
	page := strings.ReplaceAll(awkwardPage(), `device="cuda:0",key="K",`, "")
	for _, line := range []string{
		`devtop_info{simulated="SIMULATED",version="1.0"} 1`,
		`devtop_queue_length 2`,
		`devtop_backend_duration_seconds{backend="b"} 0.25`,
		`devtop_device_reading_joules{name="N",reading="energy"} 9`,
		`devtop_problem{source="locks"} 1`,
		`devtop_device_utilization_ratio{name="N"} 0.95`,
		`devtop_device_clock_hertz{name="N"} 1.98e+09`,
		`devtop_device_memory_used_bytes{name="N"} 0`,
		`devtop_device_reading_ratio{name="N",reading="encoder"} 0.07`,
		`devtop_device_reading_bytes_per_second{name="N",reading="pcie_tx"} 5`,
		`devtop_device_reading_revolutions_per_second{name="N",reading="fan"} 2`,
		`devtop_device_reading{name="N",reading="load_1m"} 3`,
		`devtop_device_health{device="cuda:1",health="lost",key="L",name=""} 1`,
		`devtop_device_locks{name="N"} 3`,
		`devtop_device_mismatch{mismatch="intruder",name="N"} 1`,
		`devtop_lock_expiry_timestamp_seconds{kind="lease",name="N",note="\"a\\b\" ?` + "\ufffd" + `",user="usera"} 1001`,
		`devtop_lock_claims{kind="hold",name="N",note="x ",user="usera"} 2`,
		`devtop_lock_start_timestamp_seconds{kind="hold",name="N",note="x ",user="usera"} 1000`,
		`devtop_lock_share_bytes{kind="hold",name="N",note="x ",user="usera"} 7`,
		`devtop_user_processes{name="N",user="usera"} 3`,
		`devtop_user_memory_bytes{name="N",user="usera"} 15`,
		`devtop_user_memory_bytes{name="N",user=""} 9`,
		`devtop_user_utilization_ratio{name="N",user="usera"} 0.5`,
	} {
		if !strings.Contains(page, "\n"+line+"\n") {
			t.Errorf("missing: %s", line)
		}
	}
	for _, absent := range []string{
		"secret", `"amd"`, "devtop_device_power_watts", `_ratio{device="cuda:1"`, `devtop_device_locks{device="cuda:1"`,
		`devtop_user_memory_bytes{name="N",user="userb"}`, `expiry_timestamp_seconds{kind="hold"`,
	} {
		if strings.Contains(page, absent) {
			t.Errorf("present: %s", absent)
		}
	}
}

func TestPromtoolAcceptsEveryFamilyAndTheShippedFiles(t *testing.T) {
	promtool := testrig.Need(t, "promtool")
	for _, args := range []string{
		"check metrics", "check rules ../../contrib/alerts.yml", "check config ../../contrib/prometheus.yml",
		"test rules testdata/alerts_test.yml",
	} {
		cmd := exec.Command(promtool, strings.Fields(args)...)
		cmd.Stdin = strings.NewReader(awkwardPage())
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("promtool %s: %v\n%s", args, err, out)
		}
	}
}

func TestScrapesPastTheLimitAreRefused(t *testing.T) {
	entered, release := make(chan struct{}), make(chan struct{})
	h := exporterOf(func(context.Context) (devices.Snapshot, error) {
		entered <- struct{}{}
		<-release
		return devices.Snapshot{}, devices.ErrClosed
	})
	var scrapes sync.WaitGroup
	for range maxScrapes {
		scrapes.Go(func() {
			if code := get(h).Code; code != http.StatusInternalServerError {
				t.Errorf("a failed snapshot gave status %d", code)
			}
		})
		<-entered
	}
	if code := get(h).Code; code != http.StatusServiceUnavailable {
		t.Errorf("status %d", code)
	}
	close(release)
	scrapes.Wait()
}

func TestOnlyADeviceThatWasReadHasAnAge(t *testing.T) {
	page := awkwardPage()
	if !strings.Contains(page, `sample_age_seconds{device="cuda:0",key="K",name="N"} 15`) || strings.Contains(page, `sample_age_seconds{device="cuda:1"`) {
		t.Error(page)
	}
}

// Prometheus 3 refuses a page without a type that it knows, and any Prometheus a series that comes twice.
func TestThePageSaysItsFormatAndHasEachSeriesOnce(t *testing.T) {
	alike := []devices.Process{{User: devices.Known("a\tb")}, {User: devices.Known("a b")}}
	response := get(exporterOf(func(context.Context) (devices.Snapshot, error) {
		return devices.Snapshot{Devices: []devices.Status{{Sample: devices.Sample{Info: devices.Info{ID: "cuda:0"}, Processes: alike}}}}, nil
	}))
	if got := response.Header().Get("Content-Type"); got != "text/plain; version=0.0.4; charset=utf-8" {
		t.Errorf("the type is %q", got)
	}
	if n := strings.Count(response.Body.String(), "\ndevtop_user_processes{"); n != 1 {
		t.Errorf("%d series in\n%s", n, response.Body)
	}
}
