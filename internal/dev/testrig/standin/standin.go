// Package standin builds stand-ins for NVIDIA's driver libraries, described in docs/dev/testing.md.
package standin

import (
	"embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

//go:embed nvml cuda
var sources embed.FS

// driver is one release of libnvidia-ml.so.1.
type driver struct {
	dir, define string
	// lacks matches the functions of nvml.h that it does not export. The lists are not complete.
	lacks []string
	// only, if set, names all that it exports.
	only []string
}

var drivers = []driver{
	{dir: ".", define: "STANDIN_CURRENT_DRIVER"},
	{dir: "wide", define: "STANDIN_WIDE_RECORDS", lacks: []string{
		`nvmlDeviceGet(RunningProcessDetailList|ProcessesUtilizationInfo|TemperatureV)`,
	}},
	{dir: "old", define: "STANDIN_OLD_DRIVER", lacks: []string{
		`nvmlDeviceGet(MemoryInfo_v2|.*RunningProcesses_v3|RunningProcessDetailList|ProcessesUtilizationInfo)`,
		`nvmlDeviceGet(NumGpuCores|.*ClocksEventReasons|TemperatureV|MarginTemperature|HandleByUUIDV|PciInfoExt)`,
		`nvmlDeviceGet(NumFans|FanSpeedRPM|MemoryBusWidth|NumaNodeId|BusType)`,
		`nvmlDeviceGet(GpuMaxPcieLinkGeneration|PcieSpeed|PcieLinkMaxSpeed)`,
		`nvmlDeviceGet(JpgUtilization|OfaUtilization|DriverModel_v2|GpuFabricInfoV?)`,
		`nvmlSystemGetDriverBranch|nvml.*ConfCompute.*|nvmlGpm.*|nvml.*_v1`,
	}},
	// No release is this poor. Any call that a client makes without looking it up first ends the client.
	{dir: "bare", define: "STANDIN_BARE_DRIVER", only: []string{
		"nvmlInit", "nvmlInit_v2", "nvmlShutdown", "nvmlErrorString", "nvmlDeviceGetCount_v2", "nvmlDeviceGetHandleByIndex_v2",
	}},
}

// Build writes libnvidia-ml.so.1 and libcuda.so.1 into dir, and other drivers into dir/old,
// dir/wide and dir/bare. It needs go, cc and nm, and a working directory inside the module.
func Build(dir string) error {
	work, err := os.MkdirTemp("", "devtop-standin")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	if err := os.CopyFS(work, sources); err != nil {
		return err
	}
	module, err := run("go", "list", "-m", "-f", "{{.Dir}}", "github.com/NVIDIA/go-nvml")
	if err != nil {
		return err
	}
	include := filepath.Join(strings.TrimSpace(module), "pkg", "nvml")
	functions, err := declaredFunctions(include)
	if err != nil {
		return err
	}
	var group errgroup.Group
	for _, d := range drivers {
		group.Go(func() error { return d.build(work, include, filepath.Join(dir, d.dir), functions) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	_, err = run("cc", "-shared", "-fPIC", "-Wall", "-Wextra", "-Wl,-soname,libcuda.so.1", "-Wl,-Bsymbolic",
		filepath.Join(work, "cuda", "cuda.c"), "-o", filepath.Join(dir, "libcuda.so.1"))
	return err
}

func declaredFunctions(include string) ([]string, error) {
	header, err := run("cc", "-E", "-P", "-DNVML_NO_UNVERSIONED_FUNC_DEFS", filepath.Join(include, "nvml.h"))
	var names []string
	// Once comments and macros are gone, a name before "(" is a function.
	for _, match := range regexp.MustCompile(`\b(nvml\w+) *\(`).FindAllStringSubmatch(header, -1) {
		names = append(names, match[1])
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

func (d driver) build(work, include, dir string, functions []string) error {
	stem := filepath.Join(work, d.define)
	if _, err := run("cc", "-std=gnu11", "-fPIC", "-Wall", "-Wextra", "-Wno-deprecated-declarations", "-D"+d.define,
		"-isystem", include, "-c", filepath.Join(work, "nvml", "nvml.c"), "-o", stem+".o"); err != nil {
		return err
	}
	symbols, err := run("nm", "-g", "--defined-only", stem+".o")
	if err != nil {
		return err
	}
	lacks := regexp.MustCompile("^(" + strings.Join(d.lacks, "|") + ")$")
	stubs, exports := "int standin_not_supported(const char *);\n", "{ global:\n"
	for _, name := range functions {
		if lacks.MatchString(name) || d.only != nil && !slices.Contains(d.only, name) {
			continue
		}
		exports += name + ";\n"
		if !strings.Contains(symbols, " "+name+"\n") { // stubs ignore their arguments, so need no prototype
			stubs += "int " + name + "(void) { return standin_not_supported(__func__); }\n"
		}
	}
	for path, content := range map[string]string{stem + ".c": stubs, stem + ".map": exports + "local: *; };\n"} {
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	// nodelete: stay mapped after dlclose, as a thread may be in a hung call.
	if _, err := run("cc", "-shared", "-fPIC", "-pthread", stem+".o", stem+".c", "-o", filepath.Join(dir, "libnvidia-ml.so.1"),
		"-Wl,-soname,libnvidia-ml.so.1", "-Wl,--version-script="+stem+".map", "-Wl,-Bsymbolic", "-Wl,-z,nodelete"); err != nil {
		return err
	}
	// Some clients try this name first.
	if err := os.Symlink("libnvidia-ml.so.1", filepath.Join(dir, "libnvidia-ml.so")); !os.IsExist(err) {
		return err
	}
	return nil
}

func run(program string, args ...string) (string, error) {
	var complaints strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("building the stand-in driver: %s: %w\n%s", program, err, complaints.String())
	}
	return string(out), nil
}
