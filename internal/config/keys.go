package config

import (
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/devtop/devtop/internal/claim/limits"
	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/tomlfile"
)

const keysTable = "keys"

func (d *decoder) bindings(table tomlfile.Entry) error {
	if err := d.readOnce(keysTable, table, func(any) error { return nil }); err != nil {
		return err
	}
	entries, err := table.Table(`quit = ["q"]`)
	if err != nil {
		return err
	}
	actions := d.actions.Names()
	sites := d.settings.Keys
	d.settings.Keys = map[string][]string{}
	var bound []tomlfile.Entry
	for _, entry := range entries {
		switch action := entry.Name; {
		case slices.Contains(actions, action):
			bound = append(bound, entry)
			err := d.readOnce(keysTable+"."+action, entry, func(v any) (err error) {
				d.settings.Keys[action], err = keyList(v)
				return err
			})
			if err != nil {
				return err
			}
		case slices.Contains(limits.Names(), action):
			d.warn(entry.Errorf("%q is ignored here: it belongs below [%s] in %s", entry.Typed, limits.Table, SitePath()))
		case slices.Contains(settingNames(), action):
			d.warn(entry.Errorf("%q is ignored here: move it above [keys]", entry.Typed))
		default:
			d.warn(entry.Errorf("unknown action %q%s", entry.Typed, text.Suggest(entry.Typed, actions)))
		}
	}
	// The site's keys stay for the actions that the user leaves alone, unless the two would clash.
	if both := maps.Clone(sites); both != nil {
		if maps.Copy(both, d.settings.Keys); d.actions.Check(both) == nil {
			d.settings.Keys = both
		}
	}
	return d.checkBindings(table, bound)
}

// checkBindings judges the table as a whole, since two actions may swap keys. It blames the last
// line without which the complaint would be another, or none.
func (d *decoder) checkBindings(table tomlfile.Entry, bound []tomlfile.Entry) error {
	fault := d.actions.Check(d.settings.Keys)
	if fault == nil {
		return nil
	}
	for _, entry := range slices.Backward(bound) {
		rest := maps.Clone(d.settings.Keys)
		delete(rest, entry.Name)
		if err := d.actions.Check(rest); err == nil || err.Error() != fault.Error() {
			return entry.Errorf("%w", fault)
		}
	}
	return table.Errorf("%w", fault)
}

// keyList keeps the case of single characters, since l and L are different keys.
func keyList(value any) ([]string, error) {
	keys, err := list(value)
	for i, key := range keys {
		keys[i] = strings.ToLower(key)
		if _, size := utf8.DecodeLastRuneInString(key); size == len(key) || len(key)-size == len("alt+") && strings.HasPrefix(keys[i], "alt+") {
			keys[i] = strings.ToLower(key[:len(key)-size]) + key[len(key)-size:]
		}
	}
	return keys, err
}
