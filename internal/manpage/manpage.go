// Package manpage writes devtop's one manual page from its commands' help.
package manpage

import (
	_ "embed"
	"io"
	"strings"
	"text/template"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

//go:embed devtop.1.tmpl
var page string

// Write prints the page in roff.
func Write(out io.Writer, root *cobra.Command) error {
	parsed, err := template.New("man").Funcs(template.FuncMap{"roff": roff, "options": options}).Parse(page)
	if err != nil {
		return err
	}
	return parsed.Execute(out, root)
}

// roff makes text literal: no line is a request, and dashes and quotes can be pasted into a shell.
func roff(text string) string {
	escaped := strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "~", `\(ti`, "`", `\(ga`, "\n.", "\n\\&.").Replace("\n" + text)
	return escaped[1:]
}

type option struct{ Spelling, Usage string }

func options(cmd *cobra.Command) []option {
	var found []option
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		value, usage := pflag.UnquoteUsage(flag)
		spelling := strings.TrimSpace("--" + flag.Name + " " + strings.ToUpper(value))
		if flag.Shorthand != "" {
			spelling = "-" + flag.Shorthand + ", " + spelling
		}
		if flag.Value.Type() == "string" && flag.DefValue != "" {
			usage += " (default " + flag.DefValue + ")"
		}
		if !flag.Hidden && flag.Name != "help" {
			found = append(found, option{spelling, usage})
		}
	})
	return found
}
