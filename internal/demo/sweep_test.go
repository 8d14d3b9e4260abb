package demo

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/internal/claim/lockfile"
	"github.com/devtop/devtop/internal/job"
)

func TestTheSweepAlwaysHasAWinnerAndItsMishaps(t *testing.T) {
	t.Parallel()
	s, now := NewSweep(lockfile.At(t.TempDir())), time.Unix(1_800_000_000, 0)
	s.now = func() time.Time { return now }
	for range 40 {
		now = now.Add(37 * time.Second)
		l := s.List(s.Select(), job.Query{})
		if best := job.BestWords(l.Jobs); !strings.Contains(best, "job 904 (lr=0.01 bs=256)") || l.Counts[job.Running] != 2 || l.Counts[job.Queued] == 0 {
			t.Fatalf("at %v: %q, %v", now, best, l.Counts)
		}
		var outcomes []string
		for _, j := range l.Jobs {
			if j.Outcome() != "" {
				outcomes = append(outcomes, j.Outcome())
			}
			ran, _ := j.Ran(now)
			if truth := ran.Seconds() / trials[j.ID-FirstJob].length.Seconds(); j.State == job.Running && math.Abs(j.Progress.Or(0)-truth) > 0.02 {
				t.Errorf("job %d is at %v, and says %v", j.ID, truth, j.Progress)
			}
		}
		if len(outcomes) != 2 || !strings.HasPrefix(outcomes[0], "diverged at 2") || !strings.Contains(outcomes[1], "CUDA out of memory") {
			t.Fatalf("at %v: %q", now, outcomes)
		}
	}
}

func TestTheSweepGivesWayToARequestThatNeedsItsGPUs(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := NewSweep(lockfile.At(dir + "/locks"))
	system := devices.Open(devices.WithBackend("demo", s.Backend()), devices.Simulated(), devices.WithEnviron(nil),
		devices.WithLockDir(dir+"/locks"), devices.WithStateDir(dir), devices.WithSystemDir(dir))
	defer system.Close()
	for _, c := range []struct {
		count, running int
		want           []string
	}{{2, 2, []string{"cuda:1", "cuda:2"}}, {4, 0, []string{"cuda:1", "cuda:2", "cuda:3", "cuda:6"}}} {
		lock, err := system.Acquire(t.Context(), devices.Request{Count: c.count, Wait: true})
		if err != nil {
			t.Fatal(err)
		}
		got := slices.Clone(lock.Claim.Devices)
		if slices.Sort(got); !slices.Equal(got, c.want) || s.List(s.Select(), job.Query{}).Counts[job.Running] != c.running {
			t.Errorf("got %v beside %v", got, s.List(s.Select(), job.Query{}).Counts)
		}
		_ = lock.Release()
	}
}
