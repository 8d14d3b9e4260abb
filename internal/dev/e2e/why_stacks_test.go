//go:build linux && cgo

package e2e

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/devtop/devtop/internal/dev/testrig"
	"github.com/devtop/devtop/internal/host/procinfo"
	"github.com/devtop/devtop/internal/usage/why"
)

const (
	systemPython = "/usr/bin/python3"
	spinning     = "0:load=100,0:sm=12,0:tensor=0,0:dram=0,0:activity=0,0:power=130"
	resting      = "0:load=0"
)

// withStalls gives a machine py-spy, and the programs of testdata/stalls.
func withStalls(t *testing.T, m *testrig.Machine) *testrig.Machine {
	testrig.Slow(t)
	testrig.Need(t, systemPython)
	testrig.Sleeper(t) // which makes the device file
	abortOn(t, os.Symlink(testrig.Need(t, "py-spy"), m.Dir+"/bin/py-spy"))
	for _, name := range []string{"plain.py", "torch_stalls.py"} {
		source, err := os.ReadFile("testdata/stalls/" + name)
		abortOn(t, err)
		putFile(t, m, name, string(source))
	}
	return m
}

func stallMachine(t *testing.T, gpus int) *testrig.Machine {
	testrig.NVML(t)
	return withStalls(t, jobMachine(t, gpus).Controlled(t).Ordinary(t))
}

// marked returns the place of the line that ends with that comment, as in plain.py:13.
func marked(t *testing.T, file, comment string) string {
	source, err := os.ReadFile("testdata/stalls/" + file)
	abortOn(t, err)
	return fmt.Sprintf("%s:%d", file, 1+slices.IndexFunc(strings.Split(string(source), "\n"), func(line string) bool { return strings.HasSuffix(line, "# "+comment) }))
}

// placeRanks waits for so many ranks, and puts each on a device with that load.
func placeRanks(t *testing.T, m *testrig.Machine, ranks int, load string) (pids []int) {
	var files, procs, loads []string
	testrig.Eventually(t, "the ranks to start", func() bool {
		files, _ = filepath.Glob(m.Dir + "/ready.*")
		return len(files) == ranks
	})
	for i, file := range files {
		pid, _ := strconv.Atoi(filepath.Ext(file)[1:])
		pids, procs = append(pids, pid), append(procs, fmt.Sprintf("%d:%d:9000:0", i, pid))
		loads = append(loads, strings.ReplaceAll(load, "0:", fmt.Sprint(i, ":")))
	}
	m.Control(t, "PROCS="+strings.Join(procs, ","), "SET="+strings.Join(loads, ","))
	return pids
}

func firstLine(t *testing.T, d why.Device) string {
	t.Helper()
	if len(d.Stacks) == 0 {
		t.Fatalf("no stacks: %+v", d)
	}
	return fmt.Sprintf("%s:%d", d.Stacks[0].File, d.Stacks[0].Line)
}

// DEVTOP_TEST_TORCH names a Python that has PyTorch. Then all ten stalls run, each for why's usual time.
func TestWhyNamesThePlantedLine(t *testing.T) {
	t.Parallel()
	torch := os.Getenv("DEVTOP_TEST_TORCH")
	for _, c := range []struct {
		file, stall  string
		ranks        int
		load, advice string
	}{
		{"plain.py", "poll", 1, resting, "sleeps"},
		{"plain.py", "lock", 1, resting, "look at " + marked(t, "plain.py", "holder")},
		{"plain.py", "tokenize", 1, withGaps, "make it faster"},
		{"torch_stalls.py", "loader", 1, withGaps, "make " + marked(t, "torch_stalls.py", "no_workers") + " cheaper"},
		{"torch_stalls.py", "no_workers", 1, withGaps, "give it workers"},
		{"torch_stalls.py", "checkpoint", 1, withGaps, "save less often"},
		{"torch_stalls.py", "read_back", 1, withGaps, "keep values there"},
		{"torch_stalls.py", "slow_rank", 2, withGaps, "wait for rank 1"},
		{"torch_stalls.py", "hung_rank", 4, spinning, "wait for rank 2"},
		{"torch_stalls.py", "lone_barrier", 3, spinning, "different calls"},
		{"torch_stalls.py", "healthy", 1, wellUsed, ""},
	} {
		t.Run(c.stall, func(t *testing.T) {
			python, length := torch+" ", "10s"
			if torch == "" {
				if python, length = systemPython+" ", "3s"; c.file != "plain.py" {
					t.Skip("DEVTOP_TEST_TORCH is not set")
				}
				t.Parallel()
			}
			if c.ranks > 1 {
				_, port, _ := strings.Cut(spareAddress(t), ":")
				python += fmt.Sprintf("-m torch.distributed.run --master-addr 127.0.0.1 --master-port %s --nproc-per-node %d ", port, c.ranks)
			}
			m := stallMachine(t, c.ranks).With("OMP_NUM_THREADS=1", "GLOO_SOCKET_IFNAME=lo")
			expect(t, m, 0, fmt.Sprintf("submit -n %d -- %s%s %s", c.ranks, python, c.file, c.stall))
			placeRanks(t, m, c.ranks, c.load)
			d := askWhy(t, m, "--for", length).Devices[0]
			t.Logf("%s\n%s\nnext: %s", d.Verdict, strings.Join(d.Lines(), "\n"), d.Advice)
			if c.stall == "healthy" {
				expectEqual(t, fmt.Sprint(d.Lines(), d.Advice), "[]")
				return
			}
			expectEqual(t, firstLine(t, d), marked(t, c.file, c.stall))
			if !strings.Contains(d.Advice, c.advice) {
				t.Errorf("the advice lacks %q", c.advice)
			}
		})
	}
}

func TestAHealthyJobGetsNoLineAndAnUnwatchedOneIsNotRead(t *testing.T) {
	t.Parallel()
	m := stallMachine(t, 1)
	abortOn(t, os.Remove(m.Dir+"/bin/py-spy"))
	calls := putFile(t, m, "calls", "")
	putFile(t, m, "bin/py-spy", fmt.Sprintf("#!/bin/sh\necho \"$@\" >>%s\nexec %s \"$@\"\n", calls, testrig.Need(t, "py-spy")))
	expect(t, m, 0, "submit -- "+systemPython+" plain.py poll")
	placeRanks(t, m, 1, wellUsed)
	expect(t, m, 0, "record --count 3 --interval 500ms")
	expectEqual(t, wordsIn(m, "calls"), "")
	if text := expect(t, m, 0, "why --for 3s", "is working"); strings.Contains(text, "  line") || strings.Contains(text, "  next") {
		t.Error(text)
	}
	if called := wordsIn(m, "calls"); called == "" || strings.Count(called, "--nonblocking") != strings.Count(called, "--pid") {
		t.Errorf("py-spy was called with %q", called)
	}
}

func TestABrokenPySpyCostsOnlyTheStacks(t *testing.T) {
	t.Parallel()
	for script, problem := range map[string]string{
		"":                                    "pip install py-spy",
		"trap '' INT; sleep 600":              "no answer in time",
		"kill -SEGV $$":                       "py-spy failed: it gave no reason",
		`printf 'Error: \033[2Jno\nmore' >&2`: "py-spy failed: ",
		"yes >&3":                             "cannot be read",
		`echo '{"profiles":[{"samples":[[7]]}]}' >&3`: "cannot be read",
	} {
		t.Run(problem, func(t *testing.T) {
			t.Parallel()
			m := stallMachine(t, 1)
			if abortOn(t, os.Remove(m.Dir+"/bin/py-spy")); script != "" {
				putFile(t, m, "bin/py-spy", "#!/bin/sh\n"+script+"\n")
			}
			expect(t, m, 0, "submit -- "+systemPython+" plain.py poll")
			rank := placeRanks(t, m, 1, withGaps)[0]
			text := expect(t, m, 0, "why --for 3s", "cuda:0 is starved", problem, "  next")
			if _, running := procinfo.Running(rank); !running || procinfo.Stopped(rank) || strings.Contains(text, "\x1b") || strings.Contains(text, "more\n") {
				t.Errorf("running %v: %q", running, text)
			}
			testrig.Eventually(t, "py-spy to end", func() bool { return len(titled(m, "sleep"))+len(titled(m, "yes")) == 0 })
		})
	}
}

// whyWhereRefused runs why in a process that may read no other's memory, as under Yama.
func whyWhereRefused(t *testing.T, m *testrig.Machine) (report why.Report) {
	cmd := m.Command(t, "why", "--json", "--for", "3s")
	var out []byte
	done := make(chan error)
	go func() {
		runtime.LockOSThread() // the filter ends with this thread
		filter := []unix.SockFilter{
			{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
			{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_PROCESS_VM_READV, Jf: 1},
			{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
			{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
		}
		program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
		err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
		if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
			err = errno
		}
		if err == nil {
			out, err = cmd.Output()
		}
		done <- err
	}()
	abortOn(t, <-done)
	abortOn(t, json.Unmarshal(out, &report))
	return report
}

func TestWhereTheKernelRefusesTheSupervisorReads(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"submit", "run", "alone"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			m := stallMachine(t, 1)
			switch way {
			case "submit":
				submitScript(t, m, "", systemPython+" plain.py poll; :") // so it is forked
			case "run":
				startDaemon(t, m.Command(t, "run", "--", systemPython, "plain.py", "poll"))
			default:
				startDaemon(t, m.Program(t, systemPython, "plain.py", "poll"))
			}
			placeRanks(t, m, 1, withGaps)
			if d := whyWhereRefused(t, m).Devices[0]; way != "alone" {
				expectEqual(t, firstLine(t, d), marked(t, "plain.py", "poll"))
			} else if len(d.Stacks) > 0 || !strings.Contains(d.Problem, "the kernel refuses") {
				t.Errorf("%+v", d)
			}
		})
	}
}

func TestNamesFromStacksReachOnlyTheirOwner(t *testing.T) {
	t.Parallel()
	const secret = "unpublished"
	root := withStalls(t, jobMachine(t, 1).Controlled(t))
	m, other := root.Ordinary(t), root.As(t, 4242)
	putFile(t, m, secret+"\x1b[2J.py", "import time\ndef "+secret+"_idea():\n    time.sleep(600)\n")
	putFile(t, m, "train.py", `import os
device = open(os.environ["HOST_DEV"] + "/nvidiactl")
open(f"ready.{os.getpid()}", "w")
__import__("`+secret+`\x1b[2J").`+secret+"_idea()\n")
	address := serveOn(t, m)
	expect(t, m, 0, "submit -- "+systemPython+" train.py")
	placeRanks(t, m, 1, withGaps)
	seen := map[string]string{}
	var otherWhy, rootWhy strings.Builder
	others, roots := other.Command(t, "why", "--json", "--for", "3s"), root.Command(t, "why", "--json", "--for", "3s")
	others.Stdout, roots.Stdout = &otherWhy, &rootWhy
	abortOn(t, others.Start())
	abortOn(t, roots.Start())
	if text := expect(t, m, 0, "why --for 3s", secret, ".py:3"); strings.Contains(text, "\x1b") {
		t.Errorf("%q", text)
	}
	abortOn(t, others.Wait())
	abortOn(t, roots.Wait())
	seen["another user's why"], seen["root's why"] = otherWhy.String(), rootWhy.String()
	seen["a recording"] = expect(t, m, 0, "record --count 2 --interval 200ms")
	seen["the metrics"] = scrape(t, address)
	expect(t, m, 0, "cancel 1")
	awaitJobStates(t, m, "cancelled")
	abortOn(t, filepath.WalkDir(m.Getenv("DEVTOP_LOCK_DIR"), func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.Type().IsRegular() {
			content, _ := os.ReadFile(path)
			seen["the locks and the ledger"] += string(content)
		}
		return nil
	}))
	for where, text := range seen {
		if !strings.Contains(text, testrig.GPUUUID(0)) || strings.Contains(text, secret) || strings.Contains(text, "stacks") {
			t.Errorf("%s: %s", where, text)
		}
	}
}

func TestSSHWhyNamesTheLine(t *testing.T) {
	t.Parallel()
	viewer, far := sshLab(t, "alpha")
	m := withStalls(t, far[0].Controlled(t))
	abortOn(t, os.Remove(m.Dir+"/bin/devtop"))
	putFile(t, m, "bin/devtop", fmt.Sprintf("#!/bin/sh\nNVML_STANDIN_CONTROL=%s exec %s \"$@\"\n", m.Getenv("NVML_STANDIN_CONTROL"), testrig.Binary(t)))
	startDaemon(t, m.Program(t, systemPython, "plain.py", "poll"))
	placeRanks(t, m, 1, withGaps)
	expect(t, viewer, 0, "why cuda:0 --host alpha --for 3s", "% of the time at "+marked(t, "plain.py", "poll")+", in sleep")
}
