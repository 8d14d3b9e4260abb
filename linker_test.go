package main

import (
	"os/exec"
	"strings"
	"testing"
)

// Looking up a method by name, as text/template does, makes the linker keep every method.
// docs/dev/performance.md has what that costs.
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
