package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/devtop/devtop"

// importRule forbids packages to depend on others, however indirectly. A pattern is a package's
// path, without the module's if it is ours, and ends in /... to take in all below it.
type importRule struct {
	why            string
	from, mustSkip []string
}

const charm = "github.com/charmbracelet/..."

var importRules = []importRule{
	{"the library stays small", []string{"devices/...", "sampler"}, []string{
		charm, "github.com/spf13/cobra", "github.com/prometheus/...", "internal/config", "internal/recording", "internal/machine/...", "internal/job/...",
	}},
	{"a program links only the drivers that it asks for", []string{"devices", "sampler"}, []string{
		"github.com/NVIDIA/go-nvml/...", "github.com/ebitengine/purego/...",
	}},
	{"the views only draw", []string{"tui", "themes"}, []string{"model", "internal/machine/local", "internal/machine/remote"}},
	{"only the commands wire things up", []string{"model"}, []string{"internal/cli/...", "internal/config", "devices/all", "devices/nvidia"}},
	{"the service knows nothing of commands or screens", []string{"internal/machine", "internal/machine/remote", "internal/job/..."}, []string{"github.com/spf13/cobra", "internal/cli/...", "internal/ui/pages", "model"}},
	{"settings know nothing of the screen", []string{"internal/config"}, []string{"internal/ui/screen", "internal/ui/canvas", "tui", "model"}},
	{"the lowest layers stand alone", []string{"internal/format/text", "internal/format/units", "internal/naming/...", "internal/claim/lockfile", "internal/claim/queue"}, []string{"devices"}},
	{"test tools stay out of the program", []string{"."}, []string{"internal/dev/..."}},
}

// dependencies maps each of our packages to all that it depends on.
type dependencies map[string][]string

func listDependencies(t *testing.T) dependencies {
	list := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "./...")
	list.Env = append(os.Environ(), "CGO_ENABLED=1") // the rules cover the build with every back end
	out, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	deps := dependencies{}
	for line := range strings.Lines(strings.NewReplacer(module+"/", "", module, ".").Replace(string(out))) {
		paths := strings.Fields(line)
		deps[paths[0]] = paths[1:]
	}
	return deps
}

func matching(pattern string, paths []string) []string {
	root, below := strings.CutSuffix(pattern, "/...")
	return slices.DeleteFunc(slices.Clone(paths), func(p string) bool { return p != root && (!below || !strings.HasPrefix(p, root+"/")) })
}

// check returns the rule's violations. A pattern that matches nothing is one, or a move would end the rule in silence.
func (d dependencies) check(rule importRule) (violations []string) {
	ours := slices.Sorted(maps.Keys(d))
	all := slices.Concat(append(slices.Collect(maps.Values(d)), ours)...)
	for _, pattern := range slices.Concat(rule.from, rule.mustSkip) {
		if len(matching(pattern, all)) == 0 {
			violations = append(violations, "no package matches "+pattern)
		}
	}
	for _, from := range rule.from {
		for _, importer := range matching(from, ours) {
			for _, forbidden := range rule.mustSkip {
				if found := matching(forbidden, d[importer]); len(found) > 0 {
					violations = append(violations, fmt.Sprintf("%s depends on %s, but %s", importer, found[0], rule.why))
				}
			}
		}
	}
	return violations
}

func TestImportsPointOneWay(t *testing.T) {
	deps := listDependencies(t)
	for _, rule := range importRules {
		for _, violation := range deps.check(rule) {
			t.Error(violation)
		}
	}
}

func TestEachImportRuleFailsWhenBroken(t *testing.T) {
	deps := listDependencies(t)
	for _, rule := range importRules {
		for _, forbidden := range rule.mustSkip {
			broken, importer := maps.Clone(deps), matching(rule.from[0], slices.Sorted(maps.Keys(deps)))[0]
			broken[importer] = append(slices.Clone(deps[importer]), strings.TrimSuffix(forbidden, "/..."))
			if len(broken.check(rule)) == 0 {
				t.Errorf("%s may import %s", importer, forbidden)
			}
		}
	}
	if deps.check(importRule{from: []string{"devices"}, mustSkip: []string{"internal/moved"}}) == nil {
		t.Error("a rule about a package that is gone passes")
	}
}

func TestTheArchitecturePageMatchesTheTree(t *testing.T) {
	page, err := os.ReadFile("docs/dev/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	_, tree, _ := strings.Cut(string(page), "```tree\n")
	tree, _, _ = strings.Cut(tree, "```")
	// A line is a folder, what it is for, and after a colon the packages below it.
	described := map[string]bool{}
	for line := range strings.Lines(tree) {
		folder := strings.Fields(line)[0]
		described[path.Clean(folder)] = true
		_, below, _ := strings.Cut(line, ": ")
		for name := range strings.FieldsSeq(below) {
			described[path.Join(folder, name)] = true
		}
	}
	for folder := range described {
		if _, err := os.Stat(folder); err != nil {
			t.Errorf("the page has %s, which does not exist", folder)
		}
	}
	for pkg := range listDependencies(t) {
		parts := strings.Split(pkg, "/")
		if folder := path.Join(parts[:min(len(parts), 3)]...); !described[folder] && pkg != "." {
			t.Errorf("the page lacks %s", folder)
		}
	}
	if entries, _ := os.ReadDir("internal"); len(entries) > 16 {
		t.Errorf("internal has %d entries: group them, so that 16 at most show the architecture", len(entries))
	}
}

// Only the files that make help, hints and completions have a use for the tree of commands.
func TestNoLogicTakesACobraCommand(t *testing.T) {
	paths, _ := filepath.Glob("internal/cli/*.go")
	checked := 0
	for _, path := range paths {
		if slices.Contains([]string{"hints.go", "complete.go", "manpage.go", "docs_test.go"}, filepath.Base(path)) {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, declaration := range file.Decls {
			function, ok := declaration.(*ast.FuncDecl)
			if !ok || slices.Contains([]string{"runE", "serve", "serveChange", "addMonitor"}, function.Name.Name) && path != "internal/cli/serve.go" {
				continue // these attach a handler to a command
			}
			for _, parameter := range function.Type.Params.List {
				if checked++; types.ExprString(parameter.Type) == "*cobra.Command" {
					t.Errorf("%s: %s takes a *cobra.Command", path, function.Name)
				}
			}
		}
	}
	if checked == 0 {
		t.Error("no function was checked")
	}
}
