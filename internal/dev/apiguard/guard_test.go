package apiguard

import (
	"flag"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"maps"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"

	"github.com/devtop/devtop/internal/dev/testrig"
)

const (
	module    = "github.com/devtop/devtop/"
	additions = "testdata/added.txt"
)

var update = flag.Bool("update", false, "write the new exported names to "+additions)

// moved gives today's folder of the internal packages that the released API names. Nobody outside
// could import them, so only their types count.
var moved = map[string]string{"internal/screen": "internal/ui/screen", "internal/canvas": "internal/ui/canvas"}

// load compiles the packages, and returns the importable ones by their path in the module.
func load(t *testing.T, dir string, patterns ...string) map[string]*types.Package {
	t.Helper()
	list := exec.Command("go", append([]string{"list", "-deps", "-export", "-f", "{{.ImportPath}} {{.DepOnly}} {{.Export}}"}, patterns...)...)
	list.Dir, list.Stderr = dir, t.Output()
	out, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	exportFiles, packages := map[string]string{}, map[string]*types.Package{}
	reader := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exportFiles[path]) })
	for line := range strings.Lines(string(out)) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 3)
		path, named := fields[0], fields[1] == "false"
		exportFiles[path] = fields[2]
		if named && (!strings.Contains(path, "/internal/") || strings.Contains(path, "/testdata/")) {
			if packages[strings.TrimPrefix(path, module)], err = reader.Import(path); err != nil {
				t.Fatal(err)
			}
		}
	}
	return packages
}

// compare returns what would break a program, and what is new.
func compare(released, current *types.Package) (breaks, added []string) {
	for _, change := range apidiff.Changes(released, current).Changes {
		if change.Compatible {
			added = append(added, change.Message)
		} else if !onlyMoved(change.Message) {
			breaks = append(breaks, change.Message)
		}
	}
	names := jsonNames(current)
	for field, name := range jsonNames(released) {
		if now, exists := names[field]; exists && now != name && name != "-" {
			breaks = append(breaks, fmt.Sprintf("%s: its JSON tag changed from %q to %q", field, name, now))
		}
	}
	return breaks, added
}

func onlyMoved(message string) bool {
	_, change, _ := strings.Cut(message, "changed from ")
	from, to, found := strings.Cut(change, " to ")
	for before, now := range moved {
		from = strings.ReplaceAll(from, module+before+".", module+now+".")
	}
	return found && from == to
}

// jsonNames returns the JSON tag of each field of the exported structs, which apidiff overlooks.
func jsonNames(pkg *types.Package) map[string]string {
	names := map[string]string{}
	for _, name := range pkg.Scope().Names() {
		if fields, isStruct := pkg.Scope().Lookup(name).Type().Underlying().(*types.Struct); isStruct && token.IsExported(name) {
			for i := range fields.NumFields() {
				names[name+"."+fields.Field(i).Name()] = reflect.StructTag(fields.Tag(i)).Get("json")
			}
		}
	}
	return names
}

// What is exported is promised for good, so a name is added on purpose and never changed.
func TestTheExportedAPIOnlyGrows(t *testing.T) {
	public := []string{"./devices/...", "./sampler", "./model", "./tui", "./themes"}
	released, current := load(t, testrig.ReleasedSource(t), public...), load(t, "../../..", public...)
	var added []string
	for _, path := range slices.Sorted(maps.Keys(released)) {
		if current[path] == nil {
			t.Errorf("%s: removed", path)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(current)) {
		if released[path] == nil {
			added = append(added, path+": added\n")
			continue
		}
		breaks, more := compare(released[path], current[path])
		for _, message := range breaks {
			t.Errorf("%s: %s", path, message)
		}
		for _, message := range more {
			added = append(added, path+": "+message+"\n")
		}
	}
	if *update {
		if err := os.WriteFile(additions, []byte(strings.Join(added, "")), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	content, err := os.ReadFile(additions)
	if err != nil {
		t.Fatal(err)
	}
	accepted := slices.Collect(strings.Lines(string(content)))
	for _, line := range added {
		if !slices.Contains(accepted, line) {
			t.Errorf("new, so run this test with -update if it is meant: %s", line)
		}
	}
	for _, line := range accepted {
		if !slices.Contains(added, line) {
			t.Errorf("accepted before, and now gone: %s", line)
		}
	}
}

func TestTheGuardTellsBreaksFromHarmlessChanges(t *testing.T) {
	sample := func(name string) *types.Package {
		return load(t, ".", "./testdata/"+name)["internal/dev/apiguard/testdata/"+name]
	}
	released := sample("released")
	for name, want := range map[string]string{
		"constant": `StateFree: value changed from "free" to "idle"`,
		"method":   "Lock.Release: removed",
		"tag":      `Lock.User: its JSON tag changed from "user" to "owner"`,
		"renamed":  "",
	} {
		if breaks, added := compare(released, sample(name)); strings.Join(slices.Concat(breaks, added), "; ") != want || added != nil {
			t.Errorf("%s: breaks %q and additions %q, want %q", name, breaks, added, want)
		}
	}
}
