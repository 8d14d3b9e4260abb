package gpucheck

import (
	"cmp"
	"flag"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/devtop/devtop/internal/dev/testrig"
)

var userName = flag.String("user", "nobody", "when started by root, the `user` to run as")

// account is who runs the check's commands. devtop promises to need no root, so root would prove too little.
type account struct {
	devtop     string
	home       string
	credential *syscall.Credential // nil for whoever started the check
}

func chooseAccount(t *testing.T) account {
	binary := testrig.Binary(t)
	if os.Geteuid() != 0 {
		return account{devtop: binary}
	}
	u, err := user.Lookup(*userName)
	if err != nil {
		t.Fatalf("%v: name another with -user", err)
	}
	uid, uidErr := strconv.Atoi(u.Uid)
	gid, gidErr := strconv.Atoi(u.Gid)
	home, homeErr := os.MkdirTemp("/tmp", "devtop-check") //nolint:usetesting // other users cannot enter t.TempDir
	t.Cleanup(func() { _ = os.RemoveAll(home) })
	program, readErr := os.ReadFile(binary)
	if err := cmp.Or(uidErr, gidErr, homeErr, readErr); err != nil {
		t.Fatal(err)
	}
	a := account{filepath.Join(home, "devtop"), home, &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}
	groups, _ := u.GroupIds() // one of them may own /dev/nvidia*
	for _, group := range groups {
		if id, err := strconv.Atoi(group); err == nil {
			a.credential.Groups = append(a.credential.Groups, uint32(id))
		}
	}
	// The binary is copied, since root's own directories are closed to others.
	if err := cmp.Or(os.WriteFile(a.devtop, program, 0o755), os.Chmod(a.devtop, 0o755), os.Chown(home, uid, gid)); err != nil {
		t.Fatal(err)
	}
	return a
}

// runAsStarter has whoever started the check run the rest of one step.
func runAsStarter(t *testing.T, why string) {
	if before := runner; before.credential != nil {
		t.Log("root runs this step: " + why)
		runner = account{devtop: before.devtop}
		t.Cleanup(func() { runner = before })
	}
}

func (a account) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	if a.credential != nil {
		cmd.Dir, cmd.SysProcAttr = a.home, &syscall.SysProcAttr{Credential: a.credential}
		cmd.Env = append(os.Environ(), "HOME="+a.home, "XDG_CONFIG_HOME=", "XDG_STATE_HOME=", "XDG_CACHE_HOME=")
	}
	return cmd
}
