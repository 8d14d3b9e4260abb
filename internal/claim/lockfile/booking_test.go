package lockfile

import (
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"testing"
	"time"
)

func TestTheStoredBookingOpensWhole(t *testing.T) {
	want := Record{
		V: 1, ID: "3fa91c0123456789abcdef0123456789", Kind: Booking, Devices: []string{"GPU-5d02b7e4"}, Names: []string{"cuda:3"},
		Since: 1798277400e9, Starts: 1798362000e9, Expires: 1798376400e9, Note: "paper deadline",
	}
	content, _ := os.ReadFile("testdata/booking-v1.booking")
	if got, err := decode(want.fileName(), content); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestABookingReachesNoFurtherThanItsLimits(t *testing.T) {
	now := time.Now()
	r := Record{Starts: now.AddDate(1, 0, 0).UnixNano(), Expires: now.AddDate(2, 0, 0).UnixNano()}
	if got := r.end(Booking, now).Sub(now); got != MaxAhead+MaxLease {
		t.Errorf("it lasts for %v", got)
	}
}

func TestTheStoredNoticeOpensOnceForItsOwner(t *testing.T) {
	d := At(t.TempDir())
	if err := d.Tell(os.Geteuid(), "to be replaced"); err != nil {
		t.Fatal(err)
	}
	content, _ := os.ReadFile("testdata/notice-v1.notice")
	path := d.Notices()[0].path
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	forged := filepath.Join(filepath.Dir(path), strconv.Itoa(os.Geteuid())+"-other"+noticeSuffix)
	if os.WriteFile(forged, content, 0o644) != nil || os.Chown(forged, 4242, -1) != nil { // only root can play another user
		_ = os.Remove(forged)
	}
	want := Notice{1, time.Date(2026, 12, 26, 9, 30, 0, 0, time.UTC), "root ended your lease on cuda:3: driver upgrade", path}
	if got := d.Notices(); !reflect.DeepEqual(got, []Notice{want}) || !got[0].Take() || got[0].Take() {
		t.Errorf("got %+v", got)
	}
}
