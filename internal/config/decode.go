package config

import (
	"fmt"
	"slices"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/tomlfile"
	"github.com/devtop/devtop/internal/ui/keymap"
)

// decoder applies one file's entries to the settings.
type decoder struct {
	actions  keymap.Table
	settings Settings
	warnings []string
	seen     map[string]bool
}

func decode(entries []tomlfile.Entry, actions keymap.Table) (Settings, []string, error) {
	d := decoder{actions: actions, settings: Defaults(), seen: map[string]bool{}}
	for _, entry := range entries {
		if err := d.setting(entry); err != nil {
			return Defaults(), d.warnings, err
		}
	}
	return d.settings, d.warnings, nil
}

func (d *decoder) setting(entry tomlfile.Entry) error {
	if entry.Name == keysTable {
		return d.bindings(entry)
	}
	i := slices.Index(settingNames(), entry.Name)
	if i < 0 {
		d.warn(entry.Errorf("unknown setting %q%s", entry.Typed, text.Suggest(entry.Name, settingNames())))
		return nil
	}
	return d.readOnce(entry.Name, entry, func(value any) error { return fields()[i].read(&d.settings, value) })
}

// readOnce passes the entry's value to read, unless the same name has come before in another spelling.
func (d *decoder) readOnce(name string, entry tomlfile.Entry, read func(value any) error) error {
	if d.seen[name] {
		return entry.Errorf("%s is set twice", name)
	}
	d.seen[name] = true
	return entry.Read(func(value any) error {
		if err := read(value); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return nil
	})
}

// table returns the entries of a table, which may stand only once.
func (d *decoder) table(entry tomlfile.Entry, example string) ([]tomlfile.Entry, error) {
	if err := d.readOnce(entry.Name, entry, func(any) error { return nil }); err != nil {
		return nil, err
	}
	return entry.Table(example)
}

func (d *decoder) warn(warning error) { d.warnings = append(d.warnings, warning.Error()) }

func canonical(name string) string { return tomlfile.Canonical(name) }
