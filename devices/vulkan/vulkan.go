// Package vulkan registers the back end for Vulkan devices, vulkan:N, numbered in the loader's order.
//
// Drivers are loaded only when asked for, in a short-lived copy of the program that ends in this
// package's init function. The init functions that Go runs before it also run there.
package vulkan

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/devices/internal/icd"
)

var api = icd.API{
	Type: devices.Vulkan, Name: "Vulkan",
	Loaders:       []string{"libvulkan.so.1", "libvulkan.1.dylib", "/opt/homebrew/lib/libvulkan.1.dylib", "/usr/local/lib/libvulkan.1.dylib"},
	LoaderPackage: "libvulkan1", DriverPackages: "mesa-vulkan-drivers",
	Enumerate: enumerate, Drivers: drivers, Isolate: isolate,
}

func init() { icd.Register(api) }

// drivers returns the manifests in the places that the loader searches.
func drivers() []string {
	places := filepath.SplitList(cmp.Or(os.Getenv("VK_DRIVER_FILES"), os.Getenv("VK_ICD_FILENAMES")))
	if len(places) == 0 {
		places = filepath.SplitList(os.Getenv("VK_ADD_DRIVER_FILES"))
		for _, dirs := range []string{
			cmp.Or(os.Getenv("XDG_CONFIG_HOME"), os.Getenv("HOME")+"/.config"), cmp.Or(os.Getenv("XDG_CONFIG_DIRS"), "/etc/xdg"), "/etc",
			cmp.Or(os.Getenv("XDG_DATA_HOME"), os.Getenv("HOME")+"/.local/share"), cmp.Or(os.Getenv("XDG_DATA_DIRS"), "/usr/local/share:/usr/share"),
		} {
			for _, dir := range filepath.SplitList(dirs) {
				places = append(places, filepath.Join(dir, "vulkan/icd.d"))
			}
		}
	}
	var manifests []string
	add := func(path string) {
		if _, err := os.Stat(path); err == nil && strings.HasSuffix(path, ".json") && !slices.Contains(manifests, path) {
			manifests = append(manifests, path)
		}
	}
	for _, place := range places {
		add(place)
		entries, _ := os.ReadDir(place) // most of these do not exist
		for _, entry := range entries {
			add(filepath.Join(place, entry.Name()))
		}
	}
	return manifests
}

// isolate also turns off implicit layers, since the fault may be in one of those.
func isolate(manifest, _ string) ([]string, error) {
	return []string{"VK_DRIVER_FILES=" + manifest, "VK_ICD_FILENAMES=" + manifest, "VK_LOADER_LAYERS_DISABLE=~implicit~"}, nil
}
