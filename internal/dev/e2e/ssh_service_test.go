//go:build linux && cgo

package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/devtop/devtop/internal/usage/why"
)

func TestSSHWhyExplainsEachHost(t *testing.T) {
	t.Parallel()
	viewer, _ := sshLab(t, "alpha", "beta")
	var hosts []string
	for line := range strings.Lines(expect(t, viewer, 0, "why cuda:1 --host alpha,beta --for 1s --json", "alpha: watching for 1s")) {
		var report why.Report
		expectNoError(t, json.Unmarshal([]byte(line), &report))
		hosts = append(hosts, report.Host+" "+report.Devices[0].ID)
	}
	expectEqual(t, strings.Join(hosts, ", "), "alpha cuda:1, beta cuda:1")
	expect(t, viewer, 2, "why --host alpha --job 9", "alpha: there is no job 9")
}

func TestSSHJobCommandsBearAGreetingAndAForwardThatIsTaken(t *testing.T) {
	t.Parallel()
	viewer, far := sshLab(t, "alpha")
	t.Cleanup(func() { killEverything(t, far[0].Machine) })
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	expectNoError(t, err)
	defer taken.Close()
	config, err := os.ReadFile(viewer.Dir + "/ssh_config")
	expectNoError(t, err)
	putFile(t, viewer, "ssh_config", fmt.Sprintf("%s LocalForward %s %[2]s\n ExitOnForwardFailure yes\n", config, taken.Addr()))
	putFile(t, viewer, "home/.config/devtop/config.toml", "remote_path = '"+putFile(t, far[0].Machine, "chatty", "#!/bin/sh\necho Loading cuda; printf '{'; exec devtop \"$@\"\n")+"'")

	expectEqual(t, expect(t, viewer, 0, "submit --host alpha -- echo hello"), "1\n")
	expectEqual(t, expect(t, viewer, 0, "logs -f 1 --host alpha"), "hello\n")
	expectEqual(t, json.Valid([]byte(expect(t, viewer, 0, "jobs --json --host alpha"))), true)
	expect(t, viewer, 7, "run --host alpha -- "+putFile(t, far[0].Machine, "seven", "#!/bin/sh\nexit 7\n"))
}
