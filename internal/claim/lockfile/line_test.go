package lockfile

import (
	"errors"
	"os"
	"runtime"
	"slices"
	"testing"
)

func queueUp(t *testing.T, d *Dir, ticket int64, keys ...string) *Handle {
	t.Helper()
	h, err := d.Publish(Record{Kind: Wait, Devices: keys, Count: 1, Since: ticket, Expects: keys})
	check(t, err)
	t.Cleanup(func() { _ = h.Close() })
	return h
}

func TestTheFrontHasTheFirstLiveWaitersOfEachLine(t *testing.T) {
	d := newDir(t)
	var line []*Handle
	for ticket := range int64(20) {
		line = append(line, queueUp(t, d, 10+ticket, []string{"a", "b", "a"}[ticket%2:][:2]...))
	}
	queueUp(t, d, 99, "a")
	check(t, errors.Join(line[0].Close(), line[2].MarkServed(), line[18].Close()))

	front, err := d.ScanFront()
	check(t, err)
	var waiting, expecting []int64
	for _, e := range front.Entries {
		if !e.Granted {
			waiting = append(waiting, e.Since)
		}
		if !e.Granted && e.Expects != nil {
			expecting = append(expecting, e.Since)
		}
	}
	slices.Sort(waiting)
	slices.Sort(expecting)
	if !slices.Equal(waiting, []int64{11, 13, 14, 99}) || !slices.Equal(expecting, []int64{11, 99}) || len(front.Unread) != 15 || front.Unread[0].Since != 15 {
		t.Errorf("read %v, of which %v expect devices; left %v", waiting, expecting, front.Unread)
	}
	if nearest, count := d.Ahead(front, line[3].ID, 3); count != 1 || nearest[0].ID != line[1].ID {
		t.Errorf("%d ahead: %v", count, nearest)
	}
	if nearest, _ := d.Ahead(front, line[19].ID, 2); nearest[0].ID != line[17].ID || nearest[1].ID != line[16].ID {
		t.Errorf("nearest are %v", nearest)
	}
}

func TestWatchWakesWhenARecordIsLetGo(t *testing.T) {
	d := newDir(t)
	h := publish(t, d, Hold)
	released := d.Watch(wantLive(t, d, 1))
	wantLive(t, d, 1)
	select {
	case <-released:
		t.Fatal("it woke while the record was held")
	default:
	}
	check(t, h.Close())
	<-released
}

func TestADeletedHoldStillKeepsItsDevices(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has markers")
	}
	d := newDir(t)
	var holds []*Handle
	for range 5 {
		h, err := d.Publish(Record{Kind: Hold, Devices: []string{"a", "b"}, Share: 1})
		check(t, err)
		defer h.Close()
		holds = append(holds, h)
	}
	deleted := func(key string) bool {
		_, err := d.ScanBeforeGrant([]string{key})
		return errors.Is(err, ErrDeleted)
	}
	for _, h := range holds {
		check(t, os.Remove(h.path()))
		if !deleted("b") || deleted("c") {
			t.Errorf("with its record gone: b %v, c %v", deleted("b"), deleted("c"))
		}
		_, err := h.Keep()
		check(t, err)
		if deleted("b") {
			t.Error("it still counts as deleted once it is back")
		}
	}
	check(t, holds[0].Release())
	if deleted("a") {
		t.Error("a released hold counts as deleted")
	}
}
