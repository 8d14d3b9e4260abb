//go:build linux && cgo

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/devtop/devtop/internal/dev/testrig"
)

// diagnose fails unless doctor succeeds and each pattern matches the start of one of its findings.
func diagnose(t *testing.T, m *testrig.Machine, patterns ...string) {
	t.Helper()
	result := m.Run(t, "doctor")
	if result.Code != 0 || result.Stderr != "" {
		t.Fatalf("%+v", result)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile(`(?m)^ *` + strings.ReplaceAll(pattern, " ", " +")).MatchString(result.Stdout) {
			t.Errorf("no finding matches %q:\n%s", pattern, result.Stdout)
		}
	}
}

func TestDoctorFindsNoFaultInASoundMachine(t *testing.T) {
	t.Parallel()
	m := testrig.NewMachine(t)
	diagnose(t, m, "ok nvidia cuda:0-7: NVIDIA H100 80GB HBM3, driver 580.95.05", "- amd no AMD card",
		"ok all healthy", "ok locks "+m.Getenv("DEVTOP_LOCK_DIR")+": 0 locks", "No faults")
	if left, _ := os.ReadDir(m.Getenv("DEVTOP_LOCK_DIR")); len(left) > 0 {
		t.Errorf("doctor left %v behind", left)
	}
}

func TestDoctorNamesEachFaultOfTheDriver(t *testing.T) {
	t.Parallel()
	job := "NVML_STANDIN_PIDS=" + strconv.Itoa(testrig.Sleeper(t, "python"))
	for fault, want := range map[string]string{
		"mismatch":       "FAULT nvidia driver/library version mismatch.*reboot",
		"nodriver":       "- nvidia .*no NVIDIA GPU or kernel module",
		"revoked":        "FAULT nvidia .*container loses its GPUs",
		"lost:3":         "FAULT cuda:3 lost: fell off the bus",
		"hang:2":         "FAULT cuda:2 stale: the driver is not answering",
		"noperm":         "FAULT cuda:0-7 no permission to list",
		"noperm:5":       "FAULT cuda:5 no permission to read",
		"hot:1":          "FAULT cuda:1 degraded: thermal throttling, 3 uncorrected ECC errors",
		"prohibited:6":   "FAULT cuda:6 compute mode is prohibited",
		"exclusive:6":    "note cuda:6 compute mode is exclusive",
		"xid79:7":        "FAULT cuda:7 degraded: Xid 79",
		"failing:1":      "FAULT cuda:1 lost: .*Unknown Error",
		"mig:4,confined": "note cuda:4 only its instances can be read",
		"mig:4":          "note cuda:4 in MIG mode",
		"unified":        "note cuda:0-7 unified memory",
		"procmem-na":     "note cuda:0 process memory is not available",
	} {
		// A machine each, since the note of an Xid outlasts its fault.
		t.Run(fault, func(t *testing.T) { diagnose(t, testrig.NewMachine(t, job, "NVML_STANDIN_FAULT="+fault), want) })
	}
	diagnose(t, testrig.NewMachine(t, "NVML_STANDIN_GPUS=0", "NVIDIA_VISIBLE_DEVICES=none"),
		"- nvidia .*shows no GPU; in a container", `note NVIDIA_VISIBLE_DEVICES is "none"`)
}

func TestDoctorExplainsAMissingDriver(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat("/proc/driver/nvidia"); err == nil {
		t.Skip("this machine has a real driver")
	}
	m := testrig.NewMachine(t, "LD_LIBRARY_PATH")
	diagnose(t, m.With("HOST_DEV="+t.TempDir()), "- nvidia no libnvidia-ml.so.1; .*install its driver", "No faults")
}

func TestDoctorShowsMasks(t *testing.T) {
	t.Parallel()
	diagnose(t, testrig.NewMachine(t, "CUDA_VISIBLE_DEVICES=0,1,\x1b[2J"),
		`note CUDA_VISIBLE_DEVICES is inherited as "0,1,\\x1b\[2J"`, "note cuda:2-7 hidden by CUDA_VISIBLE_DEVICES")
}

func TestDoctorNamesEveryBrokenFileAtOnce(t *testing.T) {
	t.Parallel()
	m := testrig.NewMachine(t)
	saveSettings(t, m, "config.toml", "intervall = \"2s\"\nlease = 4\n")
	saveSettings(t, m, "themes/mine.toml", "text = \"reddish\"\n")
	if err := os.WriteFile(filepath.Join(m.Getenv("DEVTOP_SYSTEM_DIR"), "excluded.json"), []byte("{"), 0o644); err != nil {
		t.Fatal(err)
	}
	if err := os.Chmod(m.Getenv("DEVTOP_LOCK_DIR"), 0o775); err != nil {
		t.Fatal(err)
	}
	diagnose(t, m, "FAULT locks .*chmod 1777", "FAULT system .*is damaged", "FAULT settings .*line 1: .*intervall",
		"FAULT settings .*line 2: lease", "FAULT theme .*mine.toml.*reddish", "5 faults")
}

func TestDoctorTriesTheLockDirectoryWithoutMakingIt(t *testing.T) {
	t.Parallel()
	m := testrig.NewMachine(t)
	absent := filepath.Join(m.Dir, "absent")
	m = m.With("DEVTOP_LOCK_DIR=" + absent)
	diagnose(t, m, "ok locks .*will be made by the first lock")
	if _, err := os.Stat(absent); err == nil {
		t.Error("doctor made the directory")
	}
	diagnose(t, m.As(t, 61001), "FAULT locks .*takes no new file: permission denied")
}

func TestDoctorDescribesTheTerminal(t *testing.T) {
	t.Parallel()
	m := testrig.NewMachine(t)
	diagnose(t, m.With("NO_COLOR=1", "LANG=en_US.ISO-8859-1"), "note output not a terminal", "note colours none, with NO_COLOR=1", "note symbols ASCII")
	terminal := testrig.StartTerminal(t, m.With("COLORTERM=truecolor").Command(t, "doctor"), 150, 60)
	terminal.WaitFor(t, "150x60, TERM=xterm-256color")
	terminal.WaitFor(t, "24-bit")
}
