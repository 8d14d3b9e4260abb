//go:build linux && cgo

package opencl

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	bt "github.com/devtop/devtop/internal/dev/backendtest"
	"github.com/devtop/devtop/internal/dev/testrig"
)

func TestContract(t *testing.T) {
	const pocl = "/etc/OpenCL/vendors/pocl.icd"
	t.Setenv("OCL_ICD_FILENAMES", "")
	t.Setenv("OCL_ICD_VENDORS", t.TempDir())
	bt.Absent(t, api.Backend())
	if _, err := os.Stat(pocl); err != nil {
		testrig.Missing(t, "pocl-opencl-icd is not installed")
	}
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("OCL_ICD_VENDORS", pocl)
	bt.Contract(t, api.Backend)
}

func TestDriversAreFoundWhereTheLoadersLook(t *testing.T) {
	dir := t.TempDir()
	bt.TreeIn(t, dir).Write("", bt.Files{"usual/a.icd": "liba.so", "usual/notes.txt": "", "other/b.icd": "libb.so"})
	t.Setenv("OPENCL_VENDOR_PATH", dir+"/usual")
	t.Setenv("OCL_ICD_FILENAMES", "libfirst.so")
	for vendors, want := range map[string]string{
		"": "a.icd", "a.icd": "a.icd", dir + "/other": "b.icd", dir + "/other/b.icd": "b.icd", "libc.so.6": "libc.so.6", dir + "/none": "",
	} {
		t.Setenv("OCL_ICD_VENDORS", vendors)
		var names []string
		for _, driver := range drivers() {
			names = append(names, filepath.Base(driver))
		}
		bt.Equal(t, "OCL_ICD_VENDORS="+vendors, strings.Join(names, " "), strings.TrimSpace("libfirst.so "+want))
	}
}
