package stacks

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/devtop/devtop/internal/host/procinfo"
)

// Where the kernel refuses a process to `devtop why`, the job's supervisor may still read it.
// The caller sends a PID, and closes its side when it has waited long enough. Then it gets a reply.

type reply struct {
	Output  []byte `json:"output"`
	Problem string `json:"problem"`
}

// address is the socket for the job with that root. It has no file, so nothing is left behind.
func address(root int) *net.UnixAddr {
	return &net.UnixAddr{Net: "unix", Name: fmt.Sprintf("@devtop-stacks-%s-%d", procinfo.Namespace(), root)}
}

// Serve samples the processes that belong to the job below root, for this user alone, until stop is called.
func Serve(root int, belongs func(pid int) bool) (stop func()) {
	if runtime.GOOS != "linux" {
		return func() {}
	}
	listener, err := net.ListenUnix("unix", address(root))
	if err != nil { // it costs only the stacks
		return func() {}
	}
	go func() {
		for {
			conn, err := listener.AcceptUnix()
			if err != nil {
				return
			}
			go serve(conn, belongs)
		}
	}()
	return func() { _ = listener.Close() }
}

func serve(conn *net.UnixConn, belongs func(pid int) bool) {
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(longestRound + 2*exitGrace))
	var pid int
	if !isOwn(conn) {
		return
	}
	if _, err := fmt.Fscanln(conn, &pid); err != nil || !belongs(pid) || !mayRead(pid) {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), longestRound)
	defer cancel()
	go func() {
		_, _ = conn.Read(make([]byte, 1))
		cancel()
	}()
	output, err := record(ctx, pid, true)
	r := reply{Output: output}
	if err != nil {
		r.Problem = err.Error()
	}
	_ = json.NewEncoder(conn).Encode(r) // the caller may have left
}

// askSupervisor is [record], done by the nearest supervisor that can.
func askSupervisor(ctx context.Context, pid int) ([]byte, error) {
	for _, root := range slices.AppendSeq([]int{pid}, procinfo.Ancestors(pid)) {
		if r, answered := ask(ctx, root, pid); answered && r.Problem != "" {
			return nil, errors.New(r.Problem)
		} else if answered {
			return r.Output, nil
		}
	}
	return nil, refusal(yamaScope())
}

func ask(ctx context.Context, root, pid int) (r reply, answered bool) {
	conn, err := net.DialUnix("unix", nil, address(root))
	if err != nil {
		return r, false
	}
	defer conn.Close()
	if !isOwn(conn) {
		return r, false
	}
	_, _ = fmt.Fprintln(conn, pid) // a failure shows in the reply
	defer context.AfterFunc(ctx, func() {
		_ = conn.CloseWrite()
		_ = conn.SetDeadline(time.Now().Add(exitGrace + time.Second))
	})()
	err = json.NewDecoder(io.LimitReader(conn, 2*maxOutputBytes)).Decode(&r)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return reply{Problem: errSilent.Error()}, true
	}
	return r, err == nil
}

// yamaScope is "" on a kernel without Yama.
func yamaScope() string {
	scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope")
	return strings.TrimSpace(string(scope))
}

func refusal(scope string) error {
	const refused = "the kernel refuses to show its lines of Python: "
	switch scope {
	case "1":
		return errors.New(refused + "start it with devtop submit, or have root run sysctl kernel.yama.ptrace_scope=0")
	case "2", "3":
		return errors.New(refused + "kernel.yama.ptrace_scope is " + scope + ", and root would have to make it 1 or 0")
	}
	return errors.New(refused + "ask from where the job runs, and give a container --cap-add SYS_PTRACE")
}
