// Package opencl registers the back end for OpenCL devices, opencl:N, numbered across platforms in
// the loader's order.
//
// Drivers are loaded only when asked for, in a short-lived copy of the program that ends in this
// package's init function. The init functions that Go runs before it also run there.
package opencl

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/devtop/devtop/devices"
	"github.com/devtop/devtop/devices/internal/icd"
)

var api = icd.API{
	Type: devices.OpenCL, Name: "OpenCL",
	Loaders:       []string{"libOpenCL.so.1", "libOpenCL.so", "/System/Library/Frameworks/OpenCL.framework/OpenCL"},
	LoaderPackage: "ocl-icd-libopencl1", DriverPackages: "mesa-opencl-icd, intel-opencl-icd and pocl-opencl-icd",
	Enumerate: enumerate, Drivers: drivers, Isolate: isolate,
}

func init() { icd.Register(api) }

// drivers returns .icd files and libraries. Each of the two common loaders knows some of these variables.
func drivers() []string {
	found := filepath.SplitList(os.Getenv("OCL_ICD_FILENAMES"))
	usual := cmp.Or(os.Getenv("OPENCL_VENDOR_PATH"), "/etc/OpenCL/vendors")
	vendors := cmp.Or(os.Getenv("OCL_ICD_VENDORS"), usual)
	entries, err := os.ReadDir(vendors)
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".icd") {
			found = append(found, filepath.Join(vendors, entry.Name()))
		}
	}
	if err == nil || vendors == usual {
		return found
	}
	if inUsual := filepath.Join(usual, vendors); !strings.Contains(vendors, "/") && exists(inUsual) {
		vendors = inUsual
	}
	if exists(vendors) || strings.Contains(vendors, ".so") {
		found = append(found, vendors)
	}
	return found
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// isolate makes a directory with one driver, which is the only way that both loaders know.
func isolate(driver, scratch string) ([]string, error) {
	library := []byte(driver)
	if strings.HasSuffix(driver, ".icd") {
		var err error
		if library, err = os.ReadFile(driver); err != nil {
			return nil, err
		}
	}
	return []string{"OCL_ICD_VENDORS=" + scratch, "OCL_ICD_FILENAMES="}, os.WriteFile(filepath.Join(scratch, "only.icd"), library, 0o600)
}
