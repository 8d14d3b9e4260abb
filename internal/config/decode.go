package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/devtop/devtop/internal/format/text"
)

// visitor receives one TOML value. The library adds the value's line to the error it returns.
type visitor func(value any) error

func (v visitor) UnmarshalTOML(value any) error { return v(value) }

type decoder struct {
	path     string
	meta     toml.MetaData
	settings Settings
	warnings []string
	seen     map[string]bool
}

func decode(path, content string) (Settings, []string, error) {
	d := decoder{path: path, settings: Defaults(), seen: map[string]bool{}}
	var top map[string]toml.Primitive
	var err error
	if d.meta, err = toml.Decode(content, &top); err != nil {
		return Defaults(), nil, d.locate(err)
	}
	for _, name := range d.inFileOrder() {
		if err := d.setting(name, top[name]); err != nil {
			return Defaults(), d.warnings, err
		}
	}
	return d.settings, d.warnings, nil
}

// inFileOrder returns the names directly below the given table.
func (d *decoder) inFileOrder(table ...string) []string {
	var names []string
	listed := map[string]bool{}
	for _, key := range d.meta.Keys() {
		if depth := len(table); len(key) > depth && slices.Equal([]string(key[:depth]), table) && !listed[key[depth]] {
			names, listed[key[depth]] = append(names, key[depth]), true
		}
	}
	return names
}

func (d *decoder) setting(typed string, value toml.Primitive) error {
	name := canonical(typed)
	if name == keysTable {
		return d.bindings(typed, value)
	}
	i := slices.Index(settingNames(), name)
	if i < 0 {
		d.warn(value, fmt.Sprintf("unknown setting %q%s", typed, text.Suggest(name, settingNames())))
		return nil
	}
	return d.visit(name, value, func(v any) error { return fields()[i].read(&d.settings, v) })
}

// visit passes a value to read, unless the same name has come before in another spelling.
func (d *decoder) visit(name string, value toml.Primitive, read visitor) error {
	var named visitor = func(v any) error {
		if d.seen[name] {
			return fmt.Errorf("%s is set twice", name)
		}
		if err := read(v); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return nil
	}
	err := d.meta.PrimitiveDecode(value, &named)
	d.seen[name] = true
	return d.locate(err)
}

// refuse returns message as an error at the value's line.
func (d *decoder) refuse(value toml.Primitive, message string) error {
	var fail visitor = func(any) error { return errors.New(message) }
	return d.locate(d.meta.PrimitiveDecode(value, &fail))
}

func (d *decoder) warn(value toml.Primitive, message string) {
	d.warnings = append(d.warnings, d.refuse(value, message).Error())
}

// locate puts the file and the line before an error of the TOML library.
func (d *decoder) locate(err error) error {
	parseErr, ok := errors.AsType[toml.ParseError](err)
	if !ok {
		return err
	}
	where := d.path
	if parseErr.Position.Line > 0 { // a table that is only implied has no line
		where += fmt.Sprintf(", line %d", parseErr.Position.Line)
	}
	return errors.New(text.Clean(where + ": " + text.Clip(parseErr.Message, 400)))
}

// canonical spells a name as the documentation does.
func canonical(name string) string {
	return strings.NewReplacer("-", "_", " ", "_").Replace(strings.ToLower(strings.TrimSpace(name)))
}
