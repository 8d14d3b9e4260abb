package keymap

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/devtop/devtop/internal/format/text"
)

// Check returns an error if these bindings would leave keys unusable or unsafe.
func (t Table) Check(rebound map[string][]string) error {
	actions := t.Names()
	for _, name := range slices.Sorted(maps.Keys(rebound)) {
		if !slices.Contains(actions, name) {
			return fmt.Errorf("unknown action %q%s", name, text.Suggest(name, actions))
		}
	}
	owners := map[string]Action{}
	for _, b := range t.Bind(rebound) {
		for _, name := range b.Bound {
			if err := checkKey(name, b.Row); err != nil {
				return err
			}
			if owner, taken := owners[name]; taken && owner != b.Action {
				return fmt.Errorf("key %q is bound to both %s and %s", name, owner, b.Action)
			}
			owners[name] = b.Action
		}
	}
	return nil
}

func checkKey(name string, row Row) error {
	plain := strings.TrimPrefix(name, "alt+")
	r, size := utf8.DecodeRuneInString(plain)
	isCharacter := size > 0 && size == len(plain) && unicode.IsGraphic(r) && r != ' '
	switch {
	case name == "ctrl+z" || name == "ctrl+c" && row.Action != Quit:
		return fmt.Errorf("key %q cannot be rebound", name)
	case isCharacter && plain == name && unicode.IsLower(r) && row.Risk == Harms:
		return fmt.Errorf("%s cannot have the lower-case key %q, because it harms a process", row.Action, name)
	case isCharacter:
		return nil
	}
	if names := namedKeys(); !slices.Contains(names, plain) {
		return fmt.Errorf("unknown key %q%s: give one character, or a name such as enter, f5 or ctrl+d", name, text.Suggest(plain, names))
	}
	return nil
}

func namedKeys() []string {
	names := []string{"space"}
	for kind := tea.KeyF20; kind <= tea.KeyBackspace; kind++ {
		if name := kind.String(); len(name) > 1 && kind != tea.KeyRunes {
			names = append(names, name)
		}
	}
	return names
}
