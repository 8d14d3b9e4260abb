package ledger

import (
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/host/account"
)

var me = account.Name(os.Geteuid())

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newLedger(t *testing.T) (Ledger, string) {
	t.Setenv("DEVTOP_SHARED_DIR", "")
	locks := Locks(t.TempDir())
	dir, err := locks.EnsureSub(subdir)
	must(t, err)
	return At(locks), dir
}

func everything(l Ledger) Usage {
	return l.Tally(Query{Since: time.Unix(0, 0), Until: time.Unix(1<<33, 0), Zone: time.UTC})
}

func anHour(ago time.Duration) Entry {
	start := time.Now().Add(-ago).Truncate(time.Second)
	return Entry{Device: "cuda:0", Key: "a", Claim: start.UnixNano(), Start: start, End: start.Add(time.Hour), Part: 1, Busy: Unknown, Watts: Unknown}
}

func TestAFileIsNeverOldToACleanerWhileItIsKept(t *testing.T) {
	l, dir := newLedger(t)
	must(t, l.Append(anHour(90*24*time.Hour)))
	names, err := list(dir)
	must(t, err)
	info, err := os.Stat(filepath.Join(dir, names[0]))
	must(t, err)
	if info.ModTime().Before(time.Now().AddDate(0, keptMonths-3, 0)) {
		t.Errorf("it is dated %v", info.ModTime())
	}
}

func TestTheSampleOfVersion1Opens(t *testing.T) {
	l, dir := newLedger(t)
	sample, err := os.ReadFile("testdata/v1.usage")
	must(t, err)
	must(t, os.WriteFile(dir+"/2026-12.0.A.usage", sample, 0o644))
	u := everything(l)
	own := Totals{Held: 7200, Observed: 3600, Busy: 1800, Metered: 3600, Joules: 300 * 3600, Waited: 900}
	seen := Totals{Held: 1800, Observed: 1800, Busy: 1800, Unlocked: 1800, Witnessed: 1800, Metered: 1800, Joules: 400 * 1800}
	if *u.ByUser[me] != own || *u.ByUser["userb"] != seen || *u.ByDevice["cuda:1"] != seen || u.ByDay["2026-12-01"].Held != 9000 {
		t.Errorf("%+v %+v", u.ByUser[me], u.ByUser["userb"])
	}
}

func TestTornAndForeignLinesAreSkippedAndCounted(t *testing.T) {
	l, dir := newLedger(t)
	e := anHour(3 * time.Hour)
	whole := e.encode()
	bad := []string{"2" + whole[1:len(whole)-1], "\x00\x00", strings.Repeat("x", 200_000), strings.Replace(whole[:len(whole)-1], "1000000\t0", "-5\t0", 1)}
	for cut := 1; cut < len(whole)-1; cut++ {
		bad = append(bad, whole[:cut])
	}
	month := dir + "/" + monthOf(e.Start).Format(monthLayout)
	must(t, l.Append(Entry{Key: "b", Start: e.Start, End: e.Start.Add(time.Millisecond)}))
	files, _ := filepath.Glob(month + "*")
	must(t, os.WriteFile(files[0], []byte(strings.Join(bad, "\n")), 0o644))
	must(t, os.Symlink(files[0], month+".0.link.usage"))
	must(t, syscall.Mkfifo(month+".0.pipe.usage", 0o644))
	must(t, l.Append(e))
	if u := everything(l); u.SkippedLines != len(bad) || len(u.Unread) != 2 || u.ByUser[me].Held != 3600 {
		t.Errorf("%d bad lines: %+v %+v", len(bad), u, u.ByUser[me])
	}
}

func TestTheDurablePlaceTakesOverAndOldMonthsGo(t *testing.T) {
	l, beside := newLedger(t)
	must(t, l.Append(anHour(5*time.Hour)))
	durable := t.TempDir()
	t.Setenv("DEVTOP_SHARED_DIR", durable)
	must(t, os.WriteFile(durable+"/2001-01.0.A.usage", nil, 0o644))
	must(t, l.Append(anHour(3*time.Hour)))
	old, _ := filepath.Glob(durable + "/2001*")
	both := everything(l).ByUser[me].Held
	must(t, os.RemoveAll(beside))
	if left := everything(l).ByUser[me].Held; both != 7200 || left != 3600 || old != nil {
		t.Errorf("%v s in both places, %v s in the durable one, and %q", both, left, old)
	}
}

func TestAnExpiredLeaseCountsWithoutAKeeper(t *testing.T) {
	l, _ := newLedger(t)
	e := anHour(3 * time.Hour)
	lease, err := l.locks.Publish(lockfile.Record{Kind: lockfile.Lease, Devices: []string{"a"}, Since: e.Claim, Expires: e.End.UnixNano()})
	must(t, err)
	must(t, lease.Grant())
	must(t, lease.Close())
	_, err = l.locks.Scan(lockfile.Lease)
	must(t, err)
	if got := everything(l).ByUser[me]; got == nil || *got != (Totals{Held: 3600}) {
		t.Errorf("%+v", got)
	}
}

// The reference counts minute by minute, across the end of a month, with every entry written twice.
func TestRandomSchedulesMatchACountByTheMinute(t *testing.T) {
	const minutes = 3000
	origin := monthOf(time.Now()).AddDate(0, -1, -1)
	at := func(minute int) time.Time { return origin.Add(time.Duration(minute) * time.Minute) }
	for seed := range uint64(20) {
		l, _ := newLedger(t)
		random := rand.New(rand.NewPCG(seed, 0))
		var lease, holds [2][minutes]float64
		var want Totals
		from, to := random.IntN(1000), 2000+random.IntN(1000)
		for claim := range 30 {
			device, start := random.IntN(2), random.IntN(minutes-400)
			end := start + 1 + random.IntN(399)
			e := Entry{Kind: Kind(random.IntN(2)), Key: string(rune('a' + device)), Claim: int64(claim), Start: at(start), End: at(end),
				Part: float64(1+random.IntN(4)) / 4, Waited: time.Minute, Busy: Unknown, Watts: Unknown}
			must(t, l.Append(e, e))
			if start >= from && start < to {
				want.Waited += 60
			}
			for m := start; m < end; m++ {
				if e.Kind == Lease {
					lease[device][m] = max(lease[device][m], e.Part)
				} else {
					holds[device][m] += e.Part
				}
			}
		}
		for m := from; m < to; m++ {
			want.Held += 60 * (min(max(lease[0][m], holds[0][m]), 1) + min(max(lease[1][m], holds[1][m]), 1))
		}
		u := l.Tally(Query{Since: at(from), Until: at(to), Zone: time.FixedZone("", 5*3600+1800)})
		for _, rows := range []map[string]*Totals{u.ByUser, u.ByDevice, u.ByDay} {
			var got Totals
			for _, row := range rows {
				got.Add(*row)
			}
			if math.Abs(got.Held-want.Held) > 1e-3 || got.Waited != want.Waited || got.Observed != 0 {
				t.Fatalf("seed %d: got %+v, want %+v", seed, got, want)
			}
		}
	}
}
