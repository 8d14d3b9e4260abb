package doctor

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/devtop/devtop/internal/machine"
)

// Logout says whether submitted jobs outlive the user's login, on the system whose files are under root.
func Logout(root, user string) machine.Section {
	s := section{Title: "Submitted jobs"}
	if source := logindKills(root, user); source != "" {
		s.add(machine.Notable, "logout", "logging out kills your processes, and so your jobs ("+source+"). "+
			"Ask an administrator to add you to KillExcludeUsers there, or run loginctl enable-linger once, "+
			"and then start each job command as: systemd-run --user --scope devtop submit ...")
	} else {
		s.add(machine.Fine, "logout", "no setting of systemd ends them when you log out")
	}
	return machine.Section(s)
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
