package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/BurntSushi/toml"

	"github.com/devtop/devtop/internal/text"
)

const keysTable = "keys"

func (d *decoder) bindings(table string, value toml.Primitive) error {
	var byAction map[string]toml.Primitive
	if err := d.visit(keysTable, value, isTable); err != nil {
		return err
	}
	if err := d.meta.PrimitiveDecode(value, &byAction); err != nil {
		return d.locate(err)
	}
	actions := slices.Sorted(maps.Keys(defaultKeys()))
	d.settings.Keys = map[string][]string{}
	var bound []string
	for _, typed := range d.inFileOrder(table) {
		action, err := oneOf("action", typed, actions)
		switch {
		case err == nil:
			bound = append(bound, typed)
			err = d.visit(keysTable+"."+action, byAction[typed], func(v any) (err error) {
				d.settings.Keys[action], err = keyList(v)
				return err
			})
			if err != nil {
				return err
			}
		case slices.Contains(settingNames(), canonical(typed)):
			d.warn(byAction[typed], fmt.Sprintf("%q is ignored here: move it above [keys]", typed))
		default:
			d.warn(byAction[typed], fmt.Sprintf("unknown action %q%s", typed, text.Suggest(typed, actions)))
		}
	}
	return d.checkBindings(bound, byAction, actions)
}

// checkBindings judges the table as a whole, since two actions may swap keys. It blames the last
// line without which the complaint would be another, or none.
func (d *decoder) checkBindings(bound []string, byAction map[string]toml.Primitive, actions []string) error {
	fault := checkKeys(d.settings.Keys)
	if fault == nil {
		return nil
	}
	for _, typed := range slices.Backward(bound) {
		action, _ := oneOf("action", typed, actions)
		rest := maps.Clone(d.settings.Keys)
		delete(rest, action)
		if err := checkKeys(rest); err == nil || err.Error() != fault.Error() {
			return d.refuse(byAction[typed], fault.Error())
		}
	}
	return fmt.Errorf("%s: %w", d.path, fault)
}

func isTable(value any) error {
	if _, ok := value.(map[string]any); !ok {
		return errors.New(`write it as a table: [keys], then lines such as quit = ["q"]`)
	}
	return nil
}

// keyList keeps the case of single characters, since l and L are different keys.
func keyList(value any) ([]string, error) {
	keys, err := list(value)
	for i, key := range keys {
		if utf8.RuneCountInString(key) > 1 {
			keys[i] = strings.ToLower(key)
		}
	}
	return keys, err
}
