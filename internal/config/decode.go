package config

import (
	"fmt"
	"maps"
	"slices"

	"github.com/devtop/devtop/internal/claim/limits"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/tomlfile"
	"github.com/devtop/devtop/internal/ui/keymap"
)

// decoder applies one file's entries to the settings.
type decoder struct {
	actions  keymap.Table
	settings Settings
	warnings []string
	origin   origin
}

func newDecoder(actions keymap.Table, beneath Settings, from origin) *decoder {
	d := &decoder{actions: actions, settings: beneath, origin: from}
	d.settings.origins = maps.Clone(beneath.origins)
	return d
}

// decode applies the user's file over the settings beneath it.
func decode(entries []tomlfile.Entry, actions keymap.Table, beneath Settings) (Settings, []string, error) {
	d := newDecoder(actions, beneath, fromUser)
	for _, entry := range entries {
		if isLimit(entry) {
			d.warn(entry.Errorf("%q is ignored here: only %s can set limits", entry.Typed, SitePath()))
		} else if err := d.setting(entry); err != nil {
			return beneath, d.warnings, err
		}
	}
	return d.settings, d.warnings, nil
}

func isLimit(entry tomlfile.Entry) bool {
	return entry.Name == limits.Table || slices.Contains(limits.Names(), entry.Name)
}

func (d *decoder) setting(entry tomlfile.Entry) error {
	if entry.Name == keysTable {
		return d.bindings(entry)
	}
	i := slices.Index(settingNames(), entry.Name)
	if i < 0 {
		d.warn(entry.Errorf("unknown setting %q%s", entry.Typed, text.Suggest(entry.Name, append(settingNames(), limits.Table))))
		return nil
	}
	return d.readOnce(entry.Name, entry, func(value any) error { return fields()[i].read(&d.settings, value) })
}

// readOnce passes the entry's value to read, unless the same name has come before in another spelling.
func (d *decoder) readOnce(name string, entry tomlfile.Entry, read func(value any) error) error {
	if d.settings.origins[name] == d.origin {
		return entry.Errorf("%s is set twice", name)
	}
	if d.settings.origins == nil {
		d.settings.origins = map[string]origin{}
	}
	d.settings.origins[name] = d.origin
	return entry.Read(func(value any) error {
		if err := read(value); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return nil
	})
}

func (d *decoder) warn(warning error) { d.warnings = append(d.warnings, warning.Error()) }
