// Package shellenv exports a choice of devices to a shell in a way that can be undone, so that
// a mask which devtop set is never taken for one that the user or a scheduler imposed.
package shellenv

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/devtop/devtop/devices"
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
	// Leased holds the IDs, by key, of the exported devices that were the user's by lease.
	Leased  map[string]string `json:"leased,omitempty"`
	Covered *covered          `json:"covered,omitempty"`
}

// covered is an earlier export that direnv or conda has overwritten. They put it back when their
// environment is left, and it must not then be taken for the user's own mask.
type covered struct {
	By  string            `json:"by"`
	Set map[string]string `json:"set"`
	Was map[string]string `json:"was,omitempty"`
}

// layer names the environments that are active.
func layer(env mask.Env) string { return env["DIRENV_DIR"] + env["CONDA_PREFIX"] }

// uncovered reports whether the environment that overwrote an export has been left.
func (m marker) uncovered(env mask.Env) bool { return m.Covered != nil && m.Covered.By != layer(env) }

// stillCovered returns what the next marker must remember.
func (m marker) stillCovered(env mask.Env) *covered {
	if m.Covered != nil && !m.uncovered(env) {
		return m.Covered
	}
	for name, value := range m.Set {
		if env[name] != value && layer(env) != "" {
			return &covered{layer(env), m.Set, m.Was}
		}
	}
	return nil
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
	undo := func(exported, earlier map[string]string) {
		for name, value := range exported {
			if current, set := env[name]; !set || current != value {
				continue
			}
			if was, had := earlier[name]; had {
				inherited[name] = was
			} else {
				delete(inherited, name)
			}
		}
	}
	undo(m.Set, m.Was)
	if m.uncovered(env) {
		undo(m.Covered.Set, m.Covered.Was)
	}
	return inherited
}

// Exported reports whether devtop has exported anything to env's shell, as its hook does at once.
func Exported(env mask.Env) bool { return readMarker(env).Version > 0 }

// Current reports whether env was exported for that stamp.
func Current(env mask.Env, stamp string) bool {
	m := readMarker(env)
	return m.Stamp == stamp && !m.uncovered(env)
}

// EndedLeases names the devices that env's shell had by lease, and whose keys are no longer leased.
func EndedLeases(env mask.Env, leased []string) (ids []string) {
	for key, id := range readMarker(env).Leased {
		if !slices.Contains(leased, key) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

// Export returns env with whatever devtop exported to it replaced by variables.
func Export(env, variables mask.Env, stamp string) mask.Env {
	return export(env, marker{Stamp: stamp, Set: variables})
}

func export(env mask.Env, m marker) mask.Env {
	next := Inherited(env)
	m.Version, m.Scope, m.Was, m.Covered = 1, scope(env), map[string]string{}, readMarker(env).stillCovered(env)
	for name, value := range m.Set {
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
// The stamp and the leased keys are [Stamp]'s.
func Script(shell Shell, env mask.Env, choice devices.Choice, stamp string, leased []string) string {
	m := marker{Stamp: stamp, Set: choice.Variables, Leased: map[string]string{}}
	for _, d := range choice.Devices {
		if slices.Contains(leased, d.Key) {
			m.Leased[d.Key] = d.ID
		}
	}
	next := export(env, m)
	var b strings.Builder
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if _, stays := next[name]; !stays {
			b.WriteString(shell.unset + name + ";\n")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(next)) {
		if _, chosen := m.Set[name]; chosen || env[name] != next[name] {
			b.WriteString(shell.export + name + shell.assign + text.ShellQuote(next[name]) + ";\n")
		}
	}
	return b.String()
}
