package config

import (
	"fmt"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/devtop/devtop/internal/ui/column"
	"github.com/devtop/devtop/internal/ui/keymap"
)

// Commented returns a settings file, with explanations, that gives s.
func (s Settings) Commented(actions keymap.Table) string {
	var b strings.Builder
	b.WriteString("# devtop settings. Flags win over this file, and devtop never rewrites it.\n")
	for _, f := range fields() {
		fmt.Fprintf(&b, "\n# %s\n", f.help)
		if choices := map[string]func() []string{"theme": themeNames, "columns": column.Names}[f.name]; choices != nil {
			fmt.Fprintf(&b, "# Choices: %s\n", strings.Join(choices(), ", "))
		}
		fmt.Fprintf(&b, "%s = %s\n", f.name, f.print(s))
	}
	fmt.Fprintf(&b, "\n# The monitor's keys. A line replaces all the keys of its action.\n[%s]\n", keysTable)
	keys := actions.Bind(s.Keys)
	for _, action := range actions.Names() {
		fmt.Fprintf(&b, "%s = %s\n", action, literalList(keys.Of(keymap.Action(action)).Bound))
	}
	return b.String()
}

func literal[T string | bool | []string](value T) string {
	encoded, _ := toml.Marshal(value) // these types always encode
	return string(encoded)
}

func literalList(values []string) string { return literal(append([]string{}, values...)) }
