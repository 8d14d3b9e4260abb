package cli

import (
	"context"
	"fmt"
	"io"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/devtop/devtop/internal/format/text"
	"github.com/devtop/devtop/internal/format/units"
	"github.com/devtop/devtop/internal/job"
	"github.com/devtop/devtop/internal/job/store"
	"github.com/devtop/devtop/internal/machine"
)

// codeOptions holds the flags of jobs that are about one job's code.
type codeOptions struct {
	diff   bool
	export textFlag
}

func (c *codeOptions) addFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&c.diff, "diff", false, "show how today's files, or those of a second job, differ from this job's")
	flags.Var(&c.export, "export", "write this job's code into a new `DIR`")
	_ = cobra.MarkFlagDirname(flags, "export") // the flag exists
}

func (c codeOptions) given() bool { return c.diff || c.export.given }

func showCode(ctx context.Context, p *program, service machine.Service, s job.Selection, c codeOptions, asJSON bool) error {
	r, named := machine.CodeRequest{Selection: s, Export: store.Raw(c.export.text)}, job.Words(s.Jobs)
	switch {
	case c.diff && c.export.given:
		return usagef("give only one of --diff and --export")
	case c.diff && len(named) == 2:
		r.Jobs, r.Other = named[:1], named[1]
	case c.diff && len(named) != 1:
		return usagef("give one job or two: devtop jobs 17 --diff, or devtop jobs 17 --diff 18")
	case len(named) != 1 || !c.diff && r.Export == "":
		return usagef("give one job and a folder: devtop jobs 17 --export DIR")
	}
	reply, err := service.Code(ctx, r)
	switch {
	case err != nil:
		return err
	case asJSON:
		return printJSON(p.stdout, reply)
	case reply.Files != nil:
		p.printLines(fmt.Sprintf("wrote %s of job %d to %s", text.Count(*reply.Files, "file"), reply.Job, reply.Directory))
	case len(reply.Differences) == 0:
		p.warn("the code is the same")
	}
	for _, d := range reply.Differences {
		if term.IsTerminal(syscall.Stdout) { // elsewhere it stays as patch needs it
			d.Patch = strings.Map(inertInPatch, d.Patch)
		}
		if _, err := io.WriteString(p.stdout, d.Patch); err != nil {
			return err
		}
	}
	return nil
}

func inertInPatch(r rune) rune {
	if r == '\n' || r == '\t' {
		return r
	}
	return text.Inert(r)
}

// codeLines returns the lines under a table of jobs.
func codeLines(l job.Listing, isRemote bool) (lines []string) {
	news, host := l.Code, ""
	if isRemote {
		host = " --host " + l.Host
	}
	for _, versions := range news.Mixed {
		var groups []string
		for _, ids := range versions[:min(len(versions), 3)] {
			groups = append(groups, text.Clip(typedIDs(ids), 40))
		}
		if len(versions) > len(groups) {
			groups = append(groups, "more")
		}
		lines = append(lines, fmt.Sprintf("jobs of one sweep ran different code (%s): devtop jobs %d --diff %d%s",
			strings.Join(groups, " and "), versions[0][0], versions[1][0], host))
	}
	if ids := news.Older; len(ids) > 0 {
		typed, have := typedIDs(ids), "have"
		if len(typed) > 40 { // new code changes nothing for those in between
			typed = fmt.Sprint(ids[0], "-", ids[len(ids)-1])
		}
		if len(ids) == 1 {
			have = "has"
		}
		lines = append(lines, fmt.Sprintf("%s %s older code than today's; to change that: devtop set %s --new-code%s", text.Count(len(ids), "queued job"), have, typed, host))
	}
	return lines
}

func typedIDs(ids []int) string { return strings.ReplaceAll(units.Ranges(ids), " ", "") }
