package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/BurntSushi/toml"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/ui/screen"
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
	actions := slices.Sorted(maps.Keys(screen.DefaultKeys()))
	d.settings.Keys = map[string][]string{}
	var bound []string
	for _, typed := range d.inFileOrder(table) {
		switch action := canonical(typed); {
		case slices.Contains(actions, action):
			bound = append(bound, typed)
			err := d.visit(keysTable+"."+action, byAction[typed], func(v any) (err error) {
				d.settings.Keys[action], err = keyList(v)
				return err
			})
			if err != nil {
				return err
			}
		case slices.Contains(settingNames(), action):
			d.warn(byAction[typed], fmt.Sprintf("%q is ignored here: move it above [keys]", typed))
		default:
			d.warn(byAction[typed], fmt.Sprintf("unknown action %q%s", typed, text.Suggest(typed, actions)))
		}
	}
	return d.checkBindings(bound, byAction)
}

// checkBindings judges the table as a whole, since two actions may swap keys. It blames the last
// line without which the complaint would be another, or none.
func (d *decoder) checkBindings(bound []string, byAction map[string]toml.Primitive) error {
	fault := screen.CheckKeys(d.settings.Keys)
	if fault == nil {
		return nil
	}
	for _, typed := range slices.Backward(bound) {
		rest := maps.Clone(d.settings.Keys)
		delete(rest, canonical(typed))
		if err := screen.CheckKeys(rest); err == nil || err.Error() != fault.Error() {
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
		keys[i] = strings.ToLower(key)
		if _, size := utf8.DecodeLastRuneInString(key); size == len(key) || len(key)-size == len("alt+") && strings.HasPrefix(keys[i], "alt+") {
			keys[i] = strings.ToLower(key[:len(key)-size]) + key[len(key)-size:]
		}
	}
	return keys, err
}
