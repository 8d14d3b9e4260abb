package sysfs

import (
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func tree(t *testing.T, files map[string]string) Dir {
	t.Helper()
	root := t.TempDir()
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(root, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return Dir(root)
}

func TestRootsFollowTheEnvironment(t *testing.T) {
	t.Setenv("HOST_SYS", "")
	t.Setenv("HOST_PROC", "/host/proc")
	if sys, proc := Sys("class", "drm"), Proc("1"); sys != "/sys/class/drm" || proc != "/host/proc/1" {
		t.Errorf("got %q and %q", sys, proc)
	}
}

func TestValues(t *testing.T) {
	d := tree(t, map[string]string{"vendor": "0x1002\n", "id": "18446744073709551615\n", "temp": "-4500\n",
		"model": " Orin\x00\n", "uevent": "DRIVER=amdgpu\njunk\nALIAS = a=b\n"})
	if n, ok := d.Uint("vendor"); n != 0x1002 || !ok {
		t.Errorf("vendor = %d, %v", n, ok)
	}
	if n, ok := d.Uint("id"); n != 1<<64-1 || !ok {
		t.Errorf("id = %d, %v", n, ok)
	}
	if v, ok := d.Scaled("temp", 1000); v != -4.5 || !ok {
		t.Errorf("temp = %v, %v", v, ok)
	}
	if got := d.Text("model"); got != "Orin" || !d.Has("model") || d.Has("absent") {
		t.Errorf("model = %q", got)
	}
	if got := d.Pairs("uevent", "="); !maps.Equal(got, map[string]string{"DRIVER": "amdgpu", "ALIAS": "a=b"}) {
		t.Errorf("uevent = %v", got)
	}
}

func TestBadFilesAreUnknownNotZero(t *testing.T) {
	d := tree(t, map[string]string{"empty": "", "words": "N/A\n", "huge": "99999999999999999999999\n", "nan": "NaN\n"})
	if err := unix.Mkfifo(string(d.Sub("fifo")), 0o644); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"missing", "empty", "words", "huge", "nan", "fifo", "."} {
		_, isUint := d.Uint(name)
		if _, isScaled := d.Scaled(name, 1); isUint || isScaled {
			t.Errorf("%s gave a number", name)
		}
	}
}

func TestGlobSortsByNumber(t *testing.T) {
	var names []string
	for _, d := range tree(t, map[string]string{"card10": "", "card2": "", "card1": "", "version": ""}).Glob("card*") {
		names = append(names, d.Name())
	}
	if !slices.Equal(names, []string{"card1", "card2", "card10"}) {
		t.Error(names)
	}
}

func TestReadStopsAtTheLimit(t *testing.T) {
	path := string(tree(t, map[string]string{"long": strings.Repeat("x", 5000)}).Sub("long"))
	for limit, want := range map[int]int{1: 1, 256: 256, 4999: 4999, 5000: 5000, 9000: 5000} {
		if got := len(Read(path, nil, limit)); got != want {
			t.Errorf("limit %d: read %d bytes, want %d", limit, got, want)
		}
	}
}

// The kernel hands out its lists a page at a time, so a short read is not their end.
func TestReadGetsAllOfALongKernelList(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs /proc")
	}
	for _, buffer := range [][]byte{nil, make([]byte, 0, 64<<10)} {
		if content := string(Read("/proc/self/smaps", buffer, 16<<20)); !strings.Contains(content, "[stack]") {
			t.Errorf("the list ends after %d bytes, before the stack", len(content))
		}
	}
}
