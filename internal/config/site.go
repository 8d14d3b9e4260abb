package config

import (
	"maps"
	"slices"

	"github.com/devtop/devtop/internal/claim/limits"
	"github.com/devtop/devtop/internal/claim/selection"
	"github.com/devtop/devtop/internal/ui/keymap"
)

// runPrograms are the settings by which the file's writer could act as every user.
var runPrograms = []string{"notify", "remote_path"}

// SitePath returns the settings file for everyone, which need not exist.
func SitePath() string { return limits.Path(selection.SystemDir()) }

// loadSite returns the defaults with the site's file over them. It skips a bad setting, with a warning.
func loadSite(actions keymap.Table) (Settings, []string) {
	site, err := limits.Open(selection.SystemDir())
	if err != nil {
		return Defaults(), []string{err.Error()}
	}
	d := newDecoder(actions, Defaults(), fromSite)
	for _, entry := range site.Entries {
		before := d.settings
		before.origins = maps.Clone(before.origins)
		if isLimit(entry) {
			continue
		} else if entry.Name == shareSetting {
			d.warn(entry.Errorf("%s is ignored here: only its user knows what a job needs, so it goes in their own file", entry.Name))
		} else if slices.Contains(runPrograms, entry.Name) && !site.Trusted {
			d.warn(entry.Errorf("%s is ignored: it runs a program, so root must own this file and nobody else may write it", entry.Name))
		} else if err := d.setting(entry); err != nil {
			d.settings = before
			d.warn(err)
		}
	}
	var faults []error
	if d.settings.Limits, faults, err = site.Limits(); err != nil {
		faults = append(faults, err)
	}
	for _, fault := range faults {
		d.warn(fault)
	}
	return d.settings, d.warnings
}
