//go:build linux && cgo

package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/devtop/devtop/internal/dev/testrig"
)

func abortOn(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// putFile writes a file in a machine's directory and returns its path.
func putFile(t testing.TB, m *testrig.Machine, name, content string) string {
	t.Helper()
	return m.WriteFile(t, name, content)
}

// machineWithDevtop returns a machine with devtop on its PATH, behind whatever is put in its bin.
func machineWithDevtop(t testing.TB, env ...string) *testrig.Machine {
	m := testrig.NewMachine(t, env...)
	abortOn(t, os.Mkdir(m.Dir+"/bin", 0o755))
	abortOn(t, os.Symlink(testrig.Binary(t), m.Dir+"/bin/devtop"))
	return m.With("PATH=" + m.Dir + "/bin:/usr/bin:/bin")
}

// sshStandIn returns a machine whose ssh runs the command locally, after a greeting.
// The host "dead" never answers, and "busy" has no idle GPU.
func sshStandIn(t testing.TB, env ...string) *testrig.Machine {
	m := machineWithDevtop(t, append([]string{"NVML_STANDIN_IDLE=2,5"}, env...)...)
	putFile(t, m, "bin/ssh", `#!/bin/sh
while [ "$1" != -- ]; do shift; done
export FAR_HOST="$2"
case $2 in dead) exec sleep 600;; busy) unset NVML_STANDIN_IDLE;; esac
case $3 in *"'record'"*) printf 'Welcome\nno newline';; esac
exec sh -c "exec $3"
`)
	return m
}

// processesOf returns the processes that run in a machine's environment.
func processesOf(m *testrig.Machine) (pids []int) {
	mark := []byte("DEVTOP_LOCK_DIR=" + m.Getenv("DEVTOP_LOCK_DIR") + "\x00")
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if environ, _ := os.ReadFile("/proc/" + entry.Name() + "/environ"); bytes.Contains(environ, mark) {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}

func awaitNoProcesses(t testing.TB, machines ...*testrig.Machine) {
	t.Helper()
	for _, m := range machines {
		testrig.Eventually(t, "every process of "+m.Dir+" to end", func() bool { return len(processesOf(m)) == 0 })
	}
}

// startDaemon starts a server and returns a function that gives its output so far.
func startDaemon(t testing.TB, cmd *exec.Cmd) func() string {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	abortOn(t, err)
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	abortOn(t, cmd.Start())
	output := func() string { data, _ := os.ReadFile(log.Name()); return string(data) }
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		if t.Failed() {
			t.Logf("%s said:\n%s", cmd.Path, output())
		}
	})
	return output
}

// spareAddress keeps a port from other tests, by a socket that never listens. A server can bind it with SO_REUSEADDR.
func spareAddress(t testing.TB) string {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	abortOn(t, err)
	t.Cleanup(func() { _ = unix.Close(fd) })
	abortOn(t, unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1))
	abortOn(t, unix.Bind(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	bound, err := unix.Getsockname(fd)
	abortOn(t, err)
	return fmt.Sprint("127.0.0.1:", bound.(*unix.SockaddrInet4).Port)
}

// sshServer is a machine behind a real sshd, reached through a cable that can be cut.
type sshServer struct {
	*testrig.Machine
	downloaded atomic.Int64

	mu    sync.Mutex
	cut   bool
	links []net.Conn
}

// sshLab returns a machine whose real ssh knows one server for each name, and no other host.
// The first server is also "stranger", whose host key is unknown, and "keyless", for which
// there is no identity. The second is also "behind", by a jump through "stranger".
func sshLab(t testing.TB, names ...string) (*testrig.Machine, []*sshServer) {
	ssh, keygen := testrig.Need(t, "ssh"), testrig.Need(t, "ssh-keygen")
	sshd, err := exec.LookPath("sshd")
	if err != nil {
		sshd = testrig.Need(t, "/usr/sbin/sshd")
	}
	account, _ := exec.Command("getent", "passwd", strconv.Itoa(os.Getuid())).Output()
	if !strings.HasSuffix(string(account), "sh\n") {
		testrig.Missing(t, "this account has no login shell, so sshd would run nothing for it")
	}
	if os.Getuid() == 0 {
		abortOn(t, os.MkdirAll("/run/sshd", 0o755)) // root's sshd insists on it, and only its service makes it
	}
	viewer := machineWithDevtop(t, "NVML_STANDIN_GPUS=0")
	for _, key := range []string{"user", "host"} {
		abortOn(t, exec.Command(keygen, "-q", "-t", "ed25519", "-N", "", "-f", viewer.Dir+"/"+key).Run())
	}
	hostKey, err := os.ReadFile(viewer.Dir + "/host.pub")
	abortOn(t, err)

	config := "Host stranger\n HostKeyAlias unknown\nHost keyless\n PubkeyAuthentication no\nHost behind\n ProxyJump stranger\n"
	var servers []*sshServer
	for i, name := range names {
		s, address := &sshServer{Machine: machineWithDevtop(t, "NVML_STANDIN_IDLE=all")}, spareAddress(t)
		cmd := exec.Command(sshd, "-D", "-e", "-f", putFile(t, s.Machine, "sshd_config", fmt.Sprintf(`ListenAddress %s
HostKey %s/host
AuthorizedKeysFile %[2]s/user.pub
Banner %s
SetEnv "%s"
PidFile none
StrictModes no
PermitUserRC no
`, address, viewer.Dir, putFile(t, s.Machine, "banner", "Authorised use only\n"), strings.Join(s.Env, `" "`))))
		log := startDaemon(t, cmd)
		testrig.Eventually(t, "sshd to listen", func() bool { return strings.Contains(log(), "Server listening") })
		aliases := []string{"stranger keyless", "behind"}[min(i, 1)]
		config += fmt.Sprintf("Host %s %s\n Port %d\n", name, aliases, s.plugIn(t, address))
		servers = append(servers, s)
	}
	// The default key exchange would cost more CPU time than all the rest of a login.
	config += fmt.Sprintf(`Host *
 HostName 127.0.0.1
 HostKeyAlias lab
 IdentityFile %s/user
 IdentitiesOnly yes
 IdentityAgent none
 KexAlgorithms curve25519-sha256
 GlobalKnownHostsFile /dev/null
 UserKnownHostsFile %s
`, viewer.Dir, putFile(t, viewer, "known_hosts", "lab "+string(hostKey)))
	putFile(t, viewer, "bin/ssh", fmt.Sprintf("#!/bin/sh\nexec %s -F %s \"$@\"\n", ssh, putFile(t, viewer, "ssh_config", config)))
	return viewer, servers
}

func needRemoteTerminal(t testing.TB) {
	if os.Getuid() != 0 {
		testrig.Missing(t, "an sshd that is not root's cannot always hand out a terminal")
	}
}

// plugIn relays a new loopback port to address, and returns that port.
func (s *sshServer) plugIn(t testing.TB, address string) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	abortOn(t, err)
	t.Cleanup(func() { listener.Close(); s.setCut(true) })
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			s.relay(near, address)
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port
}

func (s *sshServer) relay(near net.Conn, address string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	far, err := net.Dial("tcp", address)
	if err != nil {
		near.Close()
		return
	}
	s.links = append(s.links, near, far)
	pass := func(to net.Conn, from io.Reader) { _, _ = io.Copy(to, from); to.Close() }
	if s.cut {
		near.Close()
	}
	go pass(far, near)
	go pass(near, io.TeeReader(far, s))
}

func (s *sshServer) Write(p []byte) (int, error) {
	s.downloaded.Add(int64(len(p)))
	return len(p), nil
}

func (s *sshServer) setCut(cut bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cut = cut; cut {
		for _, link := range s.links {
			link.Close()
		}
	}
}

// awaitRow waits for a line of the screen that has all the words.
func awaitRow(t testing.TB, terminal *testrig.Terminal, words ...string) {
	t.Helper()
	terminal.WaitUntil(t, fmt.Sprintf("a line with %q", words), func(screen string) bool { return hasRow(screen, words...) })
}

func hasRow(screen string, words ...string) bool {
	return slices.ContainsFunc(strings.Split(screen, "\n"), func(line string) bool {
		return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(line, word) })
	})
}
