package selection

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

func exclude(key string) func(*Saved) error {
	return func(s *Saved) error { s.Excluded = append(s.Excluded, Entry{Key: key}); return nil }
}

func storeWith(t *testing.T, content string) Store {
	t.Helper()
	store := ForUser(t.TempDir(), "node1")
	if err := os.WriteFile(store.Path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return store
}

func TestAnExclusionKeepsWhoMadeItAndWhen(t *testing.T) {
	got, err := Store{Path: "testdata/v1-with-author.json"}.Load()
	want := []Entry{{"GPU-aaaa", "cuda:5", "ECC", "usera", time.Date(2026, 12, 26, 9, 30, 0, 0, time.UTC)}}
	if err != nil || !reflect.DeepEqual(got.Excluded, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestVersion1IsReadAndWrittenAsStored(t *testing.T) {
	sample, err := os.ReadFile("testdata/v1.json")
	if err != nil {
		t.Fatal(err)
	}
	want := Saved{Version: 1, Default: &Entry{Key: "GPU-aaaa", ID: "cuda:3"}, Excluded: []Entry{{Key: "0000:3b:00.0", ID: "hip:0", Note: "fan is loud"}}}
	for _, content := range []string{string(sample), "\ufeff" + strings.ReplaceAll(string(sample), "\n", "\r\n\r\n")} {
		store := storeWith(t, content)
		if got, err := store.Load(); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v", got, err)
		}
		err := store.Update(func(*Saved) error { return nil })
		if written, _ := os.ReadFile(store.Path); err != nil || string(written) != string(sample) {
			t.Errorf("wrote %s, %v", written, err)
		}
	}
}

func TestDamagedOrNewerFileIsNamedAndKept(t *testing.T) {
	for content, want := range map[string]string{
		"": "damaged", `{"version": 1, "def`: "damaged", "{}": "no format version", `{"version": 1, "excluded": 3}`: "damaged",
		`{"version": 2, "excluded": {"new": "shape"}}`: "newer devtop",
	} {
		store := storeWith(t, content)
		err := store.Update(exclude("GPU-a"))
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), store.Path) {
			t.Errorf("%q: got %v, want %q and the path", content, err, want)
		}
		if after, _ := os.ReadFile(store.Path); string(after) != content {
			t.Errorf("%q was overwritten with %q", content, after)
		}
	}
}

func TestConcurrentChangesAreAllKept(t *testing.T) {
	const writers = 16
	store := ForUser(filepath.Join(t.TempDir(), "not", "yet"), "node1")
	var group sync.WaitGroup
	for i := range writers {
		group.Go(func() {
			_, loadErr := store.Load()
			if err := errors.Join(loadErr, store.Update(exclude(strconv.Itoa(i)))); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	if saved, err := store.Load(); err != nil || len(saved.Excluded) != writers {
		t.Errorf("%d of %d changes are left, %v", len(saved.Excluded), writers, err)
	}
}

func TestRefusedChangeSavesNothing(t *testing.T) {
	store, refusal := ForUser(t.TempDir(), "node1"), errors.New("no")
	err := store.Update(func(s *Saved) error { s.Default = &Entry{}; return refusal })
	if saved, loadErr := store.Load(); !errors.Is(err, refusal) || loadErr != nil || saved.Default != nil {
		t.Errorf("got %v, then %+v, %v", err, saved, loadErr)
	}
}

func TestEachHostHasItsOwnFileInsideTheDirectory(t *testing.T) {
	a, b := ForUser("/state", "node1"), ForUser("/state", "../node1")
	if a.Path == b.Path || filepath.Dir(b.Path) != "/state" {
		t.Errorf("got %s and %s", a.Path, b.Path)
	}
}

func TestWithoutAHomeNothingIsSaved(t *testing.T) {
	t.Setenv("HOME", "")
	t.Setenv("XDG_STATE_HOME", "")
	store := ForUser(UserDir(), "node1")
	if _, err := store.Load(); err != nil {
		t.Error(err)
	}
	if err := store.Update(exclude("GPU-a")); err == nil || !strings.Contains(err.Error(), "HOME") {
		t.Errorf("got %v", err)
	}
}

func TestSystemExclusionsAreReadableDespiteTheUmask(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "devtop")
	defer syscall.Umask(syscall.Umask(0o077))
	if err := ForSystem(dir).Update(exclude("GPU-a")); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]os.FileMode{dir: 0o755, ForSystem(dir).Path: 0o644} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s: %v, %v; want %v", path, info, err, want)
		}
	}
}
