//go:build linux && cgo

package e2e

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/crypto/bcrypt"

	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/dev/testrig"
)

// serveOn starts the exporter and returns its address.
func serveOn(t testing.TB, m *testrig.Machine, args ...string) string {
	t.Helper()
	log := startDaemon(t, m.Command(t, append([]string{"serve", "--listen", "0"}, args...)...))
	var found []string
	testrig.Eventually(t, "devtop to listen on loopback", func() bool {
		found = regexp.MustCompile(`address=(127\.0\.0\.1:\d+)\s`).FindStringSubmatch(log())
		return found != nil
	})
	return found[1]
}

// httpGet returns a page and its status, which is 0 if there was no answer.
func httpGet(client *http.Client, address string) (string, int) {
	response, err := client.Get(address)
	if err != nil {
		return err.Error(), 0
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body), response.StatusCode
}

var scrapeClient = &http.Client{Timeout: 30 * time.Second}

func scrape(t testing.TB, address string) string {
	t.Helper()
	page, status := httpGet(scrapeClient, "http://"+address+"/metrics")
	if status != http.StatusOK {
		t.Fatalf("status %d: %s", status, page)
	}
	return page
}

// backdateLease makes the machine's only lease that much older.
func backdateLease(t *testing.T, m *testrig.Machine, by time.Duration) {
	t.Helper()
	path := lockRecords(m, ".lease")[0]
	content, err := os.ReadFile(path)
	abortOn(t, err)
	var record lockfile.Record
	abortOn(t, json.Unmarshal(content, &record))
	record.Since -= int64(by)
	content, err = json.Marshal(record)
	abortOn(t, err)
	abortOn(t, os.Remove(path))
	abortOn(t, os.WriteFile(path, content, 0o444))
}

func TestServePassesPromtoolAndAnswersEveryDashboardQuery(t *testing.T) {
	t.Parallel()
	promtool, prometheus := testrig.Need(t, "promtool"), testrig.Need(t, "prometheus")
	job := testrig.Sleeper(t, "python", "train.py", "--token=secret")
	m := testrig.NewMachine(t, "NVML_STANDIN_IDLE=2", "NVML_STANDIN_FAULT=lost:7", fmt.Sprint("NVML_STANDIN_PIDS=", job))
	m.Run(t, "lock", "2", "--note", `say "hi" to C:\new\`)
	backdateLease(t, m, time.Hour) // a new lock is not called idle
	exporter := serveOn(t, m)

	page := scrape(t, exporter)
	if !strings.Contains(page, `note="say \"hi\" to C:\\new\\"`) || strings.Contains(page, "secret") || strings.Contains(page, "train.py") {
		t.Errorf("the note is missing or a command line is there:\n%s", page)
	}
	lint := exec.Command(promtool, "check", "metrics")
	lint.Stdin = strings.NewReader(page)
	if r := testrig.Finish(t, lint); r.Code != 0 {
		t.Errorf("promtool: %+v", r)
	}

	shipped := func(name string) string {
		data, err := os.ReadFile("../../../contrib/" + name)
		abortOn(t, err)
		return string(data)
	}
	putFile(t, m, "alerts.yml", shipped("alerts.yml"))
	config := putFile(t, m, "prometheus.yml", strings.NewReplacer("127.0.0.1:9835", exporter, "15s", "1s").Replace(shipped("prometheus.yml")))
	server := spareAddress(t)
	startDaemon(t, m.Program(t, prometheus, "--config.file", config, "--storage.tsdb.path", m.Dir+"/data", "--web.listen-address", server))

	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	abortOn(t, json.Unmarshal([]byte(shipped("grafana-dashboard.json")), &dashboard))
	queries := []string{
		`count by (instance) (devtop_info)`, // behind the dashboard's choice of host
		`ALERTS{alertname="GPULost", device="cuda:7"}`, `ALERTS{alertname="GPULockedButIdle", device="cuda:2"}`,
		`devtop_lock_claims{note="say \"hi\" to C:\\new\\"}`,
	}
	for _, panel := range dashboard.Panels {
		queries = append(queries, strings.NewReplacer("$instance", ".*", "$__range", "1h").Replace(panel.Targets[0].Expr))
	}
	if want := strings.Count(shipped("grafana-dashboard.json"), `"expr"`); len(dashboard.Panels) != want || want == 0 {
		t.Fatalf("%d panels have %d queries", len(dashboard.Panels), want)
	}
	for _, query := range queries {
		testrig.Eventually(t, "data for "+query, func() bool {
			body, _ := httpGet(scrapeClient, "http://"+server+"/api/v1/query?query="+url.QueryEscape(query))
			var answer struct{ Data struct{ Result []struct{} } }
			return json.Unmarshal([]byte(body), &answer) == nil && len(answer.Data.Result) > 0
		})
	}
}

func TestServeForgetsAFinishedJob(t *testing.T) {
	t.Parallel()
	testrig.Race(t)
	worker := testrig.Sleeper(t, "python")
	m := testrig.NewMachine(t, fmt.Sprint("NVML_STANDIN_PIDS=", worker))
	address := serveOn(t, m)
	job := m.Command(t, "run", "-d", "0", "--", "sleep", "600")
	abortOn(t, job.Start())
	user := `user="` + m.Snapshot(t).User + `"`
	testrig.Eventually(t, "the job's series", func() bool {
		page := scrape(t, address)
		return hasRow(page, "devtop_lock_claims{", user) && hasRow(page, "devtop_user_memory_bytes{", user)
	})
	abortOn(t, job.Process.Kill())
	_ = job.Wait()
	abortOn(t, syscall.Kill(worker, syscall.SIGKILL))
	testrig.Eventually(t, "all its series but the ledger's counters to go", func() bool {
		for line := range strings.Lines(scrape(t, address)) {
			if strings.Contains(line, user) && !strings.Contains(line, "_total{") {
				return false
			}
		}
		return true
	})
}

func TestServeAnswersWhileAGPUHangsForGood(t *testing.T) {
	t.Parallel()
	for _, fault := range []string{"hang:3", "hang:3@1"} {
		address := serveOn(t, testrig.NewMachine(t, "NVML_STANDIN_FAULT="+fault))
		testrig.Eventually(t, "cuda:3 to be stale with no readings, and cuda:4 live", func() bool {
			page := scrape(t, address)
			return hasRow(page, `devtop_device_health{device="cuda:3",health="stale"`, "} 1") &&
				!strings.Contains(page, `utilization_ratio{device="cuda:3"`) && hasRow(page, `utilization_ratio{device="cuda:4"`, "} 0.75")
		})
	}
}

func TestServeWithTLSAndAPassword(t *testing.T) {
	t.Parallel()
	lender := httptest.NewTLSServer(nil) // for its loopback certificate, and a client that trusts it
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	abortOn(t, err)
	hash, err := bcrypt.GenerateFromPassword([]byte("right"), bcrypt.MinCost)
	abortOn(t, err)
	m := testrig.NewMachine(t)
	putFile(t, m, "key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	putFile(t, m, "cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})))
	address := serveOn(t, m, "--demo", "--web-config", putFile(t, m, "web.yml",
		"tls_server_config: {cert_file: cert.pem, key_file: key.pem}\nbasic_auth_users: {usera: '"+string(hash)+"'}\n"))
	for prefix, want := range map[string]int{"https://usera:right@": 200, "https://usera:wrong@": 401, "https://": 401, "http://": 400} {
		page, status := httpGet(lender.Client(), prefix+address+"/metrics")
		if status != want || strings.Contains(page, "SIMULATED") != (want == 200) {
			t.Errorf("%s: status %d: %.200s", prefix, status, page)
		}
	}
}

func TestServeNamesWhatIsWrong(t *testing.T) {
	t.Parallel()
	m := testrig.NewMachine(t)
	for flag, want := range map[string]string{
		"--listen=" + serveOn(t, m): "address already in use",
		"--listen=99999":            "not an address",
		"--web-config=" + putFile(t, m, "web.yml", "tsl: 1\n"): "web.yml",
	} {
		if r := m.Run(t, "serve", "--listen=0", flag); r.Code == 0 || !strings.Contains(r.Stderr, want) {
			t.Errorf("%s: %+v", flag, r)
		}
	}
}

func BenchmarkScrape(b *testing.B) {
	for _, fault := range []string{"", "hang:3"} {
		b.Run("fault="+fault, func(b *testing.B) {
			address := serveOn(b, testrig.NewMachine(b, busyServerEnv(b, "NVML_STANDIN_FAULT="+fault)...))
			for b.Loop() {
				scrape(b, address)
			}
		})
	}
}
