package screen

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/devtop/devtop/internal/format/text"
	_ "github.com/devtop/devtop/internal/ui/termquiet" // wherever Bubble Tea is linked
)

// Command is what a key does, under its name in the settings file.
type Command string

// The commands.
const (
	Up       Command = "up"
	Down     Command = "down"
	Left     Command = "left"
	Right    Command = "right"
	PageUp   Command = "page_up"
	PageDown Command = "page_down"
	First    Command = "first"
	Last     Command = "last"
	Switch   Command = "switch"
	Open     Command = "details"
	Back     Command = "back"

	MakeDefault Command = "default"
	Exclude     Command = "exclude"
	Lock        Command = "lock"
	LockFor     Command = "lock_for"
	Adopt       Command = "adopt"

	Filter       Command = "filter"
	SortPrevious Command = "sort_previous"
	SortNext     Command = "sort_next"
	Reverse      Command = "reverse"
	Tree         Command = "tree"
	Terminate    Command = "terminate"
	Kill         Command = "kill"
	Interrupt    Command = "interrupt"

	Pause         Command = "pause"
	StepBack      Command = "step_back"
	StepForward   Command = "step_forward"
	MinuteBack    Command = "minute_back"
	MinuteForward Command = "minute_forward"
	HourBack      Command = "hour_back"
	HourForward   Command = "hour_forward"
	GoTo          Command = "go_to"
	Slower        Command = "slower"
	Faster        Command = "faster"

	Users     Command = "users"
	NextTheme Command = "theme"
	Help      Command = "help"
	Quit      Command = "quit"
)

// Acts reports whether c changes something on a host.
func (c Command) Acts() bool {
	return c.Signal() != "" || slices.Contains([]Command{MakeDefault, Exclude, Lock, LockFor, Adopt}, c)
}

// Plays reports whether c moves through a recording.
func (c Command) Plays() bool {
	return slices.Contains([]Command{Pause, StepBack, StepForward, MinuteBack, MinuteForward, HourBack, HourForward, GoTo, Slower, Faster}, c)
}

// Signal returns the name of the signal that c sends, or "".
func (c Command) Signal() string {
	switch c {
	case Terminate:
		return "TERM"
	case Kill:
		return "KILL"
	case Interrupt:
		return "INT"
	}
	return ""
}

type binding struct {
	key.Binding
	command Command
	group   string
}

// Keymap binds keys to commands, in the order of the help page.
type Keymap []binding

// newKeymap returns the default bindings with those of rebound in their place.
func newKeymap(rebound map[string][]string) Keymap {
	var keymap Keymap
	var group string
	bind := func(command Command, help string, keys ...string) {
		if own, ok := rebound[string(command)]; ok {
			keys = own
		}
		keymap = append(keymap, binding{key.NewBinding(key.WithKeys(keys...), key.WithHelp(strings.Join(keys, " "), help)), command, group})
	}
	group = "choose a device"
	bind(MakeDefault, "make it your default", "d")
	bind(Exclude, "exclude or include it", "x")
	bind(Lock, "take a lease, or end yours", "l")
	bind(LockFor, "lease with length and note", "L")
	bind(Adopt, "lock it for your running job", "a")
	group = "move"
	bind(Up, "up", "up", "k")
	bind(Down, "down", "down", "j")
	bind(Left, "left, or previous device", "left")
	bind(Right, "right, or next device", "right")
	bind(PageUp, "a page up", "pgup")
	bind(PageDown, "a page down", "pgdown")
	bind(First, "first", "home")
	bind(Last, "last", "end")
	bind(Switch, "devices or processes", "tab")
	bind(Open, "details", "enter")
	bind(Back, "back, or clear the filter", "esc")
	group = "processes"
	bind(Filter, "filter", "/")
	bind(SortPrevious, "sort by previous column", "<")
	bind(SortNext, "sort by next column", ">")
	bind(Reverse, "reverse the order", "r")
	bind(Tree, "tree", "t")
	bind(Terminate, "send TERM, after asking", "T")
	bind(Kill, "send KILL, after asking", "K")
	bind(Interrupt, "send INT, after asking", "I")
	group = "replay"
	bind(Pause, "pause or play", "space")
	bind(StepBack, "a snapshot back", ",")
	bind(StepForward, "a snapshot forward", ".")
	bind(MinuteBack, "a minute back", "[")
	bind(MinuteForward, "a minute forward", "]")
	bind(HourBack, "an hour back", "{")
	bind(HourForward, "an hour forward", "}")
	bind(GoTo, "go to a time or percentage", "g")
	bind(Slower, "slower", "-")
	bind(Faster, "faster", "+", "=")
	group = "general"
	bind(Users, "users, locks and queue", "u")
	bind(NextTheme, "next colour theme", "c")
	bind(Help, "help", "?")
	bind(Quit, "quit", "q")
	return keymap
}

// keyName is a key as the settings file spells it.
type keyName string

func (n keyName) String() string { return string(n) }

// Lookup returns the command of a key, or "".
func (k Keymap) Lookup(pressed tea.KeyMsg) Command {
	name := keyName(strings.Replace(pressed.String(), " ", "space", 1))
	for _, b := range k {
		if key.Matches(name, b.Binding) {
			return b.command
		}
	}
	return ""
}

// Key returns the first key of a command, or "" if it has none.
func (k Keymap) Key(command Command) string {
	for _, b := range k {
		if b.command == command && len(b.Keys()) > 0 {
			return b.Keys()[0]
		}
	}
	return ""
}

// DefaultKeys maps the name of each command to its keys.
func DefaultKeys() map[string][]string {
	keys := map[string][]string{}
	for _, b := range newKeymap(nil) {
		keys[string(b.command)] = b.Keys()
	}
	return keys
}

// CheckKeys returns an error if rebinding these commands would leave keys unusable or unsafe.
func CheckKeys(rebound map[string][]string) error {
	commands := slices.Sorted(maps.Keys(DefaultKeys()))
	for _, name := range slices.Sorted(maps.Keys(rebound)) {
		if !slices.Contains(commands, name) {
			return fmt.Errorf("unknown action %q%s", name, text.Suggest(name, commands))
		}
	}
	owners := map[string]Command{}
	for _, b := range newKeymap(rebound) {
		for _, name := range b.Keys() {
			if err := checkKey(name, b.command); err != nil {
				return err
			}
			if owner, taken := owners[name]; taken && owner != b.command {
				return fmt.Errorf("key %q is bound to both %s and %s", name, owner, b.command)
			}
			owners[name] = b.command
		}
	}
	return nil
}

func checkKey(name string, command Command) error {
	plain := strings.TrimPrefix(name, "alt+")
	r, size := utf8.DecodeRuneInString(plain)
	isCharacter := size > 0 && size == len(plain) && unicode.IsGraphic(r) && r != ' '
	switch {
	case name == "ctrl+z" || name == "ctrl+c" && command != Quit:
		return fmt.Errorf("key %q cannot be rebound", name)
	case isCharacter && plain == name && unicode.IsLower(r) && command.Signal() != "":
		return fmt.Errorf("%s cannot have the lower-case key %q, because it harms a process", command, name)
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
