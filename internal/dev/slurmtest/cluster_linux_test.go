package slurmtest

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/devtop/devtop/internal/dev/testrig"
)

const maxArraySize = 12

// slurmConf has two nodes whose jobs see every GPU, and two with ConstrainDevices.
// One of each has GPUs with a type, of which Slurm says more.
const slurmConf = `ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=16817
SlurmUser=root
AuthInfo=socket=DIR/munge.sock
StateSaveLocation=DIR/state
SlurmdSpoolDir=DIR/spool/%n
SlurmctldPidFile=DIR/ctld.pid
SlurmdPidFile=DIR/%n.pid
SlurmctldLogFile=DIR/ctld.log
SlurmdLogFile=DIR/%n.log
DebugFlags=NO_CONF_HASH
TaskProlog=DIR/prolog
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
MessageTimeout=20
MpiDefault=none
MailProg=/bin/true
ReturnToService=2
MaxArraySize=12
GresTypes=gpu,shard,lscratch
KillWait=14
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
NodeName=n1,c1 NodeHostname=rack1,c1 NodeAddr=127.0.0.1 Port=[17001-17002] CPUs=8 Gres=gpu:4,shard:8,lscratch:100
NodeName=n2,c2 NodeAddr=127.0.0.1 Port=[17003-17004] CPUs=8 Gres=gpu:h100:4,shard:8,lscratch:100
PartitionName=open Nodes=n[1-2] Default=YES State=UP
PartitionName=urgent Nodes=n[1-2] PriorityTier=2 State=UP
PartitionName=confined Nodes=c[1-2] State=UP
`

// prolog gives each node its own locks, and has the stand-in show only the GPUs that the kernel lets the task open.
const prolog = `#!/bin/sh
echo "export DEVTOP_LOCK_DIR=DIR/locks-$SLURMD_NODENAME"
visible=
for i in 0 1 2 3; do
	case $( (: <DIR/nvidia$i) 2>&1) in *"not permitted"*) ;; *) visible=${visible:+$visible,}$i ;; esac
done
echo "export NVML_STANDIN_VISIBLE=${visible:-none}"
`

// cluster is this process's, which runs one test.
var cluster struct {
	dir        string
	controller *exec.Cmd
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t testing.TB, name, content string, mode os.FileMode) {
	t.Helper()
	path := filepath.Join(cluster.dir, name)
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(strings.ReplaceAll(content, "DIR/", cluster.dir+"/")), mode))
}

// daemon starts a program that lasts as long as the tests, on a host of that name.
func daemon(t testing.TB, host, conf string, argv ...string) *exec.Cmd {
	t.Helper()
	cmd := onHost(host, exec.Command(argv[0], argv[1:]...))
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "SLURM_CONF=" + filepath.Join(cluster.dir, conf, "slurm.conf")}
	must(t, cmd.Start())
	return cmd
}

// onHost makes a prepared command run where the host has that name.
func onHost(host string, cmd *exec.Cmd) *exec.Cmd {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	script := `echo "$0" >/proc/sys/kernel/hostname && exec "$@"`
	args := append([]string{cmd.Path}, cmd.Args[1:]...)
	if user := cmd.SysProcAttr.Credential; user != nil {
		args = append([]string{"setpriv", fmt.Sprint("--reuid=", user.Uid), fmt.Sprint("--regid=", user.Gid), "--clear-groups"}, args...)
	}
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", script, host}, args...)
	cmd.SysProcAttr.Credential, cmd.SysProcAttr.Cloneflags = nil, syscall.CLONE_NEWUTS
	return cmd
}

// startCluster starts the two nodes of one partition.
func startCluster(t testing.TB, partition, prefix string) {
	cluster.dir = os.Getenv(dirVariable)
	dir := cluster.dir
	must(t, os.Chmod(dir, 0o777|os.ModeSticky)) // as /var/tmp is, for the nodes' locks
	// Without a second address, every daemon fails in getaddrinfo.
	must(t, exec.Command("sh", "-c", "ip link set lo up && ip address add 127.0.0.2/8 dev lo").Run())
	for i := range 4 {
		path := fmt.Sprint(dir, "/nvidia", i)
		must(t, unix.Mknod(path, unix.S_IFCHR, int(unix.Mkdev(195, uint32(200+i))))) // numbers that no real GPU has
		must(t, os.Chmod(path, 0o666))
	}
	write(t, "munge.key", rand.Text()+rand.Text(), 0o600)
	write(t, "prolog", prolog, 0o755)
	write(t, "open/slurm.conf", slurmConf+"ProctrackType=proctrack/linuxproc\n", 0o644)
	write(t, "confined/slurm.conf", slurmConf+"ProctrackType=proctrack/cgroup\nTaskPlugin=task/cgroup\n", 0o644)
	write(t, "confined/cgroup.conf", "CgroupPlugin=cgroup/v1\nCgroupMountpoint=DIR/cgroup\nConstrainDevices=yes\n", 0o644)
	for _, conf := range []string{"open", "confined"} {
		write(t, conf+"/gres.conf", "NodeName=n1,c1 Name=gpu File=DIR/nvidia[0-3]\nNodeName=n2,c2 Name=gpu Type=h100 File=DIR/nvidia[0-3]\n"+
			"Name=shard Count=8\nName=lscratch Count=100 Flags=CountOnly\n", 0o644)
	}
	for _, name := range []string{"state", "spool", "cgroup"} {
		must(t, os.Mkdir(filepath.Join(dir, name), 0o755))
	}
	if partition == "confined" {
		for _, controller := range controllers {
			if os.Mkdir(cgroupOf(dir, controller), 0o755) != nil {
				testrig.Missing(t, "ConstrainDevices needs the devices and freezer controllers of cgroup v1")
			}
			must(t, os.Symlink(cgroupOf(dir, controller), filepath.Join(dir, "cgroup", controller)))
		}
	}

	daemon(t, "login", "open", "munged", "--foreground", "--force", "--key-file="+dir+"/munge.key", "--socket="+dir+"/munge.sock",
		"--pid-file="+dir+"/munge.pid", "--seed-file="+dir+"/munge.seed")
	testrig.Eventually(t, "munged", func() bool { _, err := os.Stat(dir + "/munge.sock"); return err == nil })
	cluster.controller = daemon(t, "localhost", "open", "slurmctld", "-D", "-c")
	nodes := []string{prefix + "1", prefix + "2"}
	for _, node := range nodes {
		daemon(t, node, partition, "slurmd", "-D", "-N", node)
	}
	s := newSite(t)
	s.until(t, "idle nodes", func() bool {
		return strings.Count(s.slurm(t, "sinfo", "-hN", "-p", partition, "-o", "%t"), "idle\n") == len(nodes)
	})
}

// site is a user on the login node, with a home of their own.
type site struct{ *testrig.Machine }

func newSite(t testing.TB) site {
	return site{testrig.NewMachine(t, "SLURM_CONF="+cluster.dir+"/open/slurm.conf", "NVML_STANDIN_GPUS=4", "NVML_STANDIN_IDLE=all")}
}

// login starts a cluster of n1 and n2, for a test that is inside.
func login(t *testing.T) site {
	startCluster(t, "open", "n")
	return newSite(t)
}

// inBothPartitions runs a test with and without ConstrainDevices. The nodes are prefix+"1" and prefix+"2".
func inBothPartitions(t *testing.T, test func(t *testing.T, s site, prefix string)) {
	t.Parallel()
	for partition, prefix := range map[string]string{"open": "n", "confined": "c"} {
		t.Run(partition, func(t *testing.T) {
			if inside(t) {
				startCluster(t, partition, prefix)
				test(t, newSite(t).with("SBATCH_PARTITION="+partition, "SLURM_PARTITION="+partition), prefix)
			}
		})
	}
}

func (s site) with(env ...string) site { return site{s.With(env...)} }

// nobody is a second user, whom every system knows by name.
func (s site) nobody(t testing.TB) site { return site{s.As(t, 65534)} }

// until is testrig.Eventually for what may take one of devtop's rounds with the controller.
func (site) until(t testing.TB, what string, cond func() bool) {
	t.Helper()
	for began := time.Now(); !cond(); time.Sleep(min(100*time.Millisecond+time.Since(began)/5, time.Second)) {
		if time.Since(began) > 4*time.Minute {
			logs, _ := exec.Command("sh", "-c", "tail -n 8 "+cluster.dir+"/*.log").Output()
			t.Fatalf("gave up waiting for %s\n%s", what, logs)
		}
	}
}

// slurm runs one of Slurm's commands, which must succeed.
func (s site) slurm(t testing.TB, program string, args ...string) string {
	t.Helper()
	result := testrig.Finish(t, s.Program(t, program, args...))
	if result.Code != 0 {
		t.Fatalf("%s %q: %+v", program, args, result)
	}
	return result.Stdout
}

// queue submits a job that sleeps.
func (s site) queue(t testing.TB, flags ...string) string {
	t.Helper()
	return strings.TrimSpace(s.slurm(t, "sbatch", append(flags, "--parsable", "--output=/dev/null", "--wrap=exec sleep 3000")...))
}

// start is queue, and returns once the job runs.
func (s site) start(t testing.TB, flags ...string) string {
	t.Helper()
	id := s.queue(t, flags...)
	s.until(t, "job "+id, func() bool { return s.slurm(t, "squeue", "-hj", id, "-o", "%T") == "RUNNING\n" })
	return id
}

// srun runs devtop in a job or step with those flags.
func (s site) srun(t testing.TB, flags string, args ...string) testrig.Result {
	t.Helper()
	return testrig.Finish(t, s.Program(t, "srun", append(append(strings.Fields(flags), "--quiet", testrig.Binary(t)), args...)...))
}

// on prepares devtop on a node but outside any job, as after ssh.
func (s site) on(t testing.TB, node string, args ...string) *exec.Cmd {
	return onHost(node, s.With("DEVTOP_LOCK_DIR="+cluster.dir+"/locks-"+node).Command(t, args...))
}

func (s site) runOn(t testing.TB, node string, args ...string) testrig.Result {
	t.Helper()
	return testrig.Finish(t, s.on(t, node, args...))
}

// expect checks a command's exit code, and that it printed each of the texts.
func expect(t testing.TB, result testrig.Result, code int, texts ...string) testrig.Result {
	t.Helper()
	for _, text := range append(texts, "") {
		if result.Code != code || !strings.Contains(result.Stdout+result.Stderr, text) {
			t.Fatalf("want exit code %d and %q, got %d\n%s%s", code, text, result.Code, result.Stdout, result.Stderr)
		}
	}
	return result
}
