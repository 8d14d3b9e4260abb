package main

import (
	"flag"
	"go/ast"
	"go/parser"
	"go/printer"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/devtop/devtop/"

var update = flag.Bool("update", false, "add new exported names to testdata/api.txt")

func TestImportsPointOneWay(t *testing.T) {
	for packages, forbidden := range map[string][]string{
		"./devices/... ./sampler": {"charmbracelet", "cobra", "prometheus", module + "internal/config", module + "internal/stream"},
		"./devices ./sampler":     {"go-nvml", "purego"},
		"./tui ./themes":          {module + "model", module + "sampler", module + "internal/action"},
		"./model":                 {module + "internal/cli", module + "internal/config", module + "devices/"},
		".":                       {module + "internal/dev/testrig", module + "internal/dev/backendtest"},
	} {
		deps, err := exec.Command("go", append([]string{"list", "-deps"}, strings.Fields(packages)...)...).Output()
		if err != nil {
			t.Fatal(err)
		}
		for _, path := range forbidden {
			if strings.Contains(string(deps), path) {
				t.Errorf("%s must not depend on %s", packages, path)
			}
		}
	}
}

// Looking up a method by name, as templates do, makes the linker keep every method: 2 MiB more in memory.
func TestTheLinkerCanDropUnusedMethods(t *testing.T) {
	edges, err := exec.Command("go", "build", "-ldflags=-w -dumpdep", "-o", t.TempDir(), ".").CombinedOutput()
	if err != nil || !strings.Contains(string(edges), "main.main") {
		t.Fatalf("%v: %.500s", err, edges)
	}
	for edge := range strings.Lines(string(edges)) {
		if strings.Contains(edge, "<ReflectMethod>") {
			t.Fatal(edge)
		}
	}
}

// What is exported is promised for good, so a name is added on purpose and never changed.
func TestTheExportedAPIOnlyGrows(t *testing.T) {
	const record = "testdata/api.txt"
	content, _ := os.ReadFile(record)
	promised, exported := strings.FieldsFunc(string(content), func(r rune) bool { return r == '\n' }), exportedAPI(t)
	for _, line := range promised {
		if !slices.Contains(exported, line) {
			t.Fatalf("removed or changed: %s", line)
		}
	}
	if *update {
		if err := os.WriteFile(record, []byte(strings.Join(exported, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
		return
	}
	for _, line := range exported {
		if !slices.Contains(promised, line) {
			t.Errorf("new, so run `go test . -update` if it is meant: %s", line)
		}
	}
}

func exportedAPI(t *testing.T) (lines []string) {
	for _, dir := range []string{"devices", "devices/*", "sampler", "model", "tui", "themes"} {
		paths, _ := filepath.Glob(dir + "/*.go")
		for _, path := range paths {
			if strings.HasSuffix(path, "_test.go") {
				continue
			}
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
			if err != nil {
				t.Fatal(err)
			}
			ast.FileExports(file)
			for _, decl := range file.Decls {
				for _, name := range declared(decl) {
					lines = append(lines, filepath.Dir(path)+": "+name)
				}
			}
		}
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

func source(node ast.Node) string {
	var b strings.Builder
	_ = printer.Fprint(&b, token.NewFileSet(), node)
	return strings.Join(strings.Fields(b.String()), " ")
}

// declared gives one line to each function, value, type and struct field.
func declared(decl ast.Decl) (lines []string) {
	ast.Inspect(decl, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncDecl:
			if node.Recv == nil || ast.IsExported(strings.TrimPrefix(source(node.Recv.List[0].Type), "*")) {
				node.Body = nil
				lines = append(lines, source(node))
			}
		case *ast.ValueSpec:
			for _, name := range node.Names {
				lines = append(lines, "value "+name.Name)
			}
		case *ast.TypeSpec:
			structure, isStruct := node.Type.(*ast.StructType)
			if !isStruct {
				lines = append(lines, "type "+source(node))
				break
			}
			lines = append(lines, "type "+node.Name.Name+" struct")
			for _, field := range structure.Fields.List {
				one := &ast.StructType{Fields: &ast.FieldList{List: []*ast.Field{field}}}
				lines = append(lines, "field "+node.Name.Name+" "+strings.Trim(strings.TrimPrefix(source(one), "struct"), "{ }"))
			}
		default:
			return true
		}
		return false
	})
	return lines
}
