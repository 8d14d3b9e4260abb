package lockfile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/devtop/devtop/internal/host/account"
)

func TestHoldEndsWithItsProcess(t *testing.T) {
	d := newDir(t)
	holder, _ := startHolder(t, d, "")
	e := wantLive(t, d, 1)[0]
	if !e.Granted || e.UID != os.Geteuid() || !d.Alive(e) {
		t.Errorf("got %+v, alive: %v", e, d.Alive(e))
	}
	check(t, holder.Process.Kill())
	_ = holder.Wait()
	if d.Alive(e) {
		t.Error("the hold outlived kill -9")
	}
	wantLive(t, d, 0)
	wantFiles(t, d.Path(), 0)
}

func TestOnlyAGrantedUnexpiredLeaseOutlivesItsProcess(t *testing.T) {
	d := newDir(t)
	pending := publish(t, d, Lease)
	if wantLive(t, d, 1)[0].Granted {
		t.Error("a pending lease reads as granted")
	}
	check(t, pending.Close())
	grantLease(t, d, -time.Second, "GPU-expired")
	grantLease(t, d, time.Hour, "GPU-live")
	if e := wantLive(t, d, 1)[0]; e.Devices[0] != "GPU-live" || e.Until.UnixNano() != e.Expires {
		t.Errorf("got %+v", e)
	}
	wantFiles(t, d.Path(), 1)
}

func TestLeaseIsCapped(t *testing.T) {
	d := newDir(t)
	grantLease(t, d, 10*MaxLease, "GPU-a")
	if left := time.Until(wantLive(t, d, 1)[0].Until); left > MaxLease || left < MaxLease-time.Hour {
		t.Errorf("%v is left", left)
	}
}

func TestSilentWaiterIsSkippedUntilItStirs(t *testing.T) {
	d := newDir(t)
	h := publish(t, d, Wait)
	e := wantLive(t, d, 1)[0]
	backdate(t, h.path(), 2*WaiterSilence)
	if wantLive(t, d, 0); d.Alive(e) {
		t.Error("a silent waiter reads as alive")
	}
	if restored, err := h.Keep(); restored || err != nil {
		t.Errorf("Keep = %v, %v", restored, err)
	}
	wantLive(t, d, 1)
}

func TestScanReturnsOnlyTheKindsAskedFor(t *testing.T) {
	d := newDir(t)
	hold := publish(t, d, Hold)
	publish(t, d, Wait)
	if live, err := d.Scan(Hold, Lease); err != nil || len(live) != 1 || live[0].ID != hold.ID {
		t.Errorf("got %+v, %v", live, err)
	}
}

func TestJunkHarmsNobody(t *testing.T) {
	d, target := newDir(t), filepath.Join(t.TempDir(), "target")
	check(t, os.WriteFile(target, []byte("precious"), 0o644))
	for _, kind := range []Kind{Hold, Lease, Wait, temporary} {
		name := func() string { return filepath.Join(d.Path(), newID()+"."+string(kind)) }
		check(t, errors.Join(os.Symlink(target, name()), os.Symlink("nowhere", name()), unix.Mkfifo(name(), 0o444), os.Mkdir(name(), 0o755)))
		plant(t, d, kind, "", modeGranted, false)
		plant(t, d, kind, "\x00\xff\xfe{", modeGranted, false)
		plant(t, d, kind, "unreadable", 0, false)
		sparse := plant(t, d, kind, "", modePending, false)
		check(t, errors.Join(os.Truncate(sparse, 1<<30), os.Chmod(sparse, modeGranted)))
	}
	foreign := filepath.Join(d.Path(), "README.hold")
	check(t, os.WriteFile(foreign, []byte("precious"), 0o644))
	publish(t, d, Hold)

	wantLive(t, d, 1)
	for _, path := range []string{target, foreign} {
		if content, err := os.ReadFile(path); string(content) != "precious" {
			t.Errorf("%s: %q, %v", path, content, err)
		}
	}
}

func TestUnreadableLiveClaimIsAnErrorNeverFree(t *testing.T) {
	const valid = `{"v":1,"id":"ID","kind":"hold","devices":["GPU-a"]}`
	for name, c := range map[string]struct{ content, want string }{
		"cut short":      {valid[:20], "garbled"},
		"no version":     {strings.Replace(valid, `"v":1,`, "", 1), "garbled"},
		"another id":     {strings.Replace(valid, "ID", newID(), 1), "garbled"},
		"another kind":   {strings.Replace(valid, "hold", "lease", 1), "garbled"},
		"no devices":     {strings.Replace(valid, `"GPU-a"`, "", 1), "garbled"},
		"negative share": {strings.Replace(valid, "{", `{"share":-1,`, 1), "garbled"},
		"oversized":      {valid + strings.Repeat(" ", maxRecordBytes), "garbled"},
		"newer":          {`{"v":2,"devices":{"new":"shape"}}`, "newer devtop"},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDir(t)
			plant(t, d, Hold, valid, modeGranted, true)
			plant(t, d, Hold, c.content, modeGranted, false)
			plant(t, d, Wait, c.content, modePending, true)
			wantLive(t, d, 1)

			path := plant(t, d, Hold, c.content, modeGranted, true)
			_, err := d.Scan(Hold)
			wantError(t, err, c.want, filepath.Base(path), account.Name(os.Geteuid()))
		})
	}
}

func TestNewerLeaseRefusesUntilItExpires(t *testing.T) {
	d := newDir(t)
	newer := func(length time.Duration) string {
		return fmt.Sprintf(`{"v":2,"expires":%d}`, time.Now().Add(length).UnixNano())
	}
	plant(t, d, Lease, newer(-time.Hour), modeGranted, false)
	wantLive(t, d, 0)
	plant(t, d, Lease, newer(time.Hour), modeGranted, false)
	_, err := d.Scan(Lease)
	wantError(t, err, "newer devtop")
	wantFiles(t, d.Path(), 2)
}

func TestOnlyAbandonedTemporaryFilesAreRemoved(t *testing.T) {
	d := newDir(t)
	backdate(t, plant(t, d, temporary, "", 0o600, false), 2*abandonedAfter)
	fresh := plant(t, d, temporary, "", 0o600, false)
	wantLive(t, d, 0)
	wantFiles(t, d.Path(), 1)
	_, err := os.Stat(fresh)
	check(t, err)
}

func TestScanningNeverDisturbsATaker(t *testing.T) {
	const leases = 40
	d := newDir(t)
	stop := scanContinually(t, d, func([]Entry) {})
	for range leases {
		grantLease(t, d, time.Hour, "GPU-a")
	}
	stop()
	wantLive(t, d, leases)
}

// scanContinually passes every scan to visit, until the function that it returns is called.
func scanContinually(t *testing.T, d *Dir, visit func([]Entry)) (stop func()) {
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for other := At(d.Path()); ; {
			select {
			case <-stopping:
				return
			default:
			}
			live, err := other.Scan(Hold, Lease)
			if err != nil {
				t.Error(err)
				return
			}
			visit(live)
		}
	}()
	return func() { close(stopping); <-stopped }
}

func TestAUsersLatestTurnStaysWhileTheyWait(t *testing.T) {
	d := newDir(t)
	first, second, last := publish(t, d, Wait), publish(t, d, Wait), publish(t, d, Wait)
	check(t, first.MarkServed())
	backdate(t, first.path(), time.Hour)
	check(t, second.MarkServed())
	for _, e := range wantLive(t, d, 2) {
		if e.Granted != (e.ID == second.ID) || e.Granted == e.Served.IsZero() {
			t.Errorf("%+v", e)
		}
	}
	wantFiles(t, d.Path(), 2)
	check(t, last.Release())
	wantLive(t, d, 0)
	wantFiles(t, d.Path(), 0)
}
