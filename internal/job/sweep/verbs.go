package sweep

import (
	"path"
	"slices"
	"strings"

	"github.com/devtop/devtop/internal/format/text"
)

// verb is what a simple command does to the shell that runs it.
type verb int

const (
	// works is any program: what a job is for.
	works verb = iota
	// tests changes nothing.
	tests
	prints
	entersDirectory
	// activates replaces one Python environment with another.
	activates
	// loads runs code that devtop cannot see, such as a file or a module.
	loads
	// configures sets an option or a limit.
	configures
	// assigns changes the variables that it names.
	assigns
	exits
)

// withoutPrefix drops a leading builtin or command, which only says how to find the next word.
func withoutPrefix(words []string) []string {
	for len(words) > 1 && text.OneOf(words[0], "builtin command") && !strings.HasPrefix(words[1], "-") {
		words = words[1:]
	}
	return words
}

func verbOf(words []string) verb {
	name, first := words[0], ""
	if len(words) > 1 {
		first = words[1]
	}
	switch {
	case text.OneOf(name, "[ test true false : type which hash return break continue"), name == "command" && text.OneOf(first, "-v -V"):
		return tests
	case text.OneOf(name, "echo printf") && first != "-v":
		return prints
	case text.OneOf(name, "cd pushd popd"):
		return entersDirectory
	case text.OneOf(name, "source .") && text.OneOf(path.Base(first), "activate deactivate"), text.OneOf(name, "deactivate workon"),
		text.OneOf(name, "conda mamba micromamba pyenv") && text.OneOf(first, "activate deactivate shell"):
		return activates
	case text.OneOf(name, "source ."), name == "eval" && len(words) == 2 && first == substitution,
		text.OneOf(name, "module ml") && first != "" && !text.OneOf(first, "list avail av spider show help whatis"),
		text.OneOf(name, "spack nvm") && text.OneOf(first, "load unload env use"):
		return loads
	case text.OneOf(name, "set shopt umask ulimit trap alias unalias") && first != "", name == "shift", name == "exec" && first == "":
		return configures
	case text.OneOf(name, "unset read mapfile readarray getopts printf export readonly declare"):
		return assigns
	case text.OneOf(name, "exit exec"):
		return exits
	}
	return works
}

// steady reports whether a command in $( ) only looks something up, so that each job may ask again.
func steady(words []string) bool {
	name := path.Base(words[0])
	switch {
	case name == "xargs":
		return len(words) == 1
	case name == "git":
		return slices.ContainsFunc(words, func(w string) bool { return text.OneOf(w, "--show-toplevel --git-dir") })
	case text.OneOf(name, "conda mamba micromamba pyenv direnv pixi poetry brew spack ${CONDA_EXE} ${MAMBA_EXE}"):
		return !slices.Contains(words, "run")
	case slices.ContainsFunc(words, func(w string) bool { return strings.HasSuffix(w, "random") || strings.HasSuffix(w, "/uuid") }):
		return false
	}
	return verbOf(words) != works ||
		text.OneOf(name, "pwd dirname basename realpath readlink hostname uname whoami id nproc getconf printenv seq expr bc cat head tail tr cut sed awk grep sort wc jq")
}

// isAbsolute reports whether cd with these words leads to the same place from anywhere.
func isAbsolute(words []string) bool {
	target := words[len(words)-1]
	return words[0] == "cd" && (len(words) == 1 || strings.HasPrefix(target, "/") || strings.HasPrefix(target, "~") || strings.HasPrefix(target, "${HOME}"))
}
