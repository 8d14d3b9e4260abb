package config

import (
	"fmt"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/ui/column"
	"github.com/devtop/devtop/internal/ui/keymap"
)

// Commented returns a user's settings file, with explanations, that gives s. What the user did not
// set is commented out, so that a saved copy hides no later change by the site.
func (s Settings) Commented(actions keymap.Table) string {
	var b strings.Builder
	b.WriteString("# devtop settings. Flags win over this file, and devtop never rewrites it.\n")
	b.WriteString("# A setting that is commented out is in force as a default. Remove its # to make it your own.\n")
	for _, f := range fields() {
		fmt.Fprintf(&b, "\n# %s\n", f.help)
		if choices := map[string]func() []string{"theme": themeNames, "columns": column.Names}[f.name]; choices != nil {
			fmt.Fprintf(&b, "# Choices: %s\n", strings.Join(choices(), ", "))
		}
		b.WriteString(s.origins[f.name].line(f.name, f.print(s)))
	}
	fmt.Fprintf(&b, "\n# The monitor's keys. A line replaces all the keys of its action.\n[%s]\n", keysTable)
	keys := actions.Bind(s.Keys)
	for _, action := range actions.Names() {
		from := s.origins[keysTable+"."+action]
		if _, rebound := s.Keys[action]; !rebound {
			from = fromDefaults
		}
		b.WriteString(from.line(action, literalList(keys.Of(keymap.Action(action)).Bound)))
	}
	if rules := s.Limits.Lines(); rules != nil {
		fmt.Fprintf(&b, "\n# The limits, which only %s can set:\n#   %s\n", text.Clean(s.Limits.Path), strings.Join(rules, "\n#   "))
	}
	return b.String()
}

func (o origin) line(name, value string) string {
	switch o {
	case fromUser:
		return name + " = " + value + "\n"
	case fromSite:
		return "# " + name + " = " + value + "  # from " + text.Clean(SitePath()) + "\n"
	}
	return "# " + name + " = " + value + "\n"
}

func literal[T string | bool | []string](value T) string {
	encoded, _ := toml.Marshal(value) // these types always encode
	return string(encoded)
}

func literalList(values []string) string { return literal(append([]string{}, values...)) }
