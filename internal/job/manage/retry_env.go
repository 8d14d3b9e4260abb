package manage

import (
	"regexp"
	"strings"

	"github.com/devtop/devtop/internal/naming/mask"
)

// ofTheTerminal matches the variables that differ between any two logins, and mean nothing to a job.
var ofTheTerminal = regexp.MustCompile(`^(_.*|(OLD)?PWD|SHLVL|LINES|COLUMNS|STY|DISPLAY|XAUTHORITY|GPG_TTY|KRB5CCNAME|PS[0-4]|PROMPT_COMMAND|` +
	`INVOCATION_ID|JOURNAL_STREAM|MOTD_SHOWN|LS_?COLORS|COLOR.*|TERM.*|HIST.*|WINDOW.*|TMUX.*|ZELLIJ.*|BASH_FUNC_.*|` +
	`(SSH|XDG|DBUS|VSCODE|ITERM|KITTY|WEZTERM|ALACRITTY|KONSOLE|GNOME|VTE|WT|WAYLAND|SYSTEMD|STARSHIP|DIRENV|DEVTOP|SLURM)_.*)$`)

// noteIgnored adds the variables that are set now, and that a job has otherwise although nobody asked for that.
func noteIgnored(now, own, asked mask.Env, ignored map[string]bool) {
	for name, value := range now {
		_, wasAsked := asked[name]
		if had, has := own[name]; (!has || had != value) && !wasAsked && !ofTheTerminal.MatchString(name) {
			ignored[name] = true
		}
	}
}

// ignoredWarning gives no value, as one may be a token.
func ignoredWarning(names []string) string {
	const most = 8
	listed := strings.Join(names[:min(len(names), most)], ", ")
	if len(names) > most {
		listed += " and more"
	}
	return "a retry keeps its job's environment, so it does not get your present " + listed + "; to pass one on, retry with --env " + names[0]
}
