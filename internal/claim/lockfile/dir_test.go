package lockfile

import (
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/devtop/devtop/internal/host/account"
)

func TestDefaultPathIgnoresTMPDIR(t *testing.T) {
	t.Setenv("TMPDIR", "/elsewhere")
	t.Setenv("DEVTOP_LOCK_DIR", "")
	if got := DefaultPath(); got != "/var/tmp/devtop" {
		t.Error(got)
	}
}

func TestLookingCreatesNothing(t *testing.T) {
	parent := t.TempDir()
	wantLive(t, At(filepath.Join(parent, "locks")), 0)
	wantFiles(t, parent, 0)
}

func TestRacingFirstUsersShareOneDirectory(t *testing.T) {
	const rounds, racers = 25, 4
	for range rounds {
		parent := t.TempDir()
		path, start := filepath.Join(parent, "locks"), make(chan struct{})
		var group sync.WaitGroup
		for range racers {
			group.Go(func() {
				<-start
				h, err := At(path).Publish(Record{Kind: Hold, Devices: []string{"GPU-a"}})
				if err != nil {
					t.Error(err)
					return
				}
				t.Cleanup(func() { _ = h.Close() })
			})
		}
		close(start)
		group.Wait()
		wantLive(t, At(path), racers)
		wantFiles(t, parent, 1)
	}
}

func TestUmaskHidesNothingFromOtherUsers(t *testing.T) {
	d := At(filepath.Join(t.TempDir(), "locks"))
	startHolder(t, d, "umask 077")
	record := filepath.Join(d.Path(), wantLive(t, d, 1)[0].fileName())
	for path, want := range map[string]os.FileMode{d.Path(): os.ModeDir | sharedMode, record: modeGranted} {
		if info, err := os.Stat(path); err != nil || info.Mode() != want {
			t.Errorf("%s: %v, %v; want %v", path, info, err, want)
		}
	}
}

func TestUnusableDirectoryIsAnErrorThatNamesItsOwner(t *testing.T) {
	for name, create := range map[string]func(path string) error{
		"a file":    func(path string) error { return os.WriteFile(path, nil, 0o644) },
		"a symlink": func(path string) error { return os.Symlink(newDir(t).Path(), path) },
		"not sticky": func(path string) error {
			check(t, os.Mkdir(path, 0o700))
			return os.Chmod(path, 0o777)
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := At(filepath.Join(t.TempDir(), "locks"))
			check(t, create(d.Path()))
			_, err := d.Scan(Hold)
			wantError(t, err, d.Path(), account.Name(os.Geteuid()))
			_, err = d.Publish(Record{Kind: Hold, Devices: []string{"GPU-a"}})
			wantError(t, err, d.Path())
		})
	}
}

func TestOwnPrivateDirectoryIsUsable(t *testing.T) {
	d := At(t.TempDir())
	check(t, os.Chmod(d.Path(), 0o700))
	publish(t, d, Hold)
	wantLive(t, d, 1)
}
