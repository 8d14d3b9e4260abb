package account

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Login is this process's place under systemd, on the system whose files are under Root.
type Login struct {
	Root, User string
	UID        int
}

// ThisLogin returns the login that this process is part of.
func ThisLogin() Login { return Login{"/", Name(os.Geteuid()), os.Geteuid()} }

func (l Login) group() string {
	groups, _ := os.ReadFile(filepath.Join(l.Root, "proc/self/cgroup")) // only Linux has them
	return string(groups)
}

func (l Login) has(path string) bool {
	_, err := os.Stat(filepath.Join(l.Root, path))
	return err == nil
}

// underManager is true in a desktop's terminal, and in tmux. An ssh login is a session beside the manager.
func (l Login) underManager() bool {
	return strings.Contains(l.group(), fmt.Sprintf("/user@%d.service/", l.UID))
}
func (l Login) inSession() bool { return strings.Contains(l.group(), "/session-") }
func (l Login) lingers() bool   { return l.has("var/lib/systemd/linger/" + l.User) }

// LogoutWarning says how to keep logging out from ending the processes that this one starts, or is "" if it does not.
func (l Login) LogoutWarning() string {
	const remedy = ". To keep them, run loginctl enable-linger once, before you submit"
	switch source := logindKills(l.Root, l.User); {
	case l.lingers():
	case l.underManager():
		return "when your last login ends, systemd ends your jobs 10 s later" + remedy
	case l.inSession() && source != "":
		return "when you log out, systemd ends your jobs (" + source + ")" + remedy
	}
	return ""
}

// LeaveTerminal moves this process into a scope of its own, where that is safer. systemd stops a
// terminal's whole scope when the terminal closes, or when the kernel kills one of its processes for
// want of memory. A session's scope has neither fault, and outlasts a manager that does not linger.
func (l Login) LeaveTerminal(name string) {
	before := l.group()
	if !l.underManager() && (!l.inSession() || !l.lingers()) {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	start := func(properties ...string) bool {
		unit := fmt.Sprintf("%s-%d.scope", name, os.Getpid())
		cmd := exec.CommandContext(ctx, "busctl", slices.Concat([]string{
			"--user", "call", "org.freedesktop.systemd1", "/org/freedesktop/systemd1", "org.freedesktop.systemd1.Manager",
			"StartTransientUnit", "ssa(sv)a(sa(sv))", unit, "fail",
		}, properties, []string{"PIDs", "au", "1", strconv.Itoa(os.Getpid()), "0"})...)
		cmd.Env = append([]string{fmt.Sprint("XDG_RUNTIME_DIR=/run/user/", l.UID)}, os.Environ()...)
		return cmd.Run() == nil
	}
	// Before systemd 253 a scope has no OOMPolicy, and is never stopped for one kill.
	if start("2", "OOMPolicy", "s", "continue") || start("1") {
		for l.group() == before && ctx.Err() == nil { // the move comes a moment after the answer
			time.Sleep(5 * time.Millisecond)
		}
	}
}

// logindKills returns the setting that makes systemd end the user's processes at logout, or "".
// The rules are those of logind.conf(5).
func logindKills(root, user string) (source string) {
	var only []string
	var excluded []string // nil until it is set, which means root
	var onlySource string
	for _, path := range logindFiles(root) {
		content, _ := os.ReadFile(path)
		given := false
		for line := range strings.Lines(string(content)) {
			name, value, _ := strings.Cut(line, "=")
			name, value = strings.TrimSpace(name), strings.TrimSpace(value)
			// The file that is shipped shows the default that was compiled in as a comment.
			isDefault := name == "#KillUserProcesses" && !given && filepath.Base(path) == "logind.conf"
			switch {
			case name == "KillUserProcesses" || isDefault:
				if source, given = "", !isDefault; slices.Contains([]string{"1", "yes", "y", "true", "t", "on"}, strings.ToLower(value)) {
					source = "KillUserProcesses in " + path
				}
			case name == "KillOnlyUsers":
				only, onlySource = extended(only, value), name+" in "+path
			case name == "KillExcludeUsers":
				excluded = extended(excluded, value)
			}
		}
	}
	switch {
	case slices.Contains(excluded, user) || excluded == nil && user == "root", len(only) > 0 && !slices.Contains(only, user):
		return ""
	case len(only) > 0:
		return onlySource
	}
	return source
}

// extended adds to a list of systemd's, which an empty value clears.
func extended(list []string, value string) []string {
	if value == "" {
		return []string{}
	}
	return append(list, strings.Fields(value)...)
}

// logindFiles returns the main file and then its drop-ins. Of files with one name, /etc's wins.
func logindFiles(root string) (files []string) {
	dropIns := map[string]string{}
	for _, dir := range []string{"usr/lib", "usr/local/lib", "run", "etc"} {
		main := filepath.Join(root, dir, "systemd", "logind.conf")
		if _, err := os.Stat(main); err == nil {
			files = []string{main}
		}
		found, _ := filepath.Glob(main + ".d/*.conf")
		for _, path := range found {
			dropIns[filepath.Base(path)] = path
		}
	}
	for _, name := range slices.Sorted(maps.Keys(dropIns)) {
		files = append(files, dropIns[name])
	}
	return files
}
