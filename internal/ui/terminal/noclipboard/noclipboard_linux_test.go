package noclipboard

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/atotto/clipboard"
)

func TestPathIsNotSearchedAndComesBack(t *testing.T) {
	if dir := os.Getenv("DIR_WITH_XCLIP"); dir != "" {
		if !clipboard.Unsupported || os.Getenv("PATH") != dir {
			t.Fatalf("xclip was found: %v; PATH is %q", !clipboard.Unsupported, os.Getenv("PATH"))
		}
		return
	}
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "xclip"), nil, 0o755); err != nil {
		t.Fatal(err)
	}
	child := exec.Command(os.Args[0])
	child.Env = []string{"PATH=" + dir, "DIR_WITH_XCLIP=" + dir}
	if out, err := child.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}
