// Package keymap binds keys to actions. It knows no action itself: each is a row of a [Table],
// which the pages supply and the user's settings can rebind.
package keymap

import (
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	_ "github.com/devtop/devtop/internal/ui/termquiet" // wherever Bubble Tea is linked
)

// Action is what a key does, under its name in the settings file.
type Action string

// The actions that other parts of the monitor mention.
const (
	Open   Action = "details"
	Back   Action = "back"
	Switch Action = "switch"
	Filter Action = "filter"
	Theme  Action = "theme"
	Help   Action = "help"
	Quit   Action = "quit"
)

// Risk says what an action can do to a host.
type Risk int

// The risks.
const (
	// Safe changes only what is on screen.
	Safe Risk = iota
	// Changes is off in a replay and in a read-only monitor.
	Changes
	// Harms may lose someone's work, so it also cannot have a lower-case key.
	Harms
)

// Row describes one action.
type Row struct {
	Action Action
	// Keys are the defaults, with spaces between them.
	Keys string
	// Help is its line on the help page, under the heading Group.
	Help, Group string
	Risk        Risk
}

// Table lists every action, in the order of the help page.
type Table []Row

// Binding is an action with the keys that it has for this user.
type Binding struct {
	Row
	Bound []string
	// Taken is a default key that the user's settings give to another action.
	Taken string
}

// Keymap holds a binding for each row of a table.
type Keymap []Binding

// Bind applies the user's bindings. A file that was written before an action existed must keep
// working, so such an action gives up a key that the file uses.
func (t Table) Bind(rebound map[string][]string) Keymap {
	var usersKeys []string
	for _, keys := range rebound {
		usersKeys = append(usersKeys, keys...)
	}
	bindings := make(Keymap, len(t))
	for i, row := range t {
		b := Binding{Row: row}
		own, isRebound := rebound[string(row.Action)]
		if b.Bound = own; !isRebound {
			for key := range strings.FieldsSeq(row.Keys) {
				if slices.Contains(usersKeys, key) && !inFirstRelease(row.Action) {
					b.Taken = key
				} else {
					b.Bound = append(b.Bound, key)
				}
			}
		}
		bindings[i] = b
	}
	return bindings
}

// inFirstRelease reports whether every settings file knew of an action. To take its key without
// giving it another is then a mistake. This list never grows.
func inFirstRelease(action Action) bool {
	return slices.Contains(strings.Fields(`default exclude lock lock_for adopt
		up down left right page_up page_down first last switch details back
		filter sort_previous sort_next reverse tree terminate kill interrupt
		pause step_back step_forward minute_back minute_forward hour_back hour_forward go_to slower faster
		users theme help quit`), string(action))
}

// Names lists the actions in alphabetical order.
func (t Table) Names() []string {
	names := make([]string, len(t))
	for i, row := range t {
		names[i] = string(row.Action)
	}
	slices.Sort(names)
	return names
}

// Lookup returns the row of a pressed key. It is empty if the key does nothing.
func (k Keymap) Lookup(pressed tea.KeyMsg) Row {
	name := strings.Replace(pressed.String(), " ", "space", 1)
	for i := range k {
		if slices.Contains(k[i].Bound, name) {
			return k[i].Row
		}
	}
	return Row{}
}

// Of returns the binding of an action.
func (k Keymap) Of(action Action) Binding {
	for i := range k {
		if k[i].Action == action {
			return k[i]
		}
	}
	return Binding{}
}

// Key returns the first key of an action, or "" if it has none.
func (k Keymap) Key(action Action) string {
	if keys := k.Of(action).Bound; len(keys) > 0 {
		return keys[0]
	}
	return ""
}
