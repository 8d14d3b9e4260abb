package cli

import (
	"cmp"
	_ "embed"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const opening = `.TH DEVTOP 1 "" "devtop %s"
.SH NAME
devtop \- %s
.SH SYNOPSIS
\fBdevtop\fR [\fICOMMAND\fR] [\fIFLAGS\fR]
.SH DESCRIPTION
%s
In the monitor, \fB?\fR lists the keys.
.PP
A \fIlock\fR tells other devtop users that a device is taken.
A \fIhold\fR is a lock that ends with a process, and a \fIlease\fR is a lock that ends at a set time.
.PP
Devices are named as in \fBcuda:1\fR, \fB1\fR or \fB0,2\-3\fR, or by UUID or PCI address.
Sizes are written as \fB20G\fR, and durations as \fB90m\fR, \fB4h\fR or \fB2d\fR.
`

//go:embed closing.roff
var closing string

// writeManPage prints the page in roff.
func writeManPage(out io.Writer, root *cobra.Command) error {
	var page strings.Builder
	fmt.Fprintf(&page, opening, roff(root.Version), roff(root.Short), roff(root.Long))
	writeFlagsAndExamples(&page, root)
	page.WriteString(".SH COMMANDS\n")
	for _, group := range root.Groups() {
		for _, cmd := range root.Commands() {
			if cmd.GroupID == group.ID {
				writeCommand(&page, cmd)
			}
		}
	}
	_, err := io.WriteString(out, page.String()+closing)
	return err
}

// writeCommand writes a command's section, or those of its subcommands if it has any.
func writeCommand(page *strings.Builder, cmd *cobra.Command) {
	switch {
	case !cmd.IsAvailableCommand():
	case cmd.HasAvailableSubCommands():
		for _, child := range cmd.Commands() {
			writeCommand(page, child)
		}
	default:
		fmt.Fprintf(page, ".SS %s %s\n%s\n", cmd.Parent().CommandPath(), roff(cmd.Use), roff(cmp.Or(cmd.Long, cmd.Short+".")))
		writeFlagsAndExamples(page, cmd)
	}
}

func writeFlagsAndExamples(page *strings.Builder, cmd *cobra.Command) {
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
			fmt.Fprintf(page, ".TP\n\\fB%s\\fR\n%s\n", roff(spelling), roff(usage))
		}
	})
	fmt.Fprintf(page, ".PP\n.EX\n%s\n.EE\n", roff(cmd.Example))
}

// roff makes text literal: no line is a request, and dashes and quotes can be pasted into a shell.
func roff(text string) string {
	escaped := strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "~", `\(ti`, "`", `\(ga`, "\n.", "\n\\&.").Replace("\n" + text)
	return escaped[1:]
}
