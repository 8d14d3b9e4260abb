//go:build linux && cgo

package vulkan

import (
	"path/filepath"
	"strings"
	"testing"
	"unsafe"

	bt "github.com/devtop/devtop/internal/dev/backendtest"
	"github.com/devtop/devtop/internal/dev/testrig"
)

func TestContract(t *testing.T) {
	use := func(manifests ...string) {
		t.Setenv("VK_DRIVER_FILES", strings.Join(manifests, ":"))
		t.Setenv("VK_ICD_FILENAMES", strings.Join(manifests, ":"))
	}
	use(filepath.Join(t.TempDir(), "none.json"))
	bt.Absent(t, api.Backend())
	lavapipe, _ := filepath.Glob("/usr/share/vulkan/icd.d/lvp_icd*.json")
	if len(lavapipe) == 0 {
		testrig.Missing(t, "mesa-vulkan-drivers is not installed")
	}
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	use(lavapipe...)
	bt.Contract(t, api.Backend)
}

// A driver writes the whole C structure, so one that is too short here corrupts memory.
func TestStructuresHaveTheirSizesInC(t *testing.T) {
	got := [...]uintptr{
		unsafe.Sizeof(applicationInfo{}), unsafe.Sizeof(instanceCreateInfo{}), unsafe.Sizeof(extension{}), unsafe.Sizeof(properties{}),
		unsafe.Sizeof(idProperties{}), unsafe.Sizeof(subgroupProperties{}), unsafe.Sizeof(driverProperties{}),
		unsafe.Sizeof(pciBusInfo{}), unsafe.Sizeof(memoryProperties{}),
	}
	bt.Equal(t, "sizes", got, [...]uintptr{48, 64, 260, 840, 64, 32, 536, 32, 520})
}

func TestDriversAreFoundWhereTheLoaderLooks(t *testing.T) {
	dir := t.TempDir()
	bt.TreeIn(t, dir).Write("", bt.Files{"vulkan/icd.d/a.json": "{}", "vulkan/icd.d/a.txt": "", "b.json": "{}"})
	for name, value := range map[string]string{"VK_DRIVER_FILES": "", "VK_ICD_FILENAMES": "", "XDG_DATA_DIRS": dir + ":" + dir, "VK_ADD_DRIVER_FILES": dir} {
		t.Setenv(name, value)
	}
	ours := func() (names string) {
		for _, manifest := range drivers() {
			if name, found := strings.CutPrefix(manifest, dir); found {
				names += name + " "
			}
		}
		return names
	}
	bt.Equal(t, "by default", ours(), "/b.json /vulkan/icd.d/a.json ")
	t.Setenv("VK_ICD_FILENAMES", dir+"/b.json:"+dir+"/none.json")
	bt.Equal(t, "when named", ours(), "/b.json ")
}
