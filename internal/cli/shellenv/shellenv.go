// Package shellenv exports a choice of devices to a shell in a way that can be undone, so that
// a mask which devtop set is never taken for one that the user or a scheduler imposed.
package shellenv

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/naming/mask"
)

const markerVariable = "DEVTOP_ENV"

// marker records what devtop exported to a shell.
type marker struct {
	Version int               `json:"v"`
	Scope   string            `json:"scope"`
	Stamp   string            `json:"stamp"`
	Set     map[string]string `json:"set,omitempty"`
	Was     map[string]string `json:"was,omitempty"` // the earlier values, for those that had one
}

// scope keeps a marker from unmasking a Slurm job, which may be given the very same value.
func scope(env mask.Env) string {
	host, _ := os.Hostname()
	return host + "/" + env["SLURM_JOB_ID"] + "/" + env["SLURM_STEP_ID"]
}

func readMarker(env mask.Env) marker {
	var m marker
	if json.Unmarshal([]byte(env[markerVariable]), &m) != nil || m.Version != 1 || m.Scope != scope(env) {
		return marker{}
	}
	return m
}

// Inherited returns env as it would be had devtop exported nothing. What the user has changed since stays.
func Inherited(env mask.Env) mask.Env {
	m, inherited := readMarker(env), maps.Clone(env)
	delete(inherited, markerVariable)
	for name, value := range m.Set {
		if current, set := env[name]; !set || current != value {
			continue
		}
		if was, had := m.Was[name]; had {
			inherited[name] = was
		} else {
			delete(inherited, name)
		}
	}
	return inherited
}

// Exported reports whether devtop has exported anything to env's shell, as its hook does at once.
func Exported(env mask.Env) bool { return readMarker(env).Version > 0 }

// Current reports whether env was exported for that stamp.
func Current(env mask.Env, stamp string) bool { return readMarker(env).Stamp == stamp }

// Export returns env with whatever devtop exported to it replaced by variables.
func Export(env, variables mask.Env, stamp string) mask.Env {
	next := Inherited(env)
	m := marker{Version: 1, Scope: scope(env), Stamp: stamp, Set: variables, Was: map[string]string{}}
	for name, value := range variables {
		if was, had := next[name]; had {
			m.Was[name] = was
		}
		next[name] = value
	}
	encoded, _ := json.Marshal(m) // strings and maps of them cannot fail
	next[markerVariable] = string(encoded)
	return next
}

// Script returns the shell code that does to a shell what Export does to env.
func Script(shell Shell, env, variables mask.Env, stamp string) string {
	next := Export(env, variables, stamp)
	var b strings.Builder
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if _, stays := next[name]; !stays {
			b.WriteString(shell.unset + name + ";\n")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(next)) {
		if _, chosen := variables[name]; chosen || env[name] != next[name] {
			b.WriteString(shell.export + name + shell.assign + text.ShellQuote(next[name]) + ";\n")
		}
	}
	return b.String()
}
