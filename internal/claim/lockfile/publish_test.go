package lockfile

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestReleaseLeavesNothing(t *testing.T) {
	d := newDir(t)
	h := publish(t, d, Hold)
	backdate(t, d.Path(), time.Hour)
	before := d.Changed()
	check(t, h.Release())
	wantFiles(t, d.Path(), 0)
	if !d.Changed().After(before) {
		t.Error("Changed did not move")
	}
}

func TestFailedWriteIsAnErrorAndLeavesNothing(t *testing.T) {
	d := newDir(t)
	// A file size limit cuts the write short just as a full disk does, and needs no privileges.
	if _, said := startHolder(t, d, "no room"); !strings.Contains(said, d.Path()) || !strings.Contains(said, syscall.EFBIG.Error()) {
		t.Errorf("the error was %q", said)
	}
	wantFiles(t, d.Path(), 0)
}

func TestOversizedClaimIsRefused(t *testing.T) {
	d := newDir(t)
	_, err := d.Publish(Record{Kind: Hold, Devices: slices.Repeat([]string{"GPU-aaaaaaaa"}, 2000)})
	wantError(t, err, "16 KiB")
	wantFiles(t, d.Path(), 0)
}

func TestKeepRepublishesAfterTheDirectoryIsRemoved(t *testing.T) {
	d := newDir(t)
	h := publish(t, d, Hold)
	check(t, h.Grant())
	check(t, os.RemoveAll(d.Path()))
	if restored, err := h.Keep(); !restored || err != nil {
		t.Fatalf("Keep = %v, %v", restored, err)
	}
	if e := wantLive(t, At(d.Path()), 1)[0]; e.ID != h.ID || !e.Granted {
		t.Errorf("got %+v", e)
	}
}

func TestInheritedCopyKeepsTheLock(t *testing.T) {
	d := newDir(t)
	h := publish(t, d, Hold)
	check(t, h.Grant())
	fd, err := unix.FcntlInt(h.File().Fd(), unix.F_DUPFD_CLOEXEC, 0)
	check(t, err)
	heir, err := d.Inherit(os.NewFile(uintptr(fd), "record"))
	check(t, err)
	check(t, h.Close())
	wantLive(t, d, 1)
	check(t, heir.Release())
	wantFiles(t, d.Path(), 0)
}

func TestShrink(t *testing.T) {
	d := newDir(t)
	grantLease(t, d, 10*MaxLease, "a", "b", "c")
	whole := wantLive(t, d, 1)[0]
	shrink := func(lease Entry, keep func(int) bool, want bool) {
		t.Helper()
		if done, err := d.Shrink(lease, keep); done != want || err != nil {
			t.Fatalf("Shrink = %v, %v; want %v", done, err, want)
		}
	}
	shrink(whole, func(i int) bool { return i != 1 }, true)
	shrink(whole, func(i int) bool { return i != 0 }, false) // a racer with the old record must not bring b back

	rest := wantLive(t, d, 1)[0]
	if !slices.Equal(rest.Devices, []string{"a", "c"}) || rest.Name(1) != "c" || rest.Note != "notebook" || !rest.Granted || !rest.Until.Equal(whole.Until) {
		t.Errorf("%+v became %+v", whole, rest)
	}
	shrink(rest, func(int) bool { return false }, true)
	wantFiles(t, d.Path(), 0)
}

func TestShrinkingByRootKeepsTheOwner(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("needs root")
	}
	const owner = 4242
	d := newDir(t)
	grantLease(t, d, time.Hour, "a", "b")
	check(t, os.Chown(d.Path()+"/"+wantLive(t, d, 1)[0].fileName(), owner, -1))
	_, err := d.Shrink(wantLive(t, d, 1)[0], func(i int) bool { return i == 0 })
	check(t, err)
	if e := wantLive(t, d, 1)[0]; e.UID != owner || len(e.Devices) != 1 {
		t.Errorf("got %+v", e)
	}
}

func TestShrinkingLeaseIsNeverOutOfSight(t *testing.T) {
	keys := make([]string, 150)
	for i := range keys {
		keys[i] = strconv.Itoa(i)
	}
	d := newDir(t)
	grantLease(t, d, time.Hour, keys...)
	for range 50 { // more files widen the gap between listing the lease and opening it
		publish(t, d, Hold)
	}
	missed := 0
	stop := scanContinually(t, d, func(live []Entry) {
		if !slices.ContainsFunc(live, func(e Entry) bool { return e.Kind == Lease }) {
			missed++
		}
	})
	for range len(keys) - 1 {
		leases, err := d.Scan(Lease)
		check(t, err)
		_, err = d.Shrink(leases[0], func(i int) bool { return i > 0 })
		check(t, err)
	}
	if stop(); missed > 0 {
		t.Errorf("%d scans saw neither the lease nor its replacement", missed)
	}
}
